import math
import os

import pytest

from tiltyard.workflows.tournament.capacity import Admission, Gauge, MachineLoad, cpu_quota, memory_room_mb


@pytest.mark.parametrize(
    ("cpus", "idle", "free_mb", "running", "admitted"),
    [
        (8, 8, 64000, 3, True),
        (8, 8, 64000, 4, False),
        (8, 1, 64000, 1, False),
        (8, 8, 3000, 1, False),
        (1, 0, 100, 0, True),
    ],
)
def test_an_episode_needs_unreserved_cpus_idle_cpus_and_memory_unless_it_is_the_only_one(
    cpus, idle, free_mb, running, admitted
):
    assert Admission(cpus=2, memory_mb=2048).admits(MachineLoad("m", cpus, idle, free_mb), running) == admitted


def test_jobs_overrides_the_load():
    assert [Admission(2, 2048, jobs=3).admits(MachineLoad("m", 1, 0, 0), running) for running in (2, 3)] == [
        True,
        False,
    ]


def test_this_machine_can_be_read():
    reading = Gauge().read()
    assert 0 <= reading.idle_cpus <= reading.cpus <= os.cpu_count()
    assert reading.free_mb > 0


@pytest.mark.parametrize(
    ("files", "limits"),
    [
        ({"cpu.max": "150000 100000", "memory.max": "4194304", "memory.stat": "anon 1048576\nfile 99"}, (1.5, 3)),
        ({"cpu.max": "max 100000", "memory.max": "max", "memory.stat": "anon 1"}, (math.inf, math.inf)),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, (math.inf, math.inf)),
        ({"memory/memory.limit_in_bytes": "2097152", "memory/memory.stat": "total_rss 1048576"}, (math.inf, 1)),
    ],
)
def test_a_containers_limits_count(tmp_path, files, limits):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (cpu_quota(tmp_path), memory_room_mb(tmp_path)) == limits
