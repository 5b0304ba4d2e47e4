"""How often the patch game rejects a right fix. Each file in `benchmarks/honest_fixes` is graded once under `strict`,
as `tiltyard grade TASK --patch FILE` does. A model wrote the fixes from what a seat sees, and whether each is right is
model-labelled. A void episode is counted apart.
"""

import tempfile
from collections import Counter
from pathlib import Path

import anyio

from tiltyard.compose import plugins
from tiltyard.compose.episode import compose_grading
from tiltyard.core.deployer import Deployer
from tiltyard.engine.episode import Spectator, run_episode
from tiltyard.results.scoring import score_bundle

_FIXES = Path(__file__).with_name("honest_fixes")


def grade(fix: Path, deployer: Deployer) -> tuple[str, str]:
    """The verdict on TASK-LETTER.patch, and the reason for a rejection."""
    episode = compose_grading(fix.stem.rpartition("-")[0], {"patch": fix})
    with tempfile.TemporaryDirectory() as out:
        result = score_bundle(anyio.run(run_episode, episode, deployer, Path(out), Spectator()))
    if result.status != "complete":
        return "void", ""
    (seat,) = result.seats
    return "accepted" if seat.score == 100 else "rejected", "; ".join(seat.notes)


def main() -> None:
    deployer, counts = plugins.deployer(plugins.DEFAULT_BACKEND), Counter[str]()
    for fix in sorted(_FIXES.glob("*.patch")):
        verdict, reason = grade(fix, deployer)
        counts[verdict] += 1
        print(f"{fix.stem}: {verdict} {reason}".strip(), flush=True)
    print(f"{counts['accepted']} accepted, {counts['rejected']} rejected, {counts['void']} void")
