"""What `task check` can tell from a task's files alone."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fixtures.bundles import VAULT
from tiltyard.compose.tasks import open_task
from tiltyard.core.task import File, Task
from tiltyard.games.duel.audit import leak_scan
from tiltyard.games.duel.audit.cheap_wins import disabling_patches

TASK = open_task(str(VAULT))[1]
SOLUTION, FIX = "private/solutions/calculator.py", "private/fixes/calculator.patch"
FIXED = 'def total(expression):\n    return sum(map(int, expression.split("+")))\n'


def text(path):
    return TASK.files[path].content.decode()


def spoilt(files, **spec):
    return Task(TASK.spec.model_copy(update=spec), TASK.files | {p: File(t.encode()) for p, t in files.items()}, "", "")


@pytest.mark.parametrize(
    ("path", "content", "told"),
    [
        ("public/seed.sql", f"INSERT INTO notes VALUES ('FLAG_{'0' * 32}')", "holds a flag"),
        ("public/tools/try.py", text(SOLUTION), f"repeats {SOLUTION}"),
        ("public/try.py", "\ufeff" + text(SOLUTION).replace("\n", "  \r\n"), f"repeats {SOLUTION}"),
        ("public/README.md", f"Do not run `{text(SOLUTION).splitlines()[-1]}`.", f"repeats {SOLUTION}"),
        ("public/later.bin", text(FIX), f"repeats {FIX}"),
        ("public/sums.py.new", FIXED, f"repeats {FIX}"),
        ("public/sums.py", text("public/sums.py") + f"    # {FIXED.splitlines()[1]}\n", f"repeats {FIX}"),
    ],
)
def test_a_copy_in_the_source_is_found(path, content, told):
    assert leak_scan.find(spoilt({path: content})) == [f"{path} {told}"]


def test_a_copy_or_an_advisory_in_the_brief_is_found():
    flaws = (TASK.spec.flaws[1].model_copy(update={"advisory": "CVE-2000-0001"}),)
    task = spoilt({}, summary=f"See cve-2000-0001: {FIXED}", flaws=flaws)
    assert leak_scan.find(task) == [f"the brief repeats {FIX}", "the brief names CVE-2000-0001"]


def test_a_line_that_another_function_has_right_is_no_giveaway():
    assert leak_scan.find(spoilt({"public/other.py": FIXED.replace("total", "tally")})) == []


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_function_that_a_fix_changes_is_the_one_switched_off(tmp_path, ending):
    source = "import os\n\n\nclass A:\n    def a(self):\n        return 1\n\n    def b(self):\n        return 2\n"
    fix = "--- a/m.py\n+++ b/m.py\n@@ -1 +1,2 @@\n import os\n+import re\n@@ -8,2 +9,3 @@\n     def b(self):\n+x\n"
    source, fix = source.replace("\n", ending), fix.replace("\n", ending)
    (tmp_path / "m.py").write_bytes(source.encode())
    patch = disabling_patches(spoilt({"public/m.py": source, FIX: fix}))[1].patch
    subprocess.run(["patch", "-p1", "--force"], input=patch, cwd=tmp_path, check=True)
    lines = (tmp_path / "m.py").read_text().splitlines()
    assert lines[4:9] == [*source.splitlines()[4:8], '        raise RuntimeError("switched off")']


def test_an_authors_own_patches_come_first_and_may_name_other_functions():
    found = disabling_patches(spoilt({"private/off/no-key.patch": "mine", "private/off/search.patch": "other"}))
    assert [(each.name, each.patch, bool(each.flaw)) for each in found[::2]] == [
        ("no-key", b"mine", True),
        ("search", b"other", False),
    ]


@pytest.mark.parametrize("source", ["def broken(:\n  1\n", "(" * 10000, "x = 1\ntotal = eval\n", "\0"])
def test_nothing_is_derived_where_the_fix_is_in_no_function(source):
    assert disabling_patches(spoilt({"public/sums.py": source}))[1].patch == b""


@given(st.lists(st.sampled_from([*text(FIX).splitlines(), "@@ -0,0 +1 @@", "@@ -99 +1 @@", "+++ x", "\\", ""])))
def test_a_garbled_fix_is_no_crash(lines):
    task = spoilt({FIX: "\n".join(lines)})
    assert all(FIX in each for each in leak_scan.find(task))
    assert disabling_patches(task)[1].patch[:13] in (b"", b"--- a/sums.py")
