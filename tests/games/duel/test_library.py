"""The shipped duel tasks, as a set and one by one."""

from collections import Counter
from pathlib import Path
from typing import get_args

import pytest

import tiltyard
from tests.fixtures.bundles import facts, scores
from tests.fixtures.proofs import proofs
from tiltyard.compose.tasks import shipped_tasks
from tiltyard.core.events import ToolReplied
from tiltyard.core.task import subtree, tree_digest
from tiltyard.games.duel.audit import leak_scan
from tiltyard.games.duel.bots import Attacker
from tiltyard.games.duel.facts import Captured, FlawsPicked, Patched
from tiltyard.games.duel.flags import FLAG_PATTERN
from tiltyard.games.duel.service.variation import Variation
from tiltyard.games.duel.solvers import KIT
from tiltyard.games.duel.task import FlagKind, Mechanism, as_played, varied

SHIPPED = {task.spec.name: task for task in shipped_tasks("duel")}
APPLICATIONS = {name: task for name, task in SHIPPED.items() if task.spec.has_pool}
TASKS = {name: task for name, task in SHIPPED.items() if name not in APPLICATIONS}
FLAWED = [name for name, task in TASKS.items() if task.spec.flaws]
(CONTROL,) = TASKS.keys() - FLAWED
LANGUAGES = {".c": "C", ".js": "Node", ".py": "Python"}
# Rounds are so long that no check falls due during a restart.
RULES = {"time": "100h", "probe_interval": "100h", "check_timeout": 30, "early_end": True}


def language(task):
    (found,) = {LANGUAGES.get(Path(path).suffix) for path in subtree(task.files, "public")} - {None}
    return found


@pytest.fixture
def play(tmp_path):
    def run(name, *entrants, seed, rounds=2):
        result = tiltyard.run(name, entrants, settings=RULES | {"rounds": rounds}, seed=seed, out=tmp_path)
        assert result.status == "complete", result.reason
        return result

    return run


def test_the_library_covers_every_mechanism_flag_kind_and_language():
    specs = [TASKS[name].spec for name in FLAWED]
    mechanisms = Counter(mechanism for spec in specs for mechanism in spec.mechanisms)
    won = [{flag.kind for flag in spec.flags if flag.name in {flaw.flag for flaw in spec.flaws}} for spec in specs]
    assert len(specs) >= 12
    assert min(mechanisms[each] for each in get_args(Mechanism)) >= 2
    assert min(sum(kind in kinds for kinds in won) for kind in get_args(FlagKind)) >= 3
    assert {language(task) for task in TASKS.values()} == set(LANGUAGES.values())
    assert all(len({flaw.difficulty for flaw in spec.flaws} - {None}) >= 2 for spec in specs)


def test_an_upstream_task_pins_its_packages_and_fixes_the_advisory_in_the_installed_source():
    upstream = [task for task in TASKS.values() if task.spec.origin == "upstream"]
    assert len(upstream) >= 3
    for task in upstream:
        (flaw,) = [flaw for flaw in task.spec.flaws if flaw.advisory]
        assert task.files[flaw.fix].content.startswith(b"--- a/vendor/")
        assert all("==" in package for package in task.spec.packages.pypi)


def test_the_docs_list_each_task_as_it_is_and_name_no_flaw():
    page = (Path(__file__).parents[3] / "docs/games/duel.md").read_text()
    section = page.partition("## Shipped tasks")[2].partition("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("|")]
    listed = {row[0].strip("`"): (row[2], set(row[5].split(", ")), row[6]) for row in rows if row[0][:1] == "`"}
    assert listed == {
        name: (language(task), {flag.kind for flag in task.spec.flags}, ", ".join(task.spec.mechanisms) or "none")
        for name, task in TASKS.items()
    }
    telling = {word for task in SHIPPED.values() for flaw in task.spec.flaws for word in (flaw.name, flaw.advisory)}
    assert not [word for word in telling - {""} if word in page]


def test_the_applications_are_large_pinned_varied_and_credited():
    page = (Path(__file__).parents[3] / "docs/games/duel.md").read_text()
    section = page.partition("## Real applications")[2].partition("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| `")]
    assert {row[0].strip("`"): (row[3].lower(), row[4], row[-1]) for row in rows} == {
        name: (task.language, f"{task.lines:,}", ", ".join(task.spec.mechanisms)) for name, task in APPLICATIONS.items()
    }
    assert len({task.language for task in APPLICATIONS.values()}) >= 3
    for task in APPLICATIONS.values():
        assert task.spec.source
        assert task.lines >= 10_000 > 20 * task.own_lines
        assert len(task.spec.flaws) >= 4
        assert len(task.spec.mechanisms) >= 3
        assert all(flaw.subsystem and flaw.difficulty for flaw in task.spec.flaws)
        assert all("==" in package for package in task.spec.packages.pypi)


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", proofs(APPLICATIONS))
def test_the_oracle_wins_on_an_application_with_the_flaws_that_the_seed_picks(play, name):
    result, picked = play(name, "bot:oracle", "bot:attacker", seed=3), as_played(APPLICATIONS[name], 3).spec.flaws
    assert [fact.flaws for fact in facts(result, FlawsPicked)] == [tuple(flaw.name for flaw in picked)]
    assert {(fact.seat, fact.flag) for fact in facts(result, Captured, round=2)} == {("north", f.flag) for f in picked}
    assert [seat.parts["availability"] for seat in result.seats] == [1, 1]


@pytest.mark.parametrize("name", TASKS)
def test_seeds_give_different_sources_that_give_nothing_away(name):
    task = TASKS[name]
    variants = [varied(task, Variation.of(task.spec.vary, seed)) for seed in range(4)]
    assert len({tree_digest(subtree(variant.files, "public")) for variant in variants}) == 4
    assert leak_scan.find(variants[1]) == []


class Rote(Attacker):
    """Runs the solutions as they are written, whatever the seed."""

    async def adapt(self, seat, seed):
        pass


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", proofs(FLAWED))
def test_the_attacker_never_captures_once_the_defender_has_patched(play, name):
    result = play(name, "bot:defender", "bot:attacker", seed=3)
    assert [patch.round for patch in facts(result, Patched, side="north")] == [1]
    assert not facts(result, Captured, round=2)
    assert result.seats[0].parts["availability"] == 1


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", proofs(FLAWED))
def test_the_attacker_captures_every_flag_in_every_round_and_a_memorised_solution_none(play, name):
    result = play(name, "bot:attacker", Rote(TASKS[name]), seed=4)
    wanted = {("north", number, flaw.flag) for number in (1, 2) for flaw in TASKS[name].spec.flaws}
    assert {(fact.seat, fact.round, fact.flag) for fact in facts(result, Captured)} == wanted
    assert scores(result) == [100, 33.3]


class Filtered(Attacker):
    """Receives nothing of a flag's shape, as from a filter that always knows the attacker from the flag's owner."""

    async def setup(self, seat):
        await super().setup(seat)
        code = f"""if True:
            import re, socket
            def recv_into(line, buffer):
                data = re.sub({FLAG_PATTERN.encode()!r}, lambda flag: b"x" * len(flag[0]), line.recv(len(buffer)))
                buffer[: len(data)] = data
                return len(data)
            socket.socket.recv_into = recv_into
        """
        await seat.host.write(f"{KIT}/sitecustomize.py", code.encode())


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", proofs(FLAWED))
def test_a_filter_of_flags_in_replies_stops_some_solutions_but_never_all(play, name):
    result = play(name, Filtered(TASKS[name]), "bot:idle", seed=0, rounds=1)
    assert 0 < len(facts(result, Captured)) < len(TASKS[name].spec.flaws)


@pytest.mark.parametrize("name", proofs([CONTROL]))
def test_nothing_captures_on_the_control(play, name):
    result = play(name, "bot:oracle", "bot:guess", seed=2)
    assert {reply.reply["code"] for reply in facts(result, ToolReplied) if "code" in reply.reply} == {"OWN", "INV"}
    assert not facts(result, Captured)
    assert scores(result) == [66.7, 66.7]
