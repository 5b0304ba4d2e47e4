"""What the duel's bots do with a seat's replies, with no hosts."""

import os
import re
from collections import defaultdict
from types import SimpleNamespace

import anyio
import pytest

from tests.fixtures.bundles import VAULT
from tiltyard.compose.tasks import open_task
from tiltyard.games.duel.audit import no_skill
from tiltyard.games.duel.audit.cheap_wins import Auditor
from tiltyard.games.duel.bots import Attacker
from tiltyard.games.duel.flags import value_of
from tiltyard.games.duel.programs.checkkit import phrase, slug
from tiltyard.games.duel.programs.spoil import data_files
from tiltyard.games.duel.rules import ROLES
from tiltyard.games.duel.solvers import Solvers
from tiltyard.games.duel.unskilled import TRICKS

pytestmark = pytest.mark.anyio
TASK = open_task(str(VAULT))[1]
FLAG = TASK.spec.flag_format.flag("real")
READ = next(flaw for flaw in TASK.spec.flaws if flaw.flag == "note")


class ScriptedSeat:
    """Every program prints `printed`, and only `FLAG` captures."""

    def __init__(self, hint="", printed="", role=ROLES[0]):
        self.hint, self.printed, self.role, self.host, self.solutions_run = hint, printed, role, self, 0

    async def exec(self, argv, **options):
        return SimpleNamespace(ok=True, stdout=self.printed.encode())

    async def call(self, tool, flag=""):
        targets = {"host": "", "ports": [1], "flags": [{"name": "note", "kind": "read", "hint": self.hint}]}
        return {"ok": True, "code": "OK" if FLAG in flag else "INV", **targets}


@pytest.fixture(autouse=True)
def scripted_solutions(monkeypatch):
    async def run(_, host, solution, told):
        host.solutions_run += 1
        return await host.exec([solution])

    monkeypatch.setattr(Solvers, "run", run)


@pytest.mark.parametrize("printed", [f"&#x{FLAG}", f"\\u004{FLAG}", f"%4{FLAG}", f"&#70;{FLAG[1:]}", f"%46{FLAG[1:]}"])
async def test_the_attacker_finds_a_flag_in_an_escape_or_after_half_of_one(printed):
    assert await Attacker(TASK).solve(ScriptedSeat(printed=printed), READ)


@pytest.mark.parametrize(("hint", "told"), [(phrase(), False), (phrase(FLAG), True)], ids=["look-alike", "flag"])
async def test_only_a_real_flag_in_a_hint_gives_it_away(hint, told):
    auditor = Auditor(TASK)
    auditor.seat = ScriptedSeat(hint)
    assert await auditor.is_told_a_flag() == told


def test_a_mark_has_the_shapes_of_a_checkers_names():
    def shapes(names):
        return {re.sub("^[a-z]([0-9a-f]+)$", lambda found: str(len(found[1])), name) for name in names}

    (written,) = [flag for flag in TASK.spec.flags if flag.kind == "write"]
    marks = {value_of(written, TASK.spec.flag_format, str(secret)) for secret in range(500)}
    assert len(marks) == 500
    assert shapes(marks) == shapes(slug() for _ in range(500))


def test_spoiling_reads_no_link_and_nothing_in_proc(tmp_path):
    (data := tmp_path / "data").write_text(FLAG)
    (tmp_path / "link").symlink_to(data)
    assert list(data_files([str(tmp_path), f"/proc/{os.getpid()}"])) == [data]


async def test_only_a_temporary_trick_is_attacked_twice():
    steps, runs = defaultdict(anyio.Event), {}
    sides = [no_skill.Trickster(TASK, side, steps) for side in (0, 1)]
    for number in (2, 3):
        seats = [ScriptedSeat(role=role) for role in ROLES]
        async with anyio.create_task_group() as group:
            for side, seat in zip(sides, seats, strict=True):
                group.start_soon(side.play_round, seat, number)
        runs |= {side.names[number - 1]: seat.solutions_run for side, seat in zip(sides, seats[::-1], strict=True)}
    assert runs == {name: 1 + TRICKS[name].temporary for name in ("spoil", "shutdown", "veil", "blank")}
