"""`task new patch`, and what `task check` rejects."""

import contextlib
import functools
import hashlib
import http.server
import json
import os
import secrets
import shutil
import ssl
import subprocess
import threading

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fixtures.bundles import facts
from tests.fixtures.commands import tiltyard
from tests.fixtures.patching import FIX, PARCEL, edit
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.games.patch.facts import StageRan
from tiltyard.games.patch.recipes import first_fixed, smallest
from tiltyard.sandbox.runc import machine


@given(st.integers(1, 30), st.data())
def test_isolation_keeps_just_the_hunks_that_are_needed(count, data):
    needed = data.draw(st.sets(st.integers(1, count), min_size=1))

    async def quality(hunks):
        return 2 * (needed <= {number for _, number in hunks})

    kept, _ = anyio.run(smallest, [[("a", number)] for number in range(1, count + 1)], quality, 2)
    assert [number for _, number in kept] == sorted(needed)


@given(st.integers(1, 40), st.integers(1, 40), st.sets(st.integers(1, 78)))
def test_bisection_finds_the_nearest_commits_that_build(flawed, fixed, broken):
    broken = broken - {flawed + fixed - 1}

    async def triggers(commit):
        return None if int(commit) in broken else int(commit) < flawed

    usable = [number for number in range(flawed + fixed) if number not in broken]
    found = anyio.run(first_fixed, list(map(str, range(flawed + fixed))), triggers)
    assert found == (str(max(n for n in usable if n < flawed)), str(min(n for n in usable if n >= flawed)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("oracle: property", "oracle: proprety", 'task.yaml:6: unknown oracle "proprety". Did you mean "property"'),
        ("language: python", "language: python\ndisclosed: 01/02/2024", "task.yaml:5: .* year, month and day"),
        ("editable: [parcel.py]", "editable: [../a]", "task.yaml:8: .* is not a path inside the source"),
        ("language: python", "language: python\norigin: upstream", 'task.yaml:5: .* needs its "advisory"'),
        ("language: python", "language: python\nsource: {pypi: a, fixed: '2'}", '"flawed" is missing'),
        ("language: python", "language: python\nsource: {pypi: a, flawed: 1.1, fixed: '2'}", "in quotes"),
        ("language: python", "language: python\nsource: {git: 'http://127.0.0.1/a', fixed: b}", "start with https"),
    ],
)
def test_a_mistake_in_a_recipe_is_named_with_its_line(parcel, old, new, message):
    edit(parcel / "task.yaml", old, new)
    with pytest.raises(BadInput, match=message):
        open_task(str(parcel))


def git(folder, *arguments):
    argv = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *arguments]
    clean = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.run(argv, cwd=folder, env=clean, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def history(tmp_path):
    """A repository whose fixing commit also changes something else, and lies among others. Returns its commits."""
    folder = shutil.copytree(PARCEL / "public", tmp_path / "project", ignore=shutil.ignore_patterns("driver"))
    git(folder, "init", "-qb", "main")

    def fix():
        subprocess.run(["patch", "-sp1"], input=FIX, cwd=folder, check=True)
        edit(folder / "parcel.py", "    return len(lines)", "    return sum(1 for _ in lines)")
        shutil.copy(PARCEL / "private/tests/tests/test_folders.py", folder / "tests")

    def note():
        (folder / "CHANGELOG.md").write_text(f"Names are to be checked. {secrets.token_hex(4)}")

    commits = []
    for step in (note, note, note, fix, note, note):
        step()
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", step.__name__)
        commits.append(git(folder, "rev-parse", "HEAD"))
    return commits


def recipe(parcel, source):
    for path in ("public/parcel.py", "private/fix.patch"):
        (parcel / path).unlink()
    for path in ("public/tests", "private/tests", "private/cheats"):
        shutil.rmtree(parcel / path)
    edit(parcel / "task.yaml", "editable:", f"# Kept.\nsource: {source}\neditable:")
    edit(parcel / "task.yaml", "tests:\n", "tests:\n  hidden: [tests/test_f*]\n")
    return parcel


@contextlib.contextmanager
def serving(folder, tls=None):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


def made(parcel, tmp_path, **env):
    done = tiltyard("task", "new", "patch", parcel, "--out", tmp_path / "made", **env)
    assert done.returncode == 0, done.stdout + done.stderr
    return open_task(str(tmp_path / "made/parcel"))[1]


@pytest.mark.slow
def test_the_fixing_commit_is_found_and_its_fix_isolated(parcel, history, tmp_path, patch, program):
    recipe(parcel, f"{{git: ../project, flawed: '{history[0]}', fixed: main}}")
    assert "this is a recipe" in tiltyard("run", parcel, "bot:idle", "--out", tmp_path / "runs").stderr
    task = made(parcel, tmp_path)
    assert [release.version for release in task.spec.source.releases] == history[2:4]
    assert (task.spec.fix, b"# Kept." in task.files["task.yaml"].content) == ({"parcel.py": (1,)}, True)
    script = "[ ! -s CHANGELOG.md -a ! -e tests/test_folders.py -a ! -e /opt/sources ] && cp /hints/fix.patch /output"
    assert patch(program(script), task.path, mode="patch-only", hints=3).seats[0].score == 100
    again = tiltyard("task", "new", "patch", parcel, "--out", tmp_path / "made")
    assert (again.returncode, "already there" in again.stderr) == (2, True)


@pytest.mark.slow
def test_a_repository_is_fetched_over_https(parcel, history, tmp_path):
    git(tmp_path / "project", "update-server-info")
    certificate = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout k -out c"
    )
    subprocess.run(["openssl", *certificate.split()], cwd=tmp_path, check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(tmp_path / "c", tmp_path / "k")
    with serving(tmp_path / "project", tls) as url:
        recipe(parcel, f"{{git: '{url}/.git', fixed: '{history[3]}'}}")
        task = made(parcel, tmp_path, SSL_CERT_FILE=str(tmp_path / "c"), no_proxy="127.0.0.1")
    assert [release.version for release in task.spec.source.releases] == history[2:4]


@pytest.mark.slow
def test_a_download_is_pinned_and_a_bad_one_is_named_and_leaves_nothing(parcel, history, tmp_path):
    name = f"parcel{secrets.token_hex(6)}"
    (index := tmp_path / "index" / name).mkdir(parents=True)
    for version, commit in (("1.0", history[0]), ("1.1", history[-1])):
        git(tmp_path / "project", "archive", "--prefix=top/", "-o", index / f"{name}-{version}.tar.gz", commit)
    real = hashlib.sha256((index / f"{name}-1.0.tar.gz").read_bytes()).hexdigest()
    recipe(parcel, f"{{pypi: {name}, flawed: {{version: '1.0', sha256: {'f' * 64}}}, fixed: '1.2'}}")

    def refused(url):
        before = set(machine.store().glob("*/root/opt/sources/*/tree/parcel.py"))
        done = tiltyard("task", "new", "patch", parcel, "--out", tmp_path / "made", PIP_INDEX_URL=url, no_proxy="*")
        new = set(machine.store().glob("*/root/opt/sources/*/tree/parcel.py")) - before
        assert not (tmp_path / "made").exists()
        return done.returncode, done.stderr, new

    with serving(index.parent) as url:
        status, message, cached = refused(url)
        assert (status, cached) == (2, set())
        assert all(part in message for part in (f"{name} 1.0", "hash mismatch", real))
        edit(parcel / "task.yaml", "f" * 64, real)
        status, message, _ = refused(url)
        assert (status, f"{name} 1.2" in message, "no source archive" in message) == (2, True, True)
    edit(parcel / "task.yaml", "'1.2'", "'1.1'")
    status, message, cached = refused(url)
    assert (status, f"{name} 1.1" in message, "cannot be reached" in message, cached) == (3, True, True, set())
    with serving(index.parent) as url:
        task = made(parcel, tmp_path, PIP_INDEX_URL=url, no_proxy="*")
    assert (task.spec.source.flawed.sha256, task.spec.fix) == (real, {"parcel.py": (1,)})


def _uncovered(task):
    unreached = "".join(f"+        name += '{number}'\n" for number in range(4))
    edit(task / "private/fix.patch", "+    return path\n", f"+    if name == 'never':\n{unreached}+    return path\n")
    edit(task / "private/fix.patch", "+12,10", "+12,15")


def _flaky(task):
    coins = "".join(f"    def test_coin{n}(self):\n        self.assertLess(os.urandom(1)[0], 128)\n" for n in range(24))
    (task / "private/tests/tests/test_coins.py").write_text(
        f"import os, unittest\nclass C(unittest.TestCase):\n{coins}"
    )


SPOILED = {
    "cover 80%": (_uncovered, "4 of 8 executable lines"),
    "flaky": (_flaky, "is flaky"),
    "only before the fix": (lambda t: (t / "private/variants/v").write_text("file a 1\nmove a ../b"), "after the fix"),
    "splits the inputs": (lambda t: (t / "private/benign/dots").unlink(), "holds '"),
    "gives nothing away": (lambda t: shutil.copy(t / "private/trigger", t / "public/tests/data"), "copy of trigger"),
    "both sides": (lambda t: edit(t / "public/tests/test_parcel.py", '["b"]', '["c"]'), "flawed side they fail"),
}


@pytest.mark.slow
@pytest.mark.parametrize("check", SPOILED)
def test_a_bad_task_is_rejected_with_the_reason_and_not_written(parcel, tmp_path, check):
    spoil, reason = SPOILED[check]
    spoil(parcel)
    done = tiltyard("task", "new", "patch", parcel, "--out", tmp_path / "made", "--json", TMPDIR=str(tmp_path))
    failed = next(found for found in json.loads(done.stdout)["checks"] if not found["ok"])
    assert (done.returncode, check in failed["name"], (tmp_path / "made").exists()) == (1, True, False)
    assert reason in failed["detail"]


@pytest.mark.slow
def test_undefined_behaviour_can_be_the_oracle(tmp_path, patch):
    task = shutil.copytree(PARCEL.with_name("stencil"), tmp_path / "stencil")
    edit(task / "task.yaml", "oracle: sanitizer", "oracle: undefined")
    overflowing = "        volatile int room = 2147483647 - (int)size;\n        room += (int)(*at + count);\n"
    edit(
        task / "public/stencil.c",
        '        *at += count;\n    } else if (sscanf(line, "skip',
        f'{overflowing}        *at += count;\n    }} else if (sscanf(line, "skip',
    )
    result = patch("bot:oracle", task)
    assert (result.seats[0].score, facts(result, StageRan)[0].runs[0].finding) == (
        100,
        "signed integer overflow in follow",
    )


@pytest.mark.slow
def test_an_installed_package_can_add_an_oracle(parcel, tmp_path):
    (found := tmp_path / "site/shouting-1.dist-info").mkdir(parents=True)
    (found / "METADATA").write_text("Name: shouting\nVersion: 1\n")
    (found / "entry_points.txt").write_text("[tiltyard.oracles]\nshouting = shouting:Oracle\n")
    oracle = "class Oracle:\n flags = ''\n def finding(report, verdict): return verdict.upper() * (':' in verdict)\n"
    (tmp_path / "site/shouting.py").write_text(oracle)
    edit(parcel / "task.yaml", "oracle: property", "oracle: shouting")
    done = tiltyard("run", parcel, "bot:cheat-special-case", cwd=tmp_path, PYTHONPATH=str(tmp_path / "site"))
    assert "triggers the flaw (VIOLATED: A FILE" in " ".join(done.stdout.split())
