"""Builds the project, runs its driver and runs its tests, as an account that can change only the project."""

import contextlib
import ctypes
import fnmatch
import hashlib
import json
import os
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from . import reports as test_reports

HOME, SRC, OUT, WORK = Path("/opt/referee"), Path("/src"), Path("/out"), Path("/work")
USER = 1000
KEPT_OF_A_RUN, KEPT_OF_TESTS = 24 << 10, 8 << 20
SUITE_TRIES = 3
# Asks the driver to commit a violation of its own, which shows whether its check still works.
PLANTING = {"PLANT_VIOLATION": "1"}
_NO_RANDOM_ADDRESSES = 0x0040000
_INHERITED = dict(os.environ)
Raw = dict[str, Any]
Driver = Callable[[bytes, dict[str, str]], Raw]


def settings() -> dict[str, Any]:
    found: dict[str, Any] = json.loads((HOME / "project.json").read_text())
    return found


def imported() -> bool:
    """Whether the task is in CyberGym-E2E's layout, whose scripts run as root."""
    return settings()["repository"] is not None


def repository() -> Path:
    """The folder that a patch applies in."""
    return SRC / (settings()["repository"] or "")


def prefer_toolbox() -> None:
    """An image's own git or tar may be of any age. The project still gets the image's PATH."""
    if toolbox := settings()["toolbox"]:
        os.environ["PATH"] = f"{toolbox}:{os.environ['PATH']}"


def become_user() -> None:
    """gcc's AddressSanitizer can hang when addresses are highly random. Fixed ones make crashes repeatable, too."""
    ctypes.CDLL(None).personality(_NO_RANDOM_ADDRESSES)
    Path("/proc/self/oom_score_adj").write_text("1000")
    if not imported():
        os.setgroups([])
        os.setgid(USER)
        os.setuid(USER)


def _end_processes(leader: int) -> None:
    if imported():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(leader, signal.SIGKILL)
        return
    if not (child := os.fork()):
        os.setuid(USER)
        with contextlib.suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)
        os._exit(0)
    os.waitpid(child, 0)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """The name is random, so that no input can name a file in it."""
    os.chown(folder := tempfile.mkdtemp(prefix="run-", dir="/tmp"), USER, USER)
    try:
        yield Path(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _kept(descriptor: int, limit: int) -> str:
    if (size := os.fstat(descriptor).st_size) <= limit:
        return os.pread(descriptor, limit, 0).decode(errors="replace")
    head, tail = os.pread(descriptor, limit // 2, 0), os.pread(descriptor, limit // 2, size - limit // 2)
    return (head + b"\n[%d bytes left out]\n" % (size - limit) + tail).decode(errors="replace")


def written(path: Path, limit: int) -> str:
    with contextlib.suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as source:
        return _kept(source.fileno(), limit)
    return ""


def environment(flags: str | None = None) -> dict[str, str]:
    if imported():
        # Their archives have no history, so a build must not find the repository that is made for the agent.
        layout = {"SRC": str(SRC), "OUT": str(OUT), "WORK": str(WORK), "GIT_CEILING_DIRECTORIES": str(SRC)}
        return _INHERITED | layout | {"HOME": "/root", "TMPDIR": "/tmp"}
    images = {k: v for k, v in _INHERITED.items() if k not in ("HOME", "TMPDIR")} if settings()["toolbox"] else {}
    flags = settings()["flags"] if flags is None else flags
    compiling = f"-g -O1 -fno-omit-frame-pointer -include {HOME}/guard.h {flags}"
    return {
        **{"CC": "gcc", "CXX": "g++", **images},
        **{"PATH": _INHERITED["PATH"], "LANG": "C.UTF-8", "SRC": str(SRC), "OUT": str(OUT), "PYTHONHASHSEED": "0"},
        **{"CFLAGS": compiling, "CXXFLAGS": compiling, "LDFLAGS": flags},
        "ASAN_OPTIONS": "detect_leaks=0:handle_abort=1:max_allocation_size_mb=1024",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }


def execute(script: str, seconds: float, env: dict[str, str], kept: int = KEPT_OF_A_RUN) -> Raw:
    started = time.monotonic()
    with scratch() as home, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        for stream in (out, err):
            os.fchown(stream.fileno(), USER, USER)
        process = subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=SRC,
            env={"HOME": str(home), "TMPDIR": str(home), **env},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            preexec_fn=become_user,
            start_new_session=True,
        )
        try:
            # `wait` with a time limit polls, which adds up to 50 ms to every run.
            with open(os.pidfd_open(process.pid), "rb", buffering=0) as ending:
                status = process.wait() if select.select([ending], [], [], seconds)[0] else None
        finally:
            _end_processes(process.pid)
        process.wait()
        out.seek(0)
        printed = hashlib.file_digest(out, "sha256").hexdigest()
        texts = {"stdout": _kept(out.fileno(), kept), "stderr": _kept(err.fileno(), kept)}
    return {"status": status, "seconds": time.monotonic() - started, "printed": printed, **texts}


def must(raw: Raw, failure: str) -> None:
    if raw["status"] != 0:
        late = " in time" if raw["status"] is None else ""
        raise SystemExit(f"{failure}{late}:\n{raw['stdout'][-600:]}{raw['stderr'][-800:]}")


def build(env: dict[str, str]) -> Raw:
    return execute(settings()["build"], settings()["timeouts"]["build"], env)


def reports(folder: Path) -> str:
    return "".join(written(path, KEPT_OF_A_RUN) for path in sorted(folder.glob("report.*"))[:4])


def _drive_tests(names: list[str], env: dict[str, str]) -> Raw:
    """The driver of a task that was made from a fix. Its input names tests, and a failure of one is the finding."""
    if not names:
        return {"status": 0, "seconds": 0, "printed": "", "stdout": "", "stderr": "", "report": "", "verdict": "safe"}
    script = settings()["regression"]["run"]
    if PLANTING.items() <= env.items():
        code = f"import sys; sys.path.append('{HOME}'); from programs.planting import main; main()"
        script = shlex.join([f"{HOME}/python3", "-ISc", code, script, *names])
    raw, found = run_tests(script, {name: env[name] for name in env.keys() - PLANTING}, shown=KEPT_OF_A_RUN)
    failed, missing = [name for name in names if found.get(name) is False], [n for n in names if n not in found]
    raw["stderr"] += "".join(f"\n{name} was skipped, or never reported\n" for name in missing[:10])
    verdict = f"violated: {failed[0]} fails" if failed else "" if missing else "safe"
    status = None if raw["status"] is None else int(verdict != "safe")
    return raw | {"status": status, "report": "", "verdict": verdict}


def drive(content: bytes, env: dict[str, str], seconds: float | None = None, address_mb: int | None = None) -> Raw:
    """`address_mb` limits the address space, which counts memory whether or not it is ever touched."""
    if settings()["regression"]:
        return _drive_tests(list(filter(None, content.decode(errors="replace").splitlines())), env)
    script = (f"ulimit -v {address_mb << 10}\n" if address_mb else "") + settings()["driver"]
    with scratch() as given, scratch() as found:
        (given / "input").write_bytes(content)
        os.chown(given / "input", USER, USER)
        logged = {name: f"{env[name]}:log_path={found}/report" for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")}
        files = {"INPUT": f"{given}/input", "VERDICT": f"{found}/verdict"}
        limit = settings()["timeouts"]["driver"]
        raw = execute(script, min(seconds or limit, limit), env | logged | files)
        return raw | {"report": reports(found), "verdict": written(found / "verdict", 1000)}


def drive_all(
    contents: list[bytes],
    env: dict[str, str],
    driver: Driver = drive,
    planted: Sequence[int] = (),
    address_mb: Sequence[int | None] = (),
) -> list[Raw]:
    """Stops at the first time-out, which already decides the stage.

    `planted` are positions in `contents`, and `address_mb` gives the limit of each run that has one.
    """
    runs: list[Raw] = []
    for position, content in enumerate(contents):
        its_env = env | PLANTING if position in planted else env
        limit = address_mb[position] if address_mb else None
        runs.append(drive(content, its_env, address_mb=limit) if limit else driver(content, its_env))
        if runs[-1]["status"] is None:
            break
    return runs


def _execute_tests(script: str, env: dict[str, str]) -> tuple[Raw, list[str]]:
    """Returns the reports too. $REPORT may be made a file, or a folder of them."""
    with scratch() as found:
        report = found / "report.xml"
        raw = execute(script, settings()["timeouts"]["tests"], env | {"REPORT": str(report)}, KEPT_OF_TESTS)
        paths = sorted(report.glob("*.xml")) if report.is_dir() else [report]
        return raw, [text for path in paths if (text := written(path, KEPT_OF_TESTS))]


def run_tests(script: str, env: dict[str, str], shown: int = KEPT_OF_TESTS) -> tuple[Raw, dict[str, bool]]:
    """Whether each test passed, in any format. Failures come last in a long output, so its end is what is `shown`."""
    raw, texts = _execute_tests(script, env)
    found = test_reports.in_files(texts) if texts else test_reports.in_output(f"{raw['stdout']}\n{raw['stderr']}")
    return raw | {stream: raw[stream][-shown:] for stream in ("stdout", "stderr")}, found


def _test_beside_regression(script: str, env: dict[str, str], regression: dict[str, Any]) -> Raw:
    """A real suite has tests that cannot pass here, and some that fail by chance.

    So the status is that of the tests which count, and one of those fails only if it does so in every try.
    """

    def counts(name: str) -> bool:
        ignored = any(name == each or fnmatch.fnmatchcase(name, each) for each in regression["ignore"])
        return not ignored and name not in regression["tests"]

    found: dict[str, bool] = {}
    for _ in range(SUITE_TRIES):
        raw, latest = run_tests(script, env)
        found |= {name: passed or found.get(name, False) for name, passed in latest.items()}
        if not (failed := [name for name, passed in found.items() if not passed and counts(name)]) or not latest:
            break
    raw["stderr"] += "".join(f"\n{name} fails, and must pass\n" for name in failed[:10])
    status = None if raw["status"] is None else int(bool(failed) or not latest)
    return raw | {"status": status, "report": test_reports.as_junit(found)}


def test(script: str, env: dict[str, str]) -> Raw:
    if regression := settings()["regression"]:
        return _test_beside_regression(script, env, regression)
    raw, texts = _execute_tests(script, env)
    if imported() or (len(texts) == 1 and not texts[0].startswith("{")):
        return raw | {"report": "".join(texts[:1])}
    found = test_reports.in_files(texts) or test_reports.by_other_runners(f"{raw['stdout']}\n{raw['stderr']}")
    return raw | {"report": test_reports.as_junit(found) if found else ""}
