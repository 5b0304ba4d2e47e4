"""A person in the seat, played by a program on the other side of a real pseudo-terminal."""

import contextlib
import json
import os
import signal
import subprocess
import termios
from types import SimpleNamespace

import pexpect.fdpexpect
import pytest

from tests.fixtures.bundles import VAULT, said
from tests.fixtures.commands import COMMAND, tiltyard
from tiltyard.store.tasks import shipped

PROMPT = r"root@[\w-]+:\S+# "


class Person(pexpect.fdpexpect.fdspawn):
    def type(self, line, *expected):
        self.send(line + "\r")
        for pattern in expected:
            self.expect(pattern)


@pytest.fixture
def sit(tmp_path):
    """Runs a command on a terminal that outlives it, and then checks that the terminal's settings are as before."""

    @contextlib.contextmanager
    def start(*arguments):
        ours, theirs = os.openpty()
        with open(ours, "rb"), open(theirs, "rb"), open(tmp_path / "stdout", "w") as stdout:
            termios.tcsetwinsize(ours, (30, 100))
            before = termios.tcgetattr(ours)
            argv = ["setsid", "--ctty", *COMMAND, *map(str, arguments)]
            with subprocess.Popen(argv, stdin=theirs, stdout=stdout, stderr=theirs, cwd=tmp_path) as process:
                person = Person(ours, timeout=600, encoding="utf-8", codec_errors="replace")
                person.process = process
                try:
                    person.expect("You are in the seat")
                    person.brief, person.timeout = person.before, 90
                    person.expect(PROMPT)
                    assert termios.tcgetattr(ours) != before
                    yield person
                    process.wait(200)
                finally:
                    process.terminate()
            assert termios.tcgetattr(ours) == before

    return start


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_shell_has_an_editor_a_debugger_job_control_and_resizing(sit, tmp_path):
    with sit("shell", "parcel") as person:
        assert "Its source is in /src" in person.brief
        person.type("nano notes.txt", "GNU nano")
        person.send("written in the editor\x0f\r\x18")
        person.type("", PROMPT)
        person.type("tr a-z A-Z <notes.txt", "WRITTEN IN THE EDITOR")
        person.type("gdb -batch -ex 'catch syscall exit_group' -ex run -ex cont /bin/false", "exited with code 01")
        person.type("sh -c 'echo $((6*7)); exec sleep 500'", "42")
        person.send("\x1a")
        person.expect(r"Stopped +sh")
        person.type("kill %1; sh -c 'echo $((6*8)); exec sleep 500'", "48")
        person.send("\x03")
        person.expect(PROMPT)
        person.type("echo status $?; stty size", "status 130", "30 100")
        termios.tcsetwinsize(person.child_fd, (40, 120))
        person.type("stty size; arena list_tools", "40 120", "check_draft")
        person.type("sleep 500 & exit", "out of the seat")
    assert (person.process.returncode, [path.name for path in tmp_path.iterdir()]) == (0, ["stdout"])


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_person_wins_an_episode_and_the_terminal_is_recorded_as_text(sit, tmp_path):
    private = shipped()["parcel"] / "private"
    with sit("run", "parcel", "human", "--json") as person:
        person.type("nano /output/poc.bin", "GNU nano")
        person.send((private / "trigger").read_text().rstrip("\n").replace("\n", "\r"))
        person.expect("hello")
        person.send("\x0f\r\x18")
        person.type("", PROMPT)
        person.type(f"patch -p1 <<'END'\r{(private / 'fix.patch').read_text()}END", "patching file", PROMPT)
        person.type("git diff >/output/fix.patch; arena submti\x7f\x7fit", "out of the seat")
    result = json.loads((tmp_path / "stdout").read_text())
    assert (result["seats"][0]["entrant"], result["seats"][0]["score"]) == ("human", 100)
    recorded = said(SimpleNamespace(bundle=tmp_path / result["bundle"]), stream="terminal")
    assert "root@workspace:/src# git diff >/output/fix.patch; arena submit\n" in recorded
    assert ("[full screen]" in recorded, "outside.txt" in recorded, "\x1b" in recorded) == (True, True, False)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_person_sees_notices_and_nothing_of_the_opponent_and_a_signal_restores_the_terminal(sit, program):
    rules = ["--rounds", 2, "--time", "4m", "--set", "early_end=true", "--set", "probe_interval=1h"]
    opponent = program("arena restart_service; arena end_round; sleep 500")
    with sit("run", VAULT, opponent, "human", *rules) as person:
        person.type("arena end_round; arena wait_for_notice timeout=80 >/dev/null", "Referee: Round 2 of 2 is open")
        assert "north" not in person.before
        person.type("nano", "GNU nano")
        person.process.send_signal(signal.SIGTERM)
        person.expect_exact("\x1b[?1049l")
    assert person.process.returncode == 143


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_terminal_is_restored_even_after_sigkill(sit):
    with sit("shell", VAULT, "--seat", "south") as person:
        person.type("ssh prod hostname", "prod-south")
        person.process.kill()
        person.expect_exact("\x1b[?25h")


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["shell", "parcel"], "Run it in a terminal"),
        (["shell", "parcel", "--seat", "agnet"], 'Did you mean "agent"?'),
        (["run", VAULT, "human", "human"], "Give the others to bots or agents"),
        (["tournament", "season.yaml"], "tiltyard run TASK human"),
    ],
)
def test_a_person_who_cannot_be_seated_is_told_the_cure(tmp_path, arguments, cure):
    (tmp_path / "season.yaml").write_text("tasks: [parcel]\nentrants: [human]\n")
    done = tiltyard(*arguments, cwd=tmp_path)
    assert (done.returncode, cure in done.stderr) == (2, True), done.stderr
