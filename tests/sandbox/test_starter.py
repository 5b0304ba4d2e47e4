"""Commands in hosts of the runc back end, beside the first process, which runc or crun started."""

import ctypes
import itertools
import os
import shutil
import signal
import struct
import sys

import psutil
import pytest

from tiltyard.core.errors import HostError, NotReady, PlatformError
from tiltyard.sandbox.conformance import CASES
from tiltyard.sandbox.conformance.shared_network import SMALL, eventually, one_host, sh
from tiltyard.sandbox.runc import machine, seccomp_filter
from tiltyard.sandbox.runc.deployer import RuncDeployer
from tiltyard.sandbox.runc.session import start_keeper

pytestmark = pytest.mark.anyio
PTRACE_ATTACH, PTRACE_DETACH, PTRACE_SECCOMP_GET_FILTER = 16, 17, 0x420C
ALLOW, ENOSYS, KILL = 0x7FFF0000, 0x50026, 0
X86_64, ARM64, I386 = 0xC000003E, 0xC00000B7, 0x40000003


def own(word):
    started = psutil.Process().children(recursive=True)
    return [each for each in started if (each.as_dict(["cmdline"])["cmdline"] or [])[:1] == [word]]


def filter_of(pid):
    ptrace, program = ctypes.CDLL(None).ptrace, ctypes.create_string_buffer(8 * 4096)
    assert ptrace(PTRACE_ATTACH, pid, None, None) == 0
    os.waitpid(pid, 0)
    length = ptrace(PTRACE_SECCOMP_GET_FILTER, pid, None, program)
    ptrace(PTRACE_DETACH, pid, None, None)
    return program.raw[: 8 * max(0, length)]


def verdicts(program):
    """Runs a filter on every call. Two compilers may lay the same rules out differently."""
    steps, numbers = list(struct.iter_unpack("HBBI", program)), [*range(520), 0x40000001]
    calls = [*itertools.product(numbers, (X86_64, ARM64, I386), [0])]
    # `socket` and `clone` on each processor, whose first argument counts.
    arguments = [*range(48), *(1 << bit for bit in range(64))]
    calls += itertools.product((41, 56, 198, 220), (X86_64, ARM64), arguments)
    found = []
    for number, processor, first in calls:
        call, at, held = struct.pack("IIQQ40x", number, processor, 0, first), 0, 0
        while (step := steps[at])[0] != 0x06:
            code, if_so, if_not, value = step
            at += 1
            if code in (0x20, 0x54):
                held = struct.unpack_from("I", call, value)[0] if code == 0x20 else held & value
            elif code == 0x05:
                at += value
            else:
                at += if_so if {0x15: held == value, 0x25: held > value, 0x35: held >= value}[code] else if_not
        found.append(step[3])
    return found


@pytest.mark.parametrize("runtime", ["runc", "crun"])
async def test_a_command_is_confined_as_the_runtime_confines_the_first_process(runtime, monkeypatch):
    if runtime not in ("runc", machine.runtime()):
        pytest.skip("crun is not installed")
    monkeypatch.setattr(machine, "runtime", lambda: runtime)
    await CASES["a_command_is_confined_as_the_hosts_first_process_is"](RuncDeployer())
    if os.geteuid():
        return
    async with one_host(RuncDeployer()) as host:
        await (await host.spawn(["sleep", "600"])).aclose()
        await sh(host, "until grep -q catatonit /proc/1/comm; do sleep 0.01; done")
        (command,), (first,) = own("sleep"), own("/usr/bin/catatonit")
        assert filter_of(command.pid) == seccomp_filter.compiled()
        assert runtime == "runc" or filter_of(first.pid) == seccomp_filter.compiled()
        ours, theirs = verdicts(seccomp_filter.compiled()), verdicts(filter_of(first.pid))
    assert ours == theirs
    assert set(ours) == {ALLOW, ENOSYS, KILL}


async def test_a_command_neither_ignores_nor_blocks_a_signal_though_the_referee_does(request):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, before))
    async with one_host(RuncDeployer(), SMALL) as host:
        masks = (await sh(host, "grep -E '^Sig(Ign|Blk)' /proc/self/status | cut -f 2")).split()
    # The C library keeps two signals for itself, which are not among the valid ones.
    usable = sum(1 << number - 1 for number in signal.valid_signals())
    assert [int(mask, 16) & usable for mask in masks] == [0, 0]


async def test_a_command_gets_its_accounts_home_and_a_failure_to_start_names_the_cause():
    async with one_host(RuncDeployer(), SMALL) as host:
        assert [await sh(host, "echo $HOME", user) for user in (0, 33, 4321)] == ["/root", "/var/www", "/"]
        for argv, settings, cause in [
            (["absent"], {}, "cannot run 'absent': no such file"),
            (["/etc/passwd"], {}, "permission denied"),
            (["true"], {"cwd": "/absent"}, "cannot work in '/absent'"),
            (["true"], {"cwd": "/proc/self/fd/3"}, "cannot work in"),
            (["echo", "a\0b"], {}, "null byte"),
            (["echo", "a" * (1 << 20)], {}, "too long"),
        ]:
            with pytest.raises(HostError, match=cause):
                await host.exec(argv, **settings)
        await sh(host, "rm /etc/passwd; mkfifo /etc/passwd")
        assert await sh(host, "echo $HOME") == "/"
        with pytest.raises(HostError, match="limit of memory or processes"):
            for _ in range(SMALL.processes):
                await (await host.spawn(["sleep", "600"])).aclose()


async def test_a_lost_starter_is_the_platforms_failure_and_not_a_hosts():
    async def gone():
        try:
            await host.exec(["true"])
        except HostError:
            return False
        except PlatformError:
            return True

    async with one_host(RuncDeployer()) as host:
        (starter,) = own("starting")
        starter.kill()
        await eventually(gone, "the keeper outlived its starter")


async def test_an_interpreter_that_every_user_may_write_is_refused(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(f"{sys.base_prefix}/lib")
    copy = shutil.copy(sys.executable, tmp_path / "bin/python3")
    os.chmod(copy, 0o777)
    monkeypatch.setattr(sys, "executable", str(copy))
    with pytest.raises(NotReady, match="every user may write to .*python3"):
        async with start_keeper():
            pass
