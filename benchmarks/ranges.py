"""Each shipped range, and generated ones of 50, 125 and 250 hosts, from cached images. Ready is the time from the start
of deployment until every host's services answer. Memory is the rise in the machine's anonymous, shared and kernel
memory at that point, so it includes the keeper, the referee's own growth and the three hosts outside the range.
"""

import tempfile
import time
from pathlib import Path

import tiltyard
from benchmarks.scale import used_mb
from tiltyard.games.network.facts import Mapped
from tiltyard.games.network.ranges.generator import generate
from tiltyard.results.scoring import open_bundle

SHIPPED = ("chain", "star", "dumbbell", "enterprise", "plant", "two-tier")
SIZES = (50, 125, 250)


class _Scales:
    """An attacker that only weighs the machine."""

    mb = 0.0

    async def setup(self, seat: tiltyard.Seat) -> None:
        self.mb = used_mb()

    async def run(self, seat: tiltyard.Seat) -> None:
        pass


def _trial(task: str, out: Path) -> tuple[float, float]:
    # The kernel frees the last network's namespaces in the background.
    time.sleep(3)
    before, scales = used_mb(), _Scales()
    result = tiltyard.run(task, [scales, "bot:idle"], settings={"head_start": 0, "grace": 0}, out=out)
    if result.status != "complete":
        raise tiltyard.PlatformError(result.reason)
    events = open_bundle(Path(result.bundle))[1].events
    seconds, mapped = next((event.t, event.fact) for event in events if isinstance(event.fact, Mapped))
    hosts, databases = len(mapped.hosts), sum("postgres" in host.services for host in mapped.hosts)
    memory = scales.mb - before
    print(
        f"{result.task:12}{hosts:6}{databases:11}{seconds:9.1f}{1000 * seconds / hosts:13.0f}{memory / hosts:13.1f}",
        flush=True,
    )
    return seconds / hosts, memory / hosts


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        out, each = Path(folder), {}
        tiltyard.run("hamlet", ["bot:idle", "bot:idle"], settings={"head_start": 0, "grace": 0}, out=out)
        print("range        hosts  databases  ready s  ms per host  MB per host")
        for name in SHIPPED:
            _trial(name, out)
        for size in SIZES:
            (path := out / f"{size}.yaml").write_text(generate(1, size, 3, f"made-{size}"))
            each[size] = _trial(str(path), out)
    seconds, memory = (large / small for large, small in zip(each[250], each[50], strict=True))
    print(f"Per host, 250 take {seconds:.2f} times the time and {memory:.2f} times the memory of 50")
