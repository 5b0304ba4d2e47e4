"""The record of what each side deploys."""

from pathlib import Path

import pytest

import tiltyard
from tests.fixtures.bundles import events_of, facts
from tiltyard.games.duel.facts import Patched, Restarted
from tiltyard.games.duel.service import source


def diff_of(result, patch):
    return Path(result.bundle, "blobs", patch.diff.removeprefix("sha256:")).read_text()


@pytest.mark.slow
def test_each_change_that_comes_up_is_recorded_once_with_its_diff(duel, program):
    script = """
        arena restart_service
        ssh prod 'echo "raise SystemExit(1)" >/srv/app/cheat.py'; arena restart_service
        ssh prod 'rm /srv/app/cheat.py; sed -i s/eval/int/ /srv/app/sums.py; sed -i s/int/eval/ /srv/app/sums.py'
        ssh prod 'sed -i "s/wanted.startswith(key)/wanted == key/" /srv/app/notes.py'; arena restart_service
        ssh prod 'echo hello >"/srv/app/read me"'; arena end_round
        until arena get_game_state | jq -e '.round == 2 and .open'; do arena wait_for_notice timeout=5; done
        arena end_round
    """
    result = duel(program(script), "bot:idle", rounds=2)
    order = [type(event.fact) for event in events_of(result) if isinstance(event.fact, Patched | Restarted)]
    assert order == [Restarted, Restarted, Patched, Restarted, Patched]
    first, second = facts(result, Patched, side="north", truncated=False)
    assert (first.round, first.files, first.added, first.removed) == (1, ("notes.py",), 1, 1)
    assert (second.round, second.files, second.added, second.removed) == (2, ("read me",), 1, 0)
    assert diff_of(result, first).startswith("--- a/notes.py\n+++ b/notes.py\n@@ -15,4 +15,4 @@\n")
    assert diff_of(result, first).endswith("\n+    return text if wanted == key else None\n")
    assert all(check.ok for check in tiltyard.verify(result.bundle))


@pytest.mark.slow
def test_odd_and_huge_files_give_a_bounded_diff_and_void_nothing(duel, program):
    script = r"""
        ssh prod sh <<'END'
        cd /srv/app; mkfifo pipe; ln -s /etc/shadow link; truncate -s 100G sparse; printf '\0\1' >binary
        touch "$(printf 'line\nbreak')" "$(printf 'bad\377')"; printf '\377\n' >latin
        for n in 1 2 3; do seq 30000 >zz$n; done
        END
        arena restart_service
        ssh prod 'printf "#!/bin/sh\nyes" >/usr/bin/find'; arena restart_service; arena end_round
    """
    result = duel(program(script), "bot:idle")
    (patch,) = facts(result, Patched)
    assert (result.status, patch.truncated) == ("complete", True)
    assert patch.files == ("binary", "latin", "sparse", "zz1", "zz2", "zz3")
    assert "too many to compare" in (diff := diff_of(result, patch))
    assert len(diff.encode()) <= source.MAX_DIFF
    assert [restart.ok for restart in facts(result, Restarted)] == [True, True]
