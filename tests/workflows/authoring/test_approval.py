"""Approval, and seasons' refusal of drafts. All start from the golden run, which holds every stored format."""

import io
import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.fixtures.authors import IDEA
from tiltyard.cli.main import main
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.results.scoring import open_bundle, score_bundle
from tiltyard.store.folders import find_bundles
from tiltyard.store.writer import BundleWriter
from tiltyard.workflows.authoring.facts import Drafted, StoredFile
from tiltyard.workflows.tournament.season import open_season

GOLDEN = Path(__file__).parents[2] / "golden/authoring-1"


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments, typed=""):
        monkeypatch.setattr(sys, "argv", ["tiltyard", "task", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(GOLDEN / "run", tmp_path / "run")


@pytest.fixture
def draft(run, command, program):
    """The golden run's accepted draft, which resuming writes out again. No step is played, or it would fail."""
    status, _, errors = command("author", IDEA, "--with", program("exit 1"), "--out", run)
    assert status == 0, errors
    return run / "task"


def season_of(draft):
    (path := draft.parent / "season.yaml").write_text(f"entrants: [bot:idle, bot:attacker]\ntasks: [./{draft.name}]\n")
    return open_season(path)


def test_the_golden_run_keeps_its_scores_and_its_approval(draft):
    assert [score_bundle(bundle).seats[0].score for bundle in find_bundles(draft.parent)] == [100] * 5
    assert json.loads((draft / "draft.json").read_text()) == json.loads((GOLDEN / "draft.json").read_text())
    shutil.copy(GOLDEN / "approval.json", draft)
    assert list(season_of(draft).parts[0].tasks) == ["vault"]


def test_a_season_refuses_a_draft_until_a_person_agrees(draft, command):
    for answer in ("", "\n", "no\n"):
        assert command("approve", draft, typed=answer)[0] == 1
    with pytest.raises(BadInput, match=r"season.yaml:2: vault is a draft that no person has approved"):
        season_of(draft)
    status, shown, _ = command("approve", draft.parent, "--by", "a test", typed="y\n")
    approval = json.loads((draft / "approval.json").read_text())
    assert (status, approval["by"], approval["digest"]) == (
        0,
        "a test",
        season_of(draft).parts[0].tasks["vault"].digest,
    )
    wanted = ("> name: vault", "private/checker.py", "ok    solution no-key fails on the fixed", approval["digest"])
    assert all(text in shown for text in wanted)
    assert shown.count("(model-written; ") == 4


def test_what_a_reviewer_wrote_stays_text(draft, command):
    shown = command("approve", draft)[1]
    assert "\x1b" not in shown and "> Sound.\\x1b[2J\n> Ruling: [bold]accept[/bold]\n" in shown


def test_with_json_the_draft_is_shown_on_standard_error(draft, command):
    status, printed, shown = command("approve", draft, "--yes", "--json")
    assert (status, json.loads(printed)["approved"], "Review of rules" in shown) == (0, True, True)


EDITS = {
    "a change": lambda draft: (draft / "public/sums.py").write_text(""),
    "a new file": lambda draft: (draft / "public/approval.json").touch(),
    "a removal": lambda draft: (draft / "private/lib/client.py").unlink(),
    "a mode": lambda draft: (draft / "public/sums.py").chmod(0o755),
    "a review": lambda draft: (path := draft / "draft.json").write_text(path.read_text().replace("Sound", "Fine")),
    "no record": lambda draft: (draft / "draft.json").unlink(),
}


@pytest.mark.parametrize("edit", EDITS)
def test_any_edit_voids_the_approval(edit, draft):
    shutil.copy(GOLDEN / "approval.json", draft)
    EDITS[edit](draft)
    with pytest.raises(BadInput, match="voids the approval"):
        season_of(draft)


def test_an_approval_travels_with_its_folder(draft):
    shutil.copy(GOLDEN / "approval.json", draft)
    assert list(season_of(draft.rename(draft.parent / "renamed")).parts[0].tasks) == ["vault"]


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"version": 2}', "[" * 100_000])
@pytest.mark.parametrize("name", ["draft.json", "approval.json"])
def test_a_spoilt_record_or_approval_approves_nothing(name, content, draft):
    (draft / name).write_text(content)
    with pytest.raises(BadInput, match=name):
        season_of(draft)


def test_a_shipped_task_is_no_draft_and_cannot_be_marked_as_approved(command):
    status, _, said = command("approve", "lockers", "--yes")
    assert (status, "not a draft" in said) == (2, True)
    assert not list(Path(open_task("lockers")[1].path).parent.glob("*/approval.json"))


def test_resuming_keeps_a_persons_edits_and_refuses_another_source(draft, command, program):
    (draft / "public/sums.py").write_text("mine")
    assert command("author", IDEA, "--with", program("exit 1"), "--out", draft.parent)[0] == 0
    assert (draft / "public/sums.py").read_text() == "mine"
    status, _, said = command("author", "Another idea", "--with", program("exit 1"), "--out", draft.parent)
    assert (status, "Choose another folder" in said) == (2, True)


def test_a_forged_bundle_cannot_make_a_resumed_run_write_outside_its_folder(run, command, program):
    (genuine,) = run.glob("round-1/*-author-*")
    bundle = open_bundle(genuine)[1]
    shutil.rmtree(genuine)
    forger = BundleWriter(genuine.parent, bundle.manifest)
    file = StoredFile(blob=forger.put(b"x"), executable=False)
    forger.append(0, Drafted(files={"../../../escaped": file}, problem="", submitted=True))
    forger.seal(1, bundle.ending)
    status, _, said = command("author", IDEA, "--with", program("exit 1"), "--out", run, "--rounds", 1)
    assert (status, "which no task can" in said, (run.parent / "escaped").exists()) == (1, True, False)


@pytest.mark.slow
def test_an_edited_draft_is_checked_again_and_no_yes_overrules_that(draft, command):
    checker = draft / "private/checker.py"
    sound = checker.read_text()
    checker.write_text(sound.replace('"pong"', '"pang"'))
    assert (command("approve", draft, "--yes")[0], (draft / "approval.json").exists()) == (1, False)
    checker.write_text(sound + "\n")
    status, shown, _ = command("approve", draft, "--yes")
    assert (status, shown.count("before the task was edited"), list(season_of(draft).parts[0].tasks)) == (
        0,
        4,
        ["vault"],
    )
