"""A real Docker engine for tests and benchmarks, in namespaces of its own, with no uplink. It needs root.

It is Debian's, unpacked and not installed: an installed engine starts itself and rewrites the machine's firewall.
"""

import contextlib
import fcntl
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tiltyard.sandbox import downloads, system

_ENGINE_PACKAGES = ("docker.io", "containerd")
_FIREWALL = "iptables libip4tc2 libip6tc2 libxtables12 libnetfilter-conntrack3 libnfnetlink0"
_ENGINE = """
mount -t tmpfs none /run && mount -t tmpfs none /opt && ip link set lo up
[ ! -d /etc/docker ] || mount -t tmpfs none /etc/docker
exec dockerd -H "$DOCKER_HOST" --data-root "$0/data" --exec-root /run/docker --pidfile /run/docker.pid \
  --cgroup-parent "$1" --config-file "$0/daemon.json"
"""


class Docker:
    def __init__(self, folder: Path) -> None:
        self.folder, root = folder, folder / "root"
        self.programs = root / "usr/bin"
        libraries = root / "usr/lib" / f"{os.uname().machine}-linux-gnu"
        self.env = {
            "PATH": f"{root}/usr/sbin:{self.programs}:{system.PATH}:{folder}/conda/bin",
            "HOME": str(folder),
            "LD_LIBRARY_PATH": str(libraries),
            "XTABLES_LIBDIR": str(libraries / "xtables"),
            "DOCKER_HOST": f"unix://{folder}/socket",
        }

    def run(self, *argv: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(argv, env=self.env, cwd=self.folder, capture_output=True, text=True, check=False)
        if check and done.returncode:
            raise RuntimeError(f"{argv[:3]} failed: {done.stderr[-1000:]}")
        return done

    def fetch(self, *, recent: bool = False) -> None:
        """A `recent` engine is Debian 13's, with Compose. Inspect refuses Debian 12's."""
        if (settings := self.folder / "daemon.json").exists():
            return
        subprocess.run(["apt-get", "-qq", "update"], capture_output=True, check=False)
        self.run("apt-get", "-qq", "download", *_FIREWALL.split(), *([] if recent else _ENGINE_PACKAGES))
        if recent:
            self._download_recent()
        for package in self.folder.glob("*.deb"):
            self.run("dpkg", "-x", str(package), "root")
            package.unlink()
        self.run("ln", "-sf", "xtables-nft-multi", "root/usr/sbin/iptables")
        settings.write_text(json.dumps({} if recent else {"deprecated-key-path": f"{self.folder}/key.json"}))

    def _download_recent(self) -> None:
        """With package lists of its own, so that the machine's apt learns nothing of another release."""
        with downloads.debian_keys() as keys:
            mirror = downloads.debian_mirror() or "http://deb.debian.org/debian"
            (keys / "lists/partial").mkdir(parents=True)
            source = f"deb [signed-by={keys}/debian-archive-trixie-automatic.asc] {mirror} trixie main\n"
            (keys / "sources.list").write_text(source)
            places = {"Etc::sourcelist": keys / "sources.list", "Etc::sourceparts": "-"}
            places |= {"State::lists": keys / "lists", "Cache": keys}
            apt = ["apt-get", "-qq", *(f"-oDir::{name}={place}" for name, place in places.items())]
            self.run(*apt, "update")
            self.run(*apt, "download", *_ENGINE_PACKAGES, "docker-cli", "docker-compose")
        (self.folder / ".docker").mkdir(exist_ok=True)
        self.run("ln", "-sfT", f"{self.folder}/root/usr/libexec/docker/cli-plugins", ".docker/cli-plugins")

    def answers(self) -> bool:
        return self.run("docker", "version", check=False).returncode == 0

    @contextlib.contextmanager
    def engine(self) -> Iterator[None]:
        group = f"test-engine-{os.urandom(8).hex()}"
        apart = ["setpriv", "--pdeathsig=KILL", "unshare", "--net", "--pid", "--mount", "--mount-proc", "--kill-child"]
        argv = [*apart, "sh", "-ec", _ENGINE, str(self.folder), group]
        with (self.folder / "engine.log").open("w") as log:
            engine = subprocess.Popen(argv, env=self.env, stderr=log, stdout=log)
        try:
            while not self.answers():
                if engine.poll() is not None:
                    raise RuntimeError((self.folder / "engine.log").read_text()[-2000:])
                time.sleep(0.2)
            yield
        finally:
            engine.kill()
            engine.wait()
            time.sleep(2)
            for top in list(Path("/sys/fs/cgroup").rglob(group)):
                for path, _, _ in os.walk(top, topdown=False):
                    os.rmdir(path)


@contextlib.contextmanager
def shared(folder: Path) -> Iterator[Docker]:
    """One engine for all who ask. A process of its own ends it when the last of them lets go, or dies."""
    docker = Docker(folder)
    with (folder / "users.lock").open("w") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        with (folder / "start.lock").open("w") as starting:
            fcntl.flock(starting, fcntl.LOCK_EX)
            docker.fetch()
            if not docker.answers():
                argv, top = [sys.executable, "-m", __name__, str(folder)], Path(__file__).parents[1]
                pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
                holder = subprocess.Popen(argv, cwd=top, start_new_session=True, text=True, **pipes)
                assert holder.stdout
                if (said := holder.stdout.readline()) != "ready\n":
                    raise RuntimeError(said + holder.stdout.read())
        yield docker


def _hold(folder: Path) -> None:
    with (folder / "users.lock").open("w") as users, Docker(folder).engine():
        print("ready", flush=True)
        fcntl.flock(users, fcntl.LOCK_EX)


if __name__ == "__main__":
    _hold(Path(sys.argv[1]))
