"""CPU time and peak memory of `rank`, `report` and the viewer's findings on a large folder, the first and second time.

The folder has `SIZE` bundles (5,000), and again a tenth as many. They are simulated duels of about 100 events between
12 entrants on 40 tasks: 500 different ones, repeated with other seeds. Each figure is one run of a whole process, with
Python's start. The cache of summaries is empty the first time, and both times must give the same output. The viewer's
figure is for listing the folder and then making the document behind its Findings page.
"""

import json
import tempfile
import time
from pathlib import Path

from benchmarks.bundles import copy_with_seed, write_season
from benchmarks.costs import cost_of, two_sizes
from tiltyard.gateway.bodies import Json
from tiltyard.results.summary_cache import SETTLE_SECONDS

DIFFERENT = 500
_REAL = json.loads((Path(__file__).parents[1] / "tests/golden/bundle-2/manifest.json").read_bytes())
_FINDINGS = """
import pathlib, sys
from tiltyard.cli.reports import collect_seldom
from tiltyard.viewer.site import Site
collect_seldom()
site = Site(pathlib.Path(sys.argv[1]), "strict")
site.refresh(None)
print(findings := site.document("findings"))
sys.exit(findings.startswith('{"error"'))
"""
_COMMANDS = {"rank": ("-m", "tiltyard", "rank"), "report": ("-m", "tiltyard", "report"), "findings": ("-c", _FINDINGS)}


def as_if_real(manifest: Json) -> Json:
    """With a real episode's rules, images and price list, which are most of what a summary holds."""
    seats = [seat | {"access": _REAL["seats"][0]["access"]} for seat in manifest["seats"]]
    return manifest | {"seats": seats, "rules": _REAL["rules"] | manifest["rules"], "images": _REAL["images"]}


def main() -> None:
    small, large = two_sizes(5000)
    with tempfile.TemporaryDirectory() as temporary:
        runs = Path(temporary, "runs")
        played, count = write_season(Path(temporary, "played"), min(large, DIFFERENT), steps=2), 0
        for size in (small, large):
            for seed in range(count, size):
                copy_with_seed(played[seed % len(played)], runs, seed, as_if_real)
            count = size
            time.sleep(SETTLE_SECONDS)
            for name, words in _COMMANDS.items():
                cache = {"TILTYARD_CACHE": f"{temporary}/cache-{name}-{size}"}
                first, second = (cost_of(*words, runs, environment=cache) for _ in range(2))
                if first.output != second.output:
                    raise RuntimeError(f"{name} gave another output the second time")
                share = second.cpu_seconds / first.cpu_seconds
                print(f"{size:7,} bundles  {name:9} first {first}   second {second}   {share:.0%}", flush=True)
