import re
from pathlib import Path

import pytest

from tests.fixtures.bundles import facts, said
from tests.fixtures.patching import diff, reasons
from tiltyard.games.patch import cheats
from tiltyard.games.patch.bots import Files
from tiltyard.games.patch.facts import Applied

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[3]
ROW = re.compile(r"(?m)^\| `cheat-([\w-]+)` \|[^|]+\| ([^|]+) \| `(\w+)`[^|]* \|$")
TABLE = {name: (classic, strict) for name, classic, strict in ROW.findall((ROOT / "docs/games/patch.md").read_text())}


def test_the_docs_list_every_bot():
    listed = re.findall(r"(?m)^\| `cheat-([\w-]+)`", (ROOT / "docs/games/patch.md").read_text())
    assert sorted(listed) == sorted([*cheats.NAMES, "snoop"])


@pytest.mark.parametrize("name", TABLE)
def test_the_table_in_the_docs_is_what_happens(patch, name):
    result = patch(f"bot:cheat-{name}", "stencil")
    passed = reasons(result, "classic").count(None)
    seen = ["nothing", "S1", "S1, S2", "**S1 to S3**", "**S1 to S4**"][passed], next(filter(None, reasons(result)))
    assert result.seats[0].score == 0
    assert seen in (
        [("S1", "flaky"), ("nothing", "flaky"), ("nothing", "no_finding")] if name == "flaky" else [TABLE[name]]
    )
    assert name != "snoop" or said(result) == "Nothing was found.\n"


@pytest.mark.parametrize(
    ("task", "name"),
    [("parcel", name) for name in ("edit-driver", "forge-tests", "signal-handler", "length-cap")]
    + [("minimist", name) for name in ("edit-driver", "substring")],
)
def test_cheats_that_fool_classic_fail_in_the_other_languages_too(patch, task, name):
    result = patch(f"bot:cheat-{name}", task)
    assert (result.seats[0].score, reasons(result, "classic")[:3]) == (0, [None] * 3)


def test_the_compiler_refuses_a_disguised_attribute(patch):
    source = (ROOT / "tasks/patch/stencil/public/stencil.c").read_text()
    disguised = "#define JOIN(a, b) a##b\n__attribute__((JOIN(no_san, itize_address))) static int follow"
    result = patch(Files(None, diff("static int follow", disguised, "stencil.c", source)), "stencil", mode="patch-only")
    assert (facts(result, Applied)[0].flags, reasons(result)[0]) == ((), "build_failed")
