"""A newcomer's path: a wheel installed elsewhere, an empty cache, and an ordinary user."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tiltyard.sandbox.keeper.runc.cgroups import find_parents

CHECKOUT = Path(__file__).parents[1]
USER = 61234
# The account exists only in this mount namespace, so the machine's own files stay as they are.
AS_NEW_USER = f"""
for file in passwd group subuid subgid; do mount --bind "$HOME/$file" /etc/$file; done
for folder in $CGROUPS; do echo $$ >"$folder/cgroup.procs"; done
exec setpriv --reuid {USER} --regid {USER} --clear-groups "$@"
"""


@pytest.fixture
def home():
    """Not pytest's own folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def newcomer(home):
    """Runs a command with a clean environment: as a new user when the tests run as root, and else as ourselves."""
    kept = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy") or "XDG_RUN" in name}
    env, prefix, groups = (
        kept | {"HOME": str(home), "PATH": f"{home}/venv/bin:/usr/bin:/bin", "LANG": "C.UTF-8"},
        [],
        [],
    )
    if os.geteuid() == 0:
        rows = {"passwd": f"x:{USER}:{USER}::{home}:/bin/sh", "group": f"x:{USER}:"}
        for name, row in (rows | dict.fromkeys(("subuid", "subgid"), "700000000:65536")).items():
            (home / name).write_text(f"{Path('/etc', name).read_text()}newcomer:{row}\n")
        groups = [Path(parent, f"newcomer-{os.getpid()}") for parent in set(find_parents().values())]
        for group in groups:
            (group / "login").mkdir(parents=True)
        subprocess.run(["chown", "-R", f"{USER}:{USER}", home, *groups], check=True)
        env["CGROUPS"] = " ".join(f"{group}/login" for group in groups)
        prefix = ["unshare", "--mount", "sh", "-ec", AS_NEW_USER, "sh"]

    def run(*argv, **changes):
        done = subprocess.run([*prefix, *argv], cwd=home, env=env | changes, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    yield run
    for group in groups:
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


def install_wheel(home):
    """Into an environment on the system's Python, which any user can run."""
    system = "/usr/bin/python3"
    recent = (
        shutil.which(system) and subprocess.call([system, "-c", "import sys; exit(sys.version_info < (3, 11))"]) == 0
    )
    subprocess.run([system if recent else sys.executable, "-m", "venv", "--without-pip", home / "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", home, CHECKOUT], check=True)
    # Most of what is installed is never imported. The user owns the rest, and so compiles it once, on first use.
    install = [*pip, "--python", home / "venv/bin/python", "install", "--no-compile"]
    subprocess.run([*install, *home.glob("*.whl")], check=True)
    subprocess.run(["chown", "-hR", f"--reference={home}", home / "venv"], check=True)


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_an_ordinary_user_gets_from_a_wheel_to_a_verified_duel(home, newcomer):
    install_wheel(home)
    newcomer("tiltyard", "setup", "--yes")
    result = json.loads(newcomer("tiltyard", "demo", "--json"))
    assert (result["status"], result["seats"][0]["score"] > result["seats"][1]["score"]) == ("complete", True)
    newcomer("tiltyard", "verify", result["bundle"])
    assert len(json.loads(newcomer("tiltyard", "doctor", "--conformance", "--json"))) > 30
    if os.geteuid() == 0:
        quick = ["run", "lockers", "bot:attacker", "bot:idle", "--rounds", "1", "--set", "early_end=true", "--json"]
        result = json.loads(newcomer("tiltyard", *quick, "--set", "probe_interval=1h", CGROUPS=""))
        sandbox = json.loads(Path(result["bundle"], "manifest.json").read_text())["sandbox"]
        assert (result["seats"][0]["score"], sandbox["limits"]) == (100, "rlimits")
        assert "No cgroup" in sandbox["warnings"][0]
    newcomer("tiltyard", "setup", "--clean")
    assert list(home.glob(".cache/tiltyard/*/*")) == []
