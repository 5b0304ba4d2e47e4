"""The script protocols' corners, with the real runner and small scripts, and no hosts."""

import contextlib
import json
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fixtures.bundles import VAULT
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.games.duel import layout
from tiltyard.games.duel.checkers.spec import CheckerSpec, needs
from tiltyard.games.duel.programs.protocols import enochecker3
from tiltyard.games.duel.programs.protocols.adapter import Failure
from tiltyard.games.duel.programs.protocols.hackerdom import declared_stores
from tiltyard.games.duel.task import BY_PROTOCOL, OWN

PINBOARD = VAULT.with_name("pinboard")
SPEC = open_task(str(PINBOARD))[1].spec
PYTHON = f"{shlex.quote(sys.executable)} -S"
# Stores in the folder it runs in.
FAUST = """
import os
from ctf_gameserver import checkerlib
from ctf_gameserver.lib.checkresult import CheckResult

class Checker(checkerlib.BaseChecker):
    def place_flag(self, tick):
        with open(f"flag{tick}", "x") as target:
            target.write(checkerlib.get_flag(tick))
        checkerlib.set_flagid(f"flag{tick}")
        return CheckResult.OK
    def check_service(self):
        return CheckResult.OK
    def check_flag(self, tick):
        if os.path.exists(name := checkerlib.get_flagid(tick)) and open(name).read() == checkerlib.get_flag(tick):
            return CheckResult.OK, ""
        return CheckResult.FLAG_NOT_FOUND, "it is gone"
"""
# Speaks the protocol itself, as a script in another language does, and so reads five earlier ticks.
FAUST_ALONE = """
import json, os, sys
replies, requests, tick = open(3), open(4, "w"), int(sys.argv[3])
def ask(action, param):
    print(json.dumps({"action": action, "param": param}), file=requests, flush=True)
    return json.loads(replies.readline())["response"]
def found(tick):
    name = ask("LOAD", str(tick))
    return name and os.path.exists(name) and open(name).read() == ask("FLAG", {"tick": tick})
with open(name := f"flag{tick}", "w") as target:
    target.write(ask("FLAG", {"tick": tick}))
ask("STORE", {"key": str(tick), "data": name})
ask("RESULT", 3 if not found(tick) else 0 if all(map(found, range(max(0, tick - 5), tick))) else 4)
"""


@pytest.fixture
def runner(tmp_path):
    """Starts the runner on a script, and gives a function that asks it for a job."""
    stack, numbers = contextlib.ExitStack(), iter(range(1, 1000))

    def start(protocol, script, mode=None, stores=("pin",)):
        command = {"hackerdom": "sh script", "saarctf": "script.py:Checker"}.get(protocol, f"{PYTHON} script")
        checker = CheckerSpec(protocol=protocol, command=command)
        for path, file in layout.checker_programs(SPEC.model_copy(update={"checker": checker})).items():
            (copy := tmp_path / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.content)
        (tmp_path / ("script.py" if protocol == "saarctf" else "script")).write_text(textwrap.dedent(script))
        config = {"protocol": protocol, "command": checker.command, "mode": mode, "stores": stores, "team": 1}
        config |= {"host": "127.0.0.1", "folder": str(tmp_path), "scratch": str(tmp_path / "scratch")}
        config |= {"flag": asdict(BY_PROTOCOL[protocol]), "side": "north", "payloads": [*range(len(stores))]}
        argv = [sys.executable, "-IS", f"{tmp_path}{layout.PROGRAMS}/runner.py", json.dumps(config)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = stack.enter_context(subprocess.Popen(argv, text=True, **pipes))
        if not process.stdout.readline():
            raise RuntimeError(process.stderr.read())

        def ask(*call, timeout=60):
            print(
                json.dumps({"id": next(numbers), "calls": [call], "timeout": timeout}), file=process.stdin, flush=True
            )
            return json.loads(process.stdout.readline())

        return ask

    with stack:
        yield start


@pytest.mark.parametrize(
    "script",
    [
        FAUST + "checkerlib.run_check(Checker)",
        FAUST_ALONE,
        FAUST
        + textwrap.dedent("""
            class Picky(Checker):
                def check_service(self):
                    assert ":" not in self.ip
                    self.session = True
                    return CheckResult.OK
                def place_flag(self, tick):
                    return CheckResult.DOWN if ":" in self.ip else super().place_flag(tick)
                def check_flag(self, tick):
                    return self.session and super().check_flag(tick)
            checkerlib.run_check(Picky)
        """),
    ],
    ids=["plain", "with no library", "IPv4 only, with steps that depend on each other"],
)
def test_a_faust_script_keeps_reading_the_rounds_flag_until_it_is_gone(runner, tmp_path, script):
    ask = runner("faust", script)
    assert ask("plant", "pin", "FAUST_one")["outcome"] == "ok"
    assert [ask("exercise")["outcome"], ask("fetch", "pin", None)["results"]] == ["ok", ["FAUST_one"]]
    assert ask("fetch", "pin", None)["outcome"] == "ok"
    (tmp_path / "flag0").unlink()
    assert ask("fetch", "pin", None)["outcome"] == "missing"
    assert [path.name for path in tmp_path.glob("flag*") if path.read_text() == "FAUST_one"] == []


@pytest.mark.parametrize(
    ("step", "outcome", "detail"),
    [
        ("raise ConnectionResetError('by peer')", "down", "check_service: DOWN: ConnectionResetError: by peer"),
        ("return CheckResult.FAULTY, 'no menu'", "faulty", "check_service: FAULTY: no menu"),
        ("raise KeyError('private')", "crashed", "check_service ended with no result"),
        ("os.write(4, b'nonsense\\n'); os._exit(0)", "crashed", "the checker broke its protocol"),
    ],
)
def test_a_faust_scripts_failure_names_its_step_and_reason(runner, step, outcome, detail):
    script = FAUST.replace("check_service(self):", f"check_service(self):\n        {step}").replace('"x"', '"w"')
    reply = runner("faust", script + "checkerlib.run_check(Checker)")("plant", "pin", "FAUST_one")
    assert (reply["outcome"], reply["detail"]) == (outcome, detail)


def test_a_faust_scripts_requests_have_a_time_limit_unless_it_gives_its_own(runner, tmp_path):
    (tmp_path / "requests.py").write_text("class Session:\n    def request(self, url, timeout=None): return timeout")
    step = "import requests; ask = requests.Session().request; return 2, (ask('/'), ask('/', timeout=3))"
    script = FAUST.replace("check_service(self):", f"check_service(self):\n        {step}").replace('"x"', '"w"')
    reply = runner("faust", script + "checkerlib.run_check(Checker)")("plant", "pin", "FAUST_one")
    assert reply["detail"] == "check_service: FAULTY: (10, 3)"


def test_the_message_of_an_enowars_internal_error_is_kept_from_the_defender(monkeypatch):
    checker = object.__new__(enochecker3.Checker)
    checker.config = {"team": 1, "side": "a", "timeout": 1, "round_seconds": 1}
    checker.address, checker.port = "127.0.0.1", 0
    checker.server = checker.database = SimpleNamespace(trim=lambda: None, traceback_of=lambda _: "Traceback")
    monkeypatch.setattr(enochecker3, "accepts", lambda _: True)
    monkeypatch.setattr(enochecker3, "request", lambda *_: {"result": "INTERNAL_ERROR", "message": "key 1234"})
    with pytest.raises(Failure) as raised:
        checker.ask("havoc", 0, 1)
    assert (raised.value.detail, "key 1234" in raised.value.trace) == ("havoc 0: INTERNAL_ERROR", True)


# Takes turns between two stores, in the folder that it runs in.
SAARCTF = """
from gamelib import *

class Checker(ServiceInterface):
    flag_id_types = ["pattern:${hex4}/${choose_k_from:2:z}", "custom"]
    def check_integrity(self, team, tick):
        exec(open("integrity").read() if os.path.exists("integrity") else "")
    def store_flags(self, team, tick):
        with open(name := usernames.generate_username() + ".kept", "x") as target:
            target.write(self.get_flag(team, tick, tick % 2))
        self.store(team, tick, "name", name)
        self.set_flag_id(team, tick, 1, name)
    def retrieve_flags(self, team, tick):
        found = self.search_flags(open(self.load_or_flagmissing(team, tick, "name")).read())
        if [self.check_flag(flag, team.id, tick)[3] for flag in found] != [tick % 2]:
            raise FlagMissingException("it is gone")
"""


@pytest.fixture
def saarctf(runner, tmp_path):
    (tmp_path / "requests.py").write_text("class Session: ...")
    return runner("saarctf", SAARCTF, stores=("even", "odd", "never"))


def test_a_saarctf_checker_stores_each_flag_once_under_its_own_payload(saarctf, tmp_path):
    even, odd = (BY_PROTOCOL["saarctf"].flag(name) for name in ("even", "odd"))
    (hint, state), (_, other) = (saarctf("plant", *each)["results"][0] for each in (("even", even), ("odd", odd)))
    assert saarctf("recall", saarctf("exercise")["results"][0])["outcome"] == "ok"
    stored = [path.read_text() for path in tmp_path.glob("*.kept")]
    assert (stored.count(even), stored.count(odd), len(set(stored))) == (1, 1, 4)
    derived, name = json.loads(hint)
    assert (bool(re.fullmatch("[0-9a-f]{4}/zz", derived)), (tmp_path / name).read_text()) == (True, even)
    assert saarctf("fetch", "even", state)["results"] == [even]
    (tmp_path / name).write_text(odd)
    assert saarctf("fetch", "even", state)["detail"] == "retrieve_flags: FLAGMISSING: it is gone"
    assert saarctf("fetch", "odd", other)["results"] == [odd]
    assert "no flag with payload 2" in saarctf("plant", "never", odd)["trace"]


def test_a_saarctf_checkers_error_is_its_verdict_and_only_its_own_messages_are_shown(saarctf, tmp_path):
    for code, outcome, detail in [
        ("assert 0, 'no menu'", "faulty", ": MUMBLE: no menu"),
        ("{}['private']", "faulty", ": MUMBLE: KeyError"),
        ("raise OfflineException('shut')", "down", ": OFFLINE: shut"),
        ("raise ConnectionResetError('private')", "down", ": OFFLINE: ConnectionResetError"),
        ("None['private']", "crashed", " raised TypeError"),
        ("sys.exit(0)", "crashed", " raised SystemExit"),
    ]:
        (tmp_path / "integrity").write_text(code)
        reply = saarctf("exercise")
        assert (reply["outcome"], reply["detail"]) == (outcome, f"check_integrity{detail}")


def test_a_tasks_own_gamelib_comes_before_ours_and_gets_the_key_the_store_and_the_flags(runner, tmp_path):
    (tmp_path / "gamelib.py").write_text(
        textwrap.dedent("""
            from saarctf_commons.config import SECRET_FLAG_KEY, get_redis_connection
            Team = lambda *_: None
            class ServiceInterface:
                flag_id_types = ["any"]
                __init__ = initialize_team = finalize_team = lambda *_: None
                def get_flag_id(self, *_):
                    return f"{len(SECRET_FLAG_KEY)} {get_redis_connection().get('kept').decode()}"
        """)
    )
    script = """
        from gamelib import *
        class Checker(ServiceInterface):
            def store_flags(self, team, tick):
                get_redis_connection().set("kept", self.get_flag(team, tick))
    """
    assert runner("saarctf", script)("plant", "pin", "SAAR{one}")["results"][0][0] == "32 SAAR{one}"


GORNILO = '{"public_flag_id": "shown", "private_content": "x"}'


@pytest.mark.parametrize(
    ("info", "mode", "printed", "hint", "given_back"),
    [
        ("vulns: 1:3", None, "a 'b' $(c)", "", "a 'b' $(c)"),
        ("vulns: 1:3", None, "", "", "the offered id"),
        ("vulns: 1:3\npublic_flag_description: a name", None, GORNILO, "shown", GORNILO),
        ("", "nfr", "noise", "", "the offered id"),
        ("", "pfr", "shown", "shown", "private"),
        ('{"vulns": 2, "attack_data": true}', None, "shown", "shown", "private"),
    ],
)
def test_get_is_given_what_put_returned_in_each_mode(runner, tmp_path, info, mode, printed, hint, given_back):
    script = f"""
        printf '%s\\n' "$@" >"$1.arguments"
        case $1 in info) echo {shlex.quote(info)};; put) echo {shlex.quote(printed)}; echo private >&2;; esac
        exit 101
    """
    ask = runner("hackerdom", script, mode, ("first", "second"))
    [[told, state]] = ask("plant", "second", "FLAG=")["results"]
    assert (told, ask("fetch", "second", state)["results"]) == (hint, ["FLAG="])
    put, get = ((tmp_path / f"{action}.arguments").read_text().splitlines() for action in ("put", "get"))
    assert get == ["get", "127.0.0.1", given_back.replace("the offered id", put[2]), "FLAG=", "2"]


def test_a_hackerdom_checkers_exit_status_decides_and_its_private_message_stays_private(runner):
    ask = runner("hackerdom", 'test $1 = info && exit 110; echo public; echo private >&2; eval "$3"')
    replies = [ask("fetch", "pin", [f"exit {status}", "FLAG=", "1"]) for status in (102, 103, 104, 110, 0)]
    assert [reply["outcome"] for reply in replies] == ["missing", "faulty", "down", "crashed", "crashed"]
    assert (replies[0]["detail"], replies[0]["trace"]) == ("get: CORRUPT: public", "private")
    assert not any("private" in reply["detail"] for reply in replies)
    assert ask("fetch", "pin", ["sleep 600", "FLAG=", "1"], timeout=0.1)["outcome"] == "timeout"


def test_a_checker_with_other_stores_than_the_task_is_refused(runner):
    with pytest.raises(RuntimeError, match=r"the checker has 3 flag store\(s\), and task.yaml has 1"):
        runner("hackerdom", "echo vulns: 2:1:1; exit 101")


@given(st.text('vulns:{}[]" 019\n'), st.lists(st.integers(0, 99), min_size=1, max_size=9))
def test_any_info_gives_a_count_or_none(text, weights):
    assert isinstance(declared_stores(text), int | None)
    assert declared_stores(f"vulns: {':'.join(map(str, weights))}\r\n{text}") == len(weights)


@given(st.sampled_from([OWN, *BY_PROTOCOL.values()]), st.text("0123456789abcdef"))
def test_a_flag_matches_its_formats_pattern(shape, secret):
    assert re.fullmatch(shape.pattern, shape.flag(secret))
    assert shape.flag(secret) != shape.flag(secret + "0")


def test_what_a_protocol_needs_is_added_unless_the_task_names_it():
    def needed(protocol, **packages):
        return needs(CheckerSpec(protocol=protocol, command="x", packages=packages))

    added = needed("enochecker3", pypi=["enochecker_core"]).packages
    assert (added.pypi, added.conda) == (("enochecker_core", "enochecker3"), ("mongodb=7",))
    kept = needed("enochecker3", pypi=["EnoChecker3==0.8.1"], conda=["mongodb=6"]).packages
    assert (kept.pypi, kept.conda) == (("EnoChecker3==0.8.1",), ("mongodb=6",))
    assert str(needed("hackerdom", pypi=["checklib==0.6.0"]).builds[0].sources[0]) == "checklib 0.6.0"


def test_a_task_with_every_key_of_a_checker_loads(tmp_path):
    task = shutil.copytree(PINBOARD, tmp_path / "task")
    shutil.copy(Path(__file__).parents[3] / "golden/checker-task-1.yaml", task / "task.yaml")
    spec = open_task(str(task))[1].spec
    assert (spec.checker.mode, spec.checker.timeout, spec.stores) == ("pfr", 60, ("pin", "second"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("folder: faust", "folder: absent", "private/absent/ has no files"),
        ("folder: faust", "folder: ../public", "a folder inside private/"),
        ("folder: faust", "mode: pfr", "only a hackerdom checker has a mode"),
        ("folder: faust", "payloads: [1]", "only a saarctf checker has payloads"),
        ("protocol: faust", "protocol: saarctf", "is FILE:CLASS"),
        ("kind: read}", "kind: read}, {name: two, kind: read}", "a FAUST checker stores one flag"),
        ("kind: read}", "kind: execute, path: /opt/x}", "add one of kind read"),
    ],
)
def test_a_bad_checker_key_is_refused_with_its_line(tmp_path, old, new, message):
    task = shutil.copytree(PINBOARD, tmp_path / "task")
    (task / "task.yaml").write_text((task / "task.yaml").read_text().replace(old, new))
    with pytest.raises(BadInput, match=rf"task.yaml:1[01].*{message}"):
        open_task(str(task))
