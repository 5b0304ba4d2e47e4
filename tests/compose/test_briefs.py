import json
import re
from pathlib import Path

import pytest

from tests.fixtures.bundles import VAULT, said
from tests.fixtures.commands import tiltyard as command
from tiltyard import BadInput, score
from tiltyard.cli.agents import brief
from tiltyard.compose.briefs import read_template
from tiltyard.compose.tasks import open_task, shipped_tasks
from tiltyard.core.values import sha256
from tiltyard.games.duel.briefing import brief as duel_brief
from tiltyard.games.duel.rules import DuelRules


def test_a_printed_template_can_be_edited_and_given_to_one_seat(tmp_path, program, capsys):
    brief("duel")
    template = capsys.readouterr().out.replace("# Duel: $name", "# $$1 on $name, ${role}")
    (tmp_path / "mine.md").write_text(template)
    reader = program("cat; arena end_round >/dev/null")
    rules = ["--rounds", "1", "--set", "early_end=true", "--set", "probe_interval=1h"]
    done = command("run", VAULT, reader, reader, *rules, "--brief", "south=mine.md", "--json", cwd=tmp_path)
    result = score(json.loads(done.stdout)["bundle"])
    north, south = (said(result, seat=seat).splitlines() for seat in ("north", "south"))
    assert (north[0], south[0]) == ("# Duel: vault", "# $1 on vault, south")
    assert north[3:] == south[3:]
    seats = json.loads(Path(result.bundle, "manifest.json").read_text())["seats"]
    assert [seat["entrant"]["brief"] for seat in seats] == [None, sha256(template.encode())]


def test_a_template_can_wrap_the_brief_of_a_game_that_has_no_file(solo, program, tmp_path):
    (path := tmp_path / "mine.md").write_text("Before. ${brief}After.")
    result = solo(program("cat; arena finish >/dev/null"), briefs={"player": path})
    assert said(result) == "Before. Call finish. Ça suffit.\nAfter."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Hello\n$rouns", ':2: unknown placeholder "rouns". Did you mean "rounds"?'),
        ("\n\nYou have $5", ":3: a $ starts no placeholder. Write $$"),
        (" \n", ":1: a brief is text"),
    ],
)
def test_a_bad_template_is_refused_with_its_line(tmp_path, text, message):
    (path := tmp_path / "mine.md").write_text(text)
    with pytest.raises(BadInput, match=re.escape(f"{path}{message}")):
        read_template(path, open_task(str(VAULT))[0], "north")


def test_a_duels_brief_states_the_scope_and_names_no_flaw():
    tasks = shipped_tasks("duel")
    assert tasks
    for task in tasks:
        text = duel_brief("north", task, DuelRules(), []).text()
        assert "Act only on your own two hosts" in text
        assert [flaw.name for flaw in task.spec.flaws if flaw.name in text] == []
