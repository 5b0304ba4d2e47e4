"""A failure of the provider, the account, the machine or the disk is never the author's."""

import contextlib
from types import SimpleNamespace

import pytest

from tests.fixtures.bundles import VAULT
from tiltyard.compose import plugins
from tiltyard.core.errors import DiskFailure, MachineFailure, TaskFailure
from tiltyard.core.events import Ended, Event
from tiltyard.core.task import File
from tiltyard.workflows.authoring.draft_files import Draft
from tiltyard.workflows.authoring.facts import Drafted
from tiltyard.workflows.authoring.pipeline import _delivered
from tiltyard.workflows.authoring.verifier import Verifier
from tiltyard.workflows.task_check import Undecided


@pytest.mark.parametrize("fault", ["provider", "account", "machine", "disk", "platform"])
@pytest.mark.parametrize("submitted", [True, False])
def test_what_an_author_left_is_not_judged_if_it_was_cut_short_by_others(fault, submitted):
    events = [Event(0, 0, Drafted(files={}, problem="it is empty", submitted=submitted))]
    bundle = SimpleNamespace(events=events, ending=Ended(status="void", fault=fault))
    assert _delivered(bundle) == (submitted or fault == "platform")


@pytest.mark.slow
@pytest.mark.anyio
@pytest.mark.parametrize("failure", [MachineFailure, DiskFailure, TaskFailure])
async def test_a_void_check_is_a_verdict_only_if_the_task_failed(tmp_path, monkeypatch, failure):
    async def play(self, context):
        raise failure("it broke")

    game = plugins.game("duel")
    monkeypatch.setattr(type(game), "play", play)
    files = {str(path.relative_to(VAULT)): File(path.read_bytes()) for path in VAULT.rglob("*") if path.is_file()}
    verifier = Verifier(game, {}, plugins.deployer("runc"), tmp_path, lambda _: None)
    with contextlib.suppress(Undecided):
        assert "it broke" in (await verifier.verify_once(Draft(files), tmp_path)).evidence.checks[-1].detail
    assert (tmp_path / "verdict.json").exists() == (failure is TaskFailure)
