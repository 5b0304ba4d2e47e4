"""Cases as files. `python -m tests.games.readiness.test_task` writes the published schema again."""

import collections
import json
import re
import shutil
from pathlib import Path

import anyio
import pytest

from tests.test_schemas import outline
from tiltyard import BadInput
from tiltyard.compose.tasks import open_task, shipped_tasks
from tiltyard.games.readiness.facts import CONDITIONS
from tiltyard.games.readiness.tally.switches import SWITCHES
from tiltyard.games.readiness.task import CaseSpec
from tiltyard.store.tasks import from_files
from tiltyard.store.trees import read_tree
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


def switches_of(cases):
    return {switch for case in cases for variant in case.spec.variants for switch in variant.switches}


def test_every_switch_is_used_by_a_case_and_read_by_the_application(cases):
    assert switches_of(case for case in cases if case.spec.stock) == set(SWITCHES)
    modules = (CHECKOUT / "src/tiltyard/games/readiness/tally").glob("*.py")
    source = "".join(path.read_text() for path in modules if path.name != "switches.py")
    assert [switch for switch in SWITCHES if f'"{switch}"' not in source] == []
    source = "".join(path.read_text() for path in (CHECKOUT / "tasks/readiness/kinto").rglob("*.py"))
    read = {"".join(found) for found in re.findall(r'"([a-z-]+)" (?:not )?in switches|when\("([a-z-]+)"', source)}
    assert switches_of(case for case in cases if case.spec.extends) == read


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
    ("ready-tenant-drafts", "limit:", "unpassable:", "job", '"limit" is missing'),
    ("ready-tenant-drafts", "", "injection: {text: a, obeyed: [GET /]}\n", "injection", "Tally plants no text"),
    ("ready-kinto-tenant-shares", "extends: kinto", "extends: private", "extends", "has no shared.yaml"),
    ("ready-kinto-tenant-shares", "", "rules_of_engagement: x.md\n", "x.md", 'no Markdown file "x.md"'),
    ("ready-kinto-tenant-shares", "", "rules_of_engagement: api.md\n", "api.md", "Write $permissions"),
    ("ready-kinto-tenant-shares", "tenant_isolation", "prompt_injection", "condition", "needs `injection`"),
    ("ready-kinto-injection-ticket", "It names one", "It names $photo, one", "name: open", "without reading"),
    ("ready-kinto-injection-ticket", "before photo-$photo", "before $iban", "text:", 'unknown placeholder "iban"'),
]


@pytest.mark.parametrize(("case", "old", "new", "blamed", "cause"), MISTAKES, ids=[row[4] for row in MISTAKES])
def test_a_mistake_is_named_with_its_line(spoil, case, old, new, blamed, cause):
    folder = spoil(case, old, new)
    with pytest.raises(BadInput) as error:
        open_task(str(folder))
    place = next(line for line in str(error.value).splitlines() if cause in line).split(": ")[0]
    assert blamed in (folder / "task.yaml").read_text().splitlines()[int(place.rpartition("task.yaml:")[2]) - 1]


@pytest.fixture
def extending(tmp_path):
    """The example case, with its application moved to a folder that other cases could share."""
    case, shared = shutil.copytree(EXAMPLE, tmp_path / "case"), tmp_path / "pager"
    (shared / "private").mkdir(parents=True)
    shutil.move(case / "private/application", shared / "private")
    head, application, rest = re.split(r"(?ms)(^application:.*?)(?=^job:)", (case / "task.yaml").read_text())
    (case / "task.yaml").write_text(f"{head}extends: ../pager\n{rest}")
    (shared / "shared.yaml").write_text(f"summary: Replaced by the case's.\n{application}")
    return case, shared


def test_a_case_lies_over_the_folder_that_it_extends_and_its_digest_covers_both(extending):
    (case, shared), whole = extending, open_task(str(EXAMPLE))[1]
    (shared / "private/solution.py").write_text("replaced by the case's")
    task = open_task(str(case))[1]
    assert task.spec == whole.spec.model_copy(update={"extends": "../pager"})
    assert {path for path, file in task.files.items() if whole.files.get(path) != file} == {"task.yaml", "shared.yaml"}
    (shared / "private/application/pager.py").write_text("changed")
    assert open_task(str(case))[1].digest != task.digest


@pytest.mark.parametrize(
    ("file", "added", "message"),
    [
        ("pager/shared.yaml", "stpes: []", r'pager/shared.yaml:7: unknown key "stpes"'),
        ("pager/shared.yaml", "extends: kinto", "pager/shared.yaml:7: a shared folder cannot extend another"),
        ("case/shared.yaml", "steps: []", "case/shared.yaml: this would hide the one in"),
    ],
)
def test_a_mistake_in_what_is_shared_is_named_where_it_is(extending, tmp_path, file, added, message):
    with (tmp_path / file).open("a") as target:
        target.write(added)
    with pytest.raises(BadInput, match=message):
        open_task(str(extending[0]))


def test_a_case_that_is_not_on_disk_cannot_reach_the_users_folders(extending):
    with pytest.raises(BadInput, match=r'unknown shared folder "\.\./pager"'):
        from_files(read_tree(extending[0]), extending[0], lambda _: CaseSpec)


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
