"""Time to first paint in headless Chromium, for a 100,000-event bundle and a 1,000-episode season.

The bundles are simulated duels. Each figure is the median of three, and ends at the frame after the content appears.
"From the command" starts the clock before Python does. Its first paint is a heading, a progress bar and the first
events or episodes; the whole replay and the leaderboard wait until every event's hash is checked and every bundle is
scored. "Reloaded" is a new page from a server that has done that, and "exported" is the static pages, from disk.

Then a conversation of 500 turns is set against one of 50. Its requests repeat the conversation, so they hold 100 times
the text. The figures are CPU time: Python's to open the bundle and read the conversation, and that of the page's main
thread to show its last turn.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.browser import chromium, viewing
from benchmarks.bundles import write_season
from benchmarks.conversations import write_conversation
from tiltyard.viewer.site import Site
from tiltyard.viewer.static import export_html

REPEATS = 3
_SETTLED = ".who .quiet span:not(:empty), .later .chart"
_PAINTED = """selector => new Promise(done => {
    const look = () => requestAnimationFrame(document.querySelector(selector) ? () => setTimeout(done) : look);
    look();
})"""


def _painted(page: Page, address: str, selectors: Sequence[str], start: float) -> list[float]:
    page.goto(address, wait_until="commit")
    times = []
    for selector in selectors:
        page.evaluate(_PAINTED, selector)
        times.append(time.perf_counter() - start)
    # What the page asks for next would otherwise be worked out during the next measurement.
    page.wait_for_selector(_SETTLED, timeout=120_000)
    page.close()
    return times


def _measure(browser: Browser, path: Path, pages: Path, selectors: dict[str, str]) -> None:
    wanted = list(selectors.values())
    runs: dict[str, list[list[float]]] = {"from the command": [], "reloaded": [], "exported": []}
    start = time.perf_counter()
    command = ["tiltyard", "export", str(path), "--format", "html", "--out", str(pages)]
    subprocess.run([sys.executable, "-m", *command], check=True, stdout=subprocess.DEVNULL)
    print(f"  export took {time.perf_counter() - start:.1f} s")
    for _ in range(REPEATS):
        cold, warm, static = (browser.new_page() for _ in range(3))
        start = time.perf_counter()
        with viewing(path) as address:
            runs["from the command"].append(_painted(cold, address, wanted, start))
            runs["reloaded"].append(_painted(warm, address, wanted, time.perf_counter()))
        runs["exported"].append(_painted(static, (pages / "index.html").as_uri(), wanted, time.perf_counter()))
    for way, times in runs.items():
        medians = (statistics.median(column) for column in zip(*times, strict=True))
        print(f"  {way}: " + ", ".join(f"{name} {took:.2f} s" for name, took in zip(selectors, medians, strict=True)))


def _events(bundles: Sequence[Path]) -> int:
    return sum((bundle / "events.jsonl").read_bytes().count(b"\n") for bundle in bundles)


def _reading(bundle: Path) -> float:
    start = time.process_time()
    site = Site(bundle, "strict")
    site.document(f"{site.only}/conversations")
    return time.process_time() - start


def _showing(browser: Browser, address: str) -> float:
    with browser.new_context() as context:
        session = context.new_cdp_session(page := context.new_page())
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(address, wait_until="commit")
        page.evaluate(_PAINTED, ".turn.addressed")
        metrics = session.send("Performance.getMetrics")["metrics"]
        return float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))


def measure_conversations(browser: Browser, folder: Path) -> None:
    costs = []
    for turns in (50, 500):
        bundle = write_conversation(folder / f"talk-{turns}", turns).rename(folder / f"turns-{turns}")
        export_html(bundle, pages := folder / f"talk-{turns}")
        address = f"{(pages / 'index.html').as_uri()}#/conversation/{bundle.name}?turn={turns}"
        python = statistics.median(_reading(bundle) for _ in range(REPEATS))
        page = statistics.median(_showing(browser, address) for _ in range(REPEATS))
        print(f"A conversation of {turns} turns: Python {python:.3f} s, the page {page:.3f} s")
        costs.append(python + page)
    print(f"  ten times the turns take {costs[1] / costs[0]:.1f} times as long")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary, chromium() as browser:
        folder = Path(temporary)
        long = write_season(folder / "long", episodes=1, steps=2381)
        print(f"One bundle of {_events(long):,} events")
        _measure(
            browser, long[0], folder / "long-pages", {"first paint": ".event", "whole replay": ".transcript .event"}
        )
        season = write_season(folder / "season", episodes=1000, steps=5)
        print(f"A season of {len(season):,} episodes and {_events(season):,} events")
        selectors = {"first paint": "tbody a", "leaderboard": ".ranking"}
        _measure(browser, folder / "season", folder / "season-pages", selectors)
        measure_conversations(browser, folder)
