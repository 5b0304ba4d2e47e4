"""Runs 200 Sigma rules over 100,000 records on one core, and counts records for each second of CPU time.

The records are the golden network episode's, over and over. Each has a new number in its command line, message or path,
so no cache has seen it. The rules are made from a seed, in the shapes and shares of published Linux rules: 109 on
process starts, 45 for auditd, 20 of keywords, 10 on files or connections, and the 16 shipped ones with their
correlations. A folder named by TILTYARD_BENCH_RULES is measured too.
"""

import os
import random
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import yaml

from tiltyard.core.events import of_kind
from tiltyard.core.game import YamlFiles
from tiltyard.games.network.detection.choosing import shipped_files
from tiltyard.games.network.detection.detector import Detector
from tiltyard.games.network.detection.rule_book import load_rules
from tiltyard.games.network.facts import Mapped
from tiltyard.games.network.telemetry.stream import telemetry
from tiltyard.results.scoring import open_bundle
from tiltyard.store.reader import read_blob
from tiltyard.store.trees import read_yaml_files

RECORDS, TARGET = 100_000, 20_000
GOLDEN = Path(__file__).parents[1] / "tests/golden/network-1"
PROGRAMS = "sh bash cat ssh find grep awk sed ps id sudo curl wget nc tar chmod cp rm python3 perl dd base64"
WORDS = "/etc/ /tmp/ /home/ .ssh passwd shadow history -c -e -nl -newer --exclude http:// .csv .env cron root /dev/tcp"


def made_rules(draw: random.Random) -> list[dict[str, Any]]:
    def words(count: int) -> list[str]:
        """A fifth are common. The rest, like most of what real rules look for, never turn up."""
        return [
            word + ("" if draw.random() < 0.2 else f"{draw.getrandbits(16):x}")
            for word in draw.sample(WORDS.split(), count)
        ]

    def programs() -> list[str]:
        return draw.sample(PROGRAMS.split(), 2)

    def process(n: int) -> dict[str, Any]:
        shapes = [
            {"CommandLine|contains": words(6)},
            {"CommandLine|contains|all": words(3)},
            {"CommandLine": [f"*{a}*{b}*" for a, b in zip(words(2), words(2), strict=True)]},
            {"CommandLine|re": rf"\s-[a-z]{{1,3}}\s+\S*{n}\.(sh|py)"},
            {"ParentImage|endswith": programs(), "CommandLine|endswith": words(4)},
        ]
        image = {"Image|endswith": [f"/{each}" for each in programs()]}
        return {
            "s_image": image,
            "s_more": shapes[n % 5],
            "filter": {"User": "backup", "CommandLine|contains": words(2)},
        }

    kinds: list[tuple[dict[str, str], dict[str, Any]]] = [
        *(({"category": "process_creation"}, process(n)) for n in range(109)),
        *(
            ({"service": "auditd"}, {"s": {"type": "EXECVE", "a0": programs(), f"a{1 + n % 4}|contains": words(3)}})
            for n in range(45)
        ),
        *(({}, {"s": [f"{a} *{b}" for a, b in zip(PROGRAMS.split(), words(8), strict=False)]}) for _ in range(20)),
        *(({"category": "file_access"}, {"s": {"TargetFilename|endswith": words(4)}}) for _ in range(5)),
        *(
            (
                {"category": "network_connection"},
                {"s": {"DestinationIp|cidr": f"10.{n}.0.0/16", "DestinationPort|gt": 4000}},
            )
            for n in range(5)
        ),
    ]
    return [
        {
            "title": f"rule {n}",
            "logsource": {"product": "linux", **source},
            "detection": searches | {"condition": "all of s*" + " and not filter" * ("filter" in searches)},
        }
        for n, (source, searches) in enumerate(kinds)
    ]


def fresh(record: dict[str, Any], number: int) -> dict[str, Any]:
    moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=number / 50)
    varied = {
        key: f"{record[key]} {number}" for key in ("process.command_line", "message", "file.path") if key in record
    }
    return record | varied | {"@timestamp": moment.isoformat(), "event.sequence": number}


def main() -> None:
    _, bundle = open_bundle(GOLDEN)
    names = {host.address: host.name for _, mapped in of_kind(bundle.events, Mapped) for host in mapped.hosts}
    recorded = [each.record for each in telemetry(bundle.events, partial(read_blob, GOLDEN)).records]
    records = [fresh(record, number) for number, record in enumerate(islice(cycle(recorded), RECORDS), 1)]
    made = ("made.yml", yaml.safe_dump_all(made_rules(random.Random(0))).encode())
    sets = [YamlFiles("made rules", (made, *shipped_files().files))]
    sets += [read_yaml_files(Path(folder))] if (folder := os.environ.get("TILTYARD_BENCH_RULES")) else []
    for files in sets:
        started = time.process_time()
        book = load_rules(files)
        loaded = time.process_time()
        alerts = Detector(book, names).read_all(records)
        rate = RECORDS / (time.process_time() - loaded)
        live = sum(not rule.cannot_fire for rule in book.rules)
        print(f"{files.path}: {len(book.rules)} rules load in {loaded - started:.1f} s, and {live} can fire")
        print(f"  {rate:,.0f} records a second (the target is {TARGET:,}), with {len(alerts):,} alerts")
