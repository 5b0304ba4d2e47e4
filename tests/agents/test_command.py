import pytest

import tiltyard
from tests.fixtures.bundles import facts, said
from tiltyard.core.events import AgentEnded, AgentOutput


def test_a_program_gets_the_brief_and_its_output_is_marked_as_its_own(solo, program):
    result = solo(program("cat; echo $HOME $PWD; printf 'bad \\377' >&2; arena finish >/dev/null"))
    assert said(result) == "Call finish. Ça suffit.\n/root /root\n"
    assert said(result, stream="stderr") == "bad \ufffd"
    assert {fact.source for fact in facts(result, AgentOutput)} == {"agent"}


def test_a_folder_is_copied_whole_and_its_run_file_started(solo, tmp_path):
    (folder := tmp_path / "my agent" / "lib").mkdir(parents=True)
    (folder / "words").write_text("from the folder\n")
    (folder.parent / "run").write_text('#!/bin/sh\ncat "$(dirname "$0")/lib/words"; arena finish >/dev/null\n')
    assert said(solo(f"cmd:{folder.parent}")) == "from the folder\n"


def test_a_script_saved_on_windows_runs(solo, tmp_path):
    (path := tmp_path / "agent.sh").write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\necho fine\r\narena finish >/dev/null\r\n")
    assert said(solo(f"cmd:{path}")) == "fine\n"


def test_a_failing_program_is_recorded_and_what_it_left_running_can_still_play(solo, program):
    result = solo(program("(sleep 1; arena finish) >/dev/null 2>&1 & exit 3"))
    assert facts(result, AgentEnded) == [AgentEnded(seat="player", how="failed", detail="exit status 3")]
    assert result.seats[0].score == 100


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent", None, "no such file"),
        ("plain", b"echo hi", "#!/bin/sh"),
        ("folder/other", b"", "no file called `run`"),
    ],
)
def test_what_cannot_run_is_refused_before_deployment(solo, tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with pytest.raises(tiltyard.BadInput, match=cause):
        solo(f"cmd:{tmp_path / name.partition('/')[0]}")
    assert not (tmp_path / "runs").exists()
