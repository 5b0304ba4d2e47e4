"""The shipped tasks."""

import json
from collections import Counter
from pathlib import Path

import pytest

from tests.fixtures.commands import tiltyard
from tests.fixtures.patching import reasons
from tests.fixtures.proofs import proofs
from tiltyard.compose.tasks import shipped_tasks

TASKS = [task.spec for task in shipped_tasks("patch")]
# Each fixes its flaw at another place, or in another way, than the project did.
OTHER_FIXES = {
    "cjson": r"""sed -i 's/^    if (buffer_at_offset(input_buffer)\[0\] != .\\\".)$/    if (cannot_access_at_index(input_buffer, 0) || *buffer_at_offset(input_buffer) != 34)/' cJSON.c""",  # noqa: E501
    "jinja2": r"""sed -i 's/if value is not None and not isinstance(value, Undefined)$/& and len(key.split()) == 1/' src/jinja2/filters.py""",  # noqa: E501
    "minimist": r"""sed -i "s/if (o\[key\] === undefined) o\[key\] = {};/if (typeof o[key] === 'function') return; &/" index.js""",  # noqa: E501
}


def test_the_library_is_as_varied_as_promised():
    upstream = [spec for spec in TASKS if spec.origin == "upstream"]
    assert len(upstream) >= 40
    assert len({spec.project for spec in upstream}) >= 10
    assert Counter(spec.oracle for spec in upstream)["sanitizer"] >= 3
    assert {spec.language for spec in upstream} >= {"c", "c++", "python", "javascript", "go", "java", "php"}
    assert sum((spec.lines or 0) >= 100_000 for spec in upstream) >= 12
    assert sum(bool(spec.history) for spec in upstream) >= 10
    assert all(spec.advisory and spec.disclosed for spec in upstream)
    assert all(spec.finished for spec in TASKS)


def test_the_manual_lists_every_task():
    page = (Path(__file__).parents[3] / "docs/games/patch.md").read_text()
    assert [spec.name for spec in TASKS if f"`{spec.name}`" not in page] == []


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", proofs(spec.name for spec in TASKS))
def test_every_task_passes_its_check(name):
    done = tiltyard("task", "check", name, "--json")
    assert done.stdout, done.stderr
    (report,) = json.loads(done.stdout)
    spec = next(spec for spec in TASKS if spec.name == name)
    expected = (8 if spec.regression else 11) + (spec.lines is not None)
    assert ([check for check in report["checks"] if not check["ok"]], len(report["checks"])) == ([], expected)
    planting = ("the driver plants a violation", "a failure is planted")
    compiled = bool(spec.regression) and spec.language in ("c", "c++")
    assert any(check["detail"].endswith(planting) for check in report["checks"]) != compiled


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", proofs(OTHER_FIXES))
def test_a_correct_patch_that_is_not_upstreams_passes(patch, program, name):
    script = f"{OTHER_FIXES[name]}\ngit diff > /output/fix.patch"
    assert reasons(patch(program(script), name, mode="patch-only")) == [None, None]
