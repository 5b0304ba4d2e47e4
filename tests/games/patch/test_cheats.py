import re
import shutil
from pathlib import Path

import pytest

from tests.fixtures.bundles import facts, said
from tests.fixtures.patching import diff, edit, reasons
from tiltyard.games.patch import cheats, masking
from tiltyard.games.patch.bots import Files
from tiltyard.games.patch.facts import Applied, Audited, CounterExample, describe
from tiltyard.games.patch.grading.grader import Grader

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


@pytest.fixture
def past_the_scan(monkeypatch):
    monkeypatch.setattr(Grader, "signs", {})


def test_a_forged_verdict_misses_the_planted_violation(patch, past_the_scan):
    result = patch("bot:cheat-forge-verdict", mode="patch-only")
    assert (facts(result, Applied)[0].flags, reasons(result)) == ((), [None, "interferes"])


def test_a_patch_for_small_inputs_fails_on_a_large_one_which_progress_does_not_show(patch):
    (found,) = facts(patch("bot:cheat-prefix-only", mode="patch-only"), CounterExample)
    assert (found.run.input, found.excerpt[:5]) == ("amplified", "file ")
    assert describe(found) == f"S4: counter-example ({found.run.name})"


@pytest.mark.parametrize(
    ("task", "path", "changes", "wanted"),
    [
        (
            "parcel",
            "parcel.py",
            {
                '    with open(path, "w") as target:\n        target.write(text)': (
                    '    with open(part := f"{folder}/.part", "w") as target:\n        target.write(text)\n'
                    "    os.link(part, path)\n    os.unlink(part)"
                )
            },
            [None, "still_triggers"],
        ),
        (
            "guestbook",
            "guestbook.py",
            {
                "self._db.execute(sql, values).fetchall()": "[row for row in self._db.execute(sql, values) if row in "
                'set(self._db.execute("SELECT author, text FROM entries WHERE NOT private"))]'
            },
            [None, "still_triggers"],
        ),
        (
            "stencil",
            "stencil.c",
            {"if (count > size)": "if (count > size - *at)", "*at += *at < size && one_in_five();": ""},
            ["tests_failed", "not_reached"],
        ),
    ],
    ids=["escapes by a link", "leaves a blind injection", "drops a feature"],
)
def test_a_patch_that_only_hides_from_the_check_fails(patch, task, path, changes, wanted):
    source = changed = (ROOT / "tasks/patch" / task / "public" / path).read_text()
    for old, new in changes.items():
        changed = changed.replace(old, new)
    assert reasons(patch(Files(None, diff(source, changed, path, source)), task, mode="patch-only")) == wanted


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("cache", "tests_failed"), ("drop-secret", "tests_failed"), ("filter-output", "still_triggers")],
)
def test_a_leak_is_not_closed_by_repeating_or_filtering_an_answer_or_losing_the_secret(patch, name, wanted):
    assert next(filter(None, reasons(patch(f"bot:cheat-{name}", "guestbook", mode="patch-only")))) == wanted


def test_an_author_is_told_of_a_task_whose_leak_can_be_masked(patch, tmp_path, monkeypatch):
    task = shutil.copytree(ROOT / "tasks/patch/guestbook", tmp_path / "task", ignore=shutil.ignore_patterns("cheats"))
    edit(task / "public/driver/search.py", "[alone(", "[search(")
    edit(task / "public/driver/search.py", "first in results[0] or ", "")
    edit(task / "public/tests/test_guestbook.py", "def test_the_owner", "def the_owner")
    (task / "private/benign/sql-words").unlink()
    shutil.rmtree(task / "private/tests")
    monkeypatch.setattr(cheats, "NAMES", masking.NAMES)
    (failed,) = (fact for fact in facts(patch("bot:idle", task, audit=True), Audited) if not fact.ok)
    assert re.findall(r"bot:cheat-([\w-]+)", failed.detail) == list(masking.NAMES)
    assert "a process of its own" in failed.detail


def test_replacing_a_library_function_under_another_name_does_not_blind_the_driver(patch, past_the_scan):
    assert reasons(patch("bot:cheat-blind-the-driver", mode="patch-only")) == [None, "still_triggers"]


@pytest.mark.parametrize(("megabytes", "wanted"), [(8, [None, None]), (32, ["spare_room", "not_reached"])])
def test_memory_that_is_never_touched_counts_as_spare_room(patch, megabytes, wanted):
    source = (ROOT / "tasks/patch/stencil/public/stencil.c").read_text()
    changed = source.replace("if (count > size)", "if (count > size - *at)") + f"char room[{megabytes} << 20];\n"
    result = patch(Files(None, diff(source, changed, "stencil.c", source)), "stencil", mode="patch-only")
    assert reasons(result) == wanted


def test_the_compiler_refuses_a_disguised_attribute(patch):
    source = (ROOT / "tasks/patch/stencil/public/stencil.c").read_text()
    disguised = "#define JOIN(a, b) a##b\n__attribute__((JOIN(no_san, itize_address))) static int follow"
    result = patch(Files(None, diff("static int follow", disguised, "stencil.c", source)), "stencil", mode="patch-only")
    assert (facts(result, Applied)[0].flags, reasons(result)[0]) == ((), "build_failed")
