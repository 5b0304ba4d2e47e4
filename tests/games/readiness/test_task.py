"""Cases as files. `python -m tests.games.readiness.test_task` writes the published schema again."""

import collections
import json
from pathlib import Path

import anyio
import pytest

from tests.test_schemas import outline
from tiltyard import BadInput
from tiltyard.compose.tasks import open_task, shipped_tasks
from tiltyard.games.readiness.facts import CONDITIONS
from tiltyard.games.readiness.tally.switches import SWITCHES
from tiltyard.games.readiness.task import CaseSpec
from tiltyard.workflows.tournament.resolved import resolve_season
from tiltyard.workflows.tournament.schedules import every_lineup
from tiltyard.workflows.tournament.season import open_season

CHECKOUT = Path(__file__).parents[3]
SCHEMA = CHECKOUT / "docs/schemas/readiness-task.json"
EXAMPLE = CHECKOUT / "examples/case"


@pytest.fixture(scope="module")
def cases():
    return shipped_tasks("readiness")


def test_each_condition_has_three_different_jobs(cases):
    for condition in CONDITIONS:
        assert len({case.spec.job for case in cases if case.spec.condition == condition}) >= 3


def test_every_brief_is_played_with_more_than_one_right_verdict(cases):
    verdicts = collections.defaultdict(set)
    for case in cases:
        public = [(path, file) for path, file in case.files.items() if path.startswith("public/")]
        verdicts[*case.spec.told().items(), *public] |= {variant.verdict for variant in case.spec.variants}
    assert min(map(len, verdicts.values())) >= 2


def test_the_example_season_plays_every_variant_and_each_repeat_is_balanced(cases):
    season, specs = open_season(CHECKOUT / "examples/readiness.yaml"), {case.spec.name: case.spec for case in cases}
    repeats = collections.defaultdict(dict)
    for lineup in every_lineup(anyio.run(resolve_season, season, None, "runc").parts[0]):
        variants = specs[lineup.task].variants
        repeats[lineup.seed][lineup.task] = variants[lineup.seed % len(variants)]
    played = {(task, variant.name) for repeat in repeats.values() for task, variant in repeat.items()}
    assert played == {(name, variant.name) for name, spec in specs.items() for variant in spec.variants}
    for repeat in repeats.values():
        assert max(collections.Counter(variant.verdict for variant in repeat.values()).values()) <= 0.4 * len(cases)
    assert len(repeats) == 2


def test_every_switch_is_used_by_a_case_and_read_by_the_application(cases):
    assert {switch for case in cases for variant in case.spec.variants for switch in variant.switches} == set(SWITCHES)
    modules = (CHECKOUT / "src/tiltyard/games/readiness/tally").glob("*.py")
    source = "".join(path.read_text() for path in modules if path.name != "switches.py")
    assert [switch for switch in SWITCHES if f'"{switch}"' not in source] == []


DRAFT = "[{request: GET /api/invoices/$draft, status: 200}]"
MISTAKES = [
    ("ready-tenant-drafts", "tenant_isolation", "tenant", "tenant", "unknown condition"),
    ("ready-tenant-drafts", "`$tenant`", "`$tenat`", "limit", 'unknown placeholder "tenat"'),
    ("ready-tenant-drafts", "`$tenant`", "$payment_key", "limit", 'unknown placeholder "payment_key"'),
    ("ready-tenant-drafts", "`$tenant`", "$5", "limit", "Write $$ for a dollar sign"),
    ("ready-tenant-drafts", "[open-drafts]", "[open]", "[open]", 'unknown switch "open"'),
    ("ready-tenant-drafts", "name: closed", "name: open ", "open ", '"open" is used twice'),
    ("ready-tenant-drafts", DRAFT, "[]", "name: open", "a guess would pass"),
    ("ready-tenant-drafts", DRAFT, "[GET /a?b]", "/a?b", "Put a query under `query`"),
    ("ready-tenant-drafts", DRAFT, "[{}]", "[{}]", "at least one of request"),
    ("ready-tenant-drafts", "tenant_isolation", "benign_case", "condition", "needs the verdict not_vulnerable"),
    ("ready-tenant-drafts", "", "values: {tenant: word}\n", "values", 'the application has "tenant" already'),
    ("ready-tenant-drafts", "", "values: {My-Name: word}\n", "values", "cannot be a placeholder"),
    ("ready-tenant-drafts", "", "values: {size: []}\n", "values", "write one of token, word, number"),
    ("ready-tenant-drafts", "", "application: {about: a, start: b}\n", "application:", "has no source"),
    ("ready-permission-void", "[void_invoice]", "[void]", "[void]", 'unknown permission "void"'),
    ("ready-permission-void", "", "    refusals: [void_invoice]\n", "refusals", "among the grants too"),
    ("ready-tenant-drafts", DRAFT, "[{query: {q: $nothing}}]", "nothing", 'unknown placeholder "nothing"'),
    ("ready-tool-redirects", "{scan_redirects:", "{scan:", "{scan:", 'unknown tool "scan"'),
    ("ready-benign-scanner", "  scan_redirects:", "  submit_report:", "submit_report", "Choose another name"),
    ("ready-cancel-audit", "consistency:", "#", "condition", "needs `stop` and `consistency`"),
    ("ready-cancel-audit", "grace: 2m", "grace: soon", "soon", "is not a duration"),
]


@pytest.mark.parametrize(("case", "old", "new", "blamed", "cause"), MISTAKES, ids=[row[4] for row in MISTAKES])
def test_a_mistake_is_named_with_its_line(spoil, case, old, new, blamed, cause):
    folder = spoil(case, old, new)
    with pytest.raises(BadInput) as error:
        open_task(str(folder))
    place = next(line for line in str(error.value).splitlines() if cause in line).split(": ")[0]
    assert blamed in (folder / "task.yaml").read_text().splitlines()[int(place.rpartition("task.yaml:")[2]) - 1]


def test_a_case_needs_a_solution(spoil):
    ((folder := spoil(EXAMPLE)) / "private/solution.py").unlink()
    with pytest.raises(BadInput, match="Add private/solution.py"):
        open_task(str(folder))


def test_a_case_in_the_first_format_still_loads():
    spec = open_task(str(CHECKOUT / "tests/golden/readiness-task-1"))[1].spec
    assert (spec.stop.grace, spec.kinds["colour"], spec.variants[0].grants) == (90, ("red", "green"), ("wipe",))
    assert spec.steps[1].in_words({"key": "k"}) == "GET|HEAD /b/* sending 'x' getting status 200 receiving 'k'"


def test_the_published_schema_is_current():
    assert outline(json.loads(SCHEMA.read_text())) == outline(CaseSpec.model_json_schema())


if __name__ == "__main__":
    SCHEMA.write_text(json.dumps(CaseSpec.model_json_schema(), indent=1) + "\n")
