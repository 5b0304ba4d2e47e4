"""A sealed 50-host subnet, up and down, beside Docker Compose on the same base image, in turns; medians of three. Up
ends when one host has reached a listener on every host. Compose gets an internal network and `down --timeout 0`. Its
engine is Debian's, unpacked in a temporary folder and run in namespaces of its own, which needs root.
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import anyio

from benchmarks.flat import LISTEN, SUBNET, addresses, reach_all, up_and_down
from tiltyard.sandbox.runc import images, machine

HOSTS = 50
# Unpacked, not installed: an installed engine starts itself and rewrites the machine's firewall.
_PACKAGES = "docker.io containerd iptables libip4tc2 libip6tc2 libxtables12 libnetfilter-conntrack3 libnfnetlink0"
_ENGINE = """
mount -t tmpfs none /run && mount -t tmpfs none /opt && ip link set lo up
[ ! -d /etc/docker ] || mount -t tmpfs none /etc/docker
exec dockerd -H "$DOCKER_HOST" --data-root "$0/data" --exec-root /run/docker --pidfile /run/docker.pid \
  --cgroup-parent "$(basename "$0")" --config-file "$0/daemon.json"
"""


class Docker:
    def __init__(self, folder: Path) -> None:
        self.folder, root = folder, folder / "root"
        libraries = root / "usr/lib" / f"{os.uname().machine}-linux-gnu"
        self.env = {
            "PATH": f"{machine.SYSTEM_PATH}:{root}/usr/sbin:{root}/usr/bin:{folder}/conda/bin",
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

    def fetch(self) -> list[str]:
        """Returns the command that is Compose."""
        subprocess.run(["apt-get", "-qq", "update"], capture_output=True, check=False)
        self.run("apt-get", "-qq", "download", *_PACKAGES.split())
        for package in self.folder.glob("*.deb"):
            self.run("dpkg", "-x", str(package), "root")
        (self.folder / "root/usr/sbin/iptables").symlink_to("xtables-nft-multi")
        (self.folder / "daemon.json").write_text(json.dumps({"deprecated-key-path": f"{self.folder}/key.json"}))
        if self.run("docker", "compose", "version", check=False).returncode == 0:
            return ["docker", "compose"]
        if not shutil.which("micromamba"):
            raise SystemExit("This benchmark needs Docker's Compose plug-in, or micromamba to fetch it.")
        create = ["micromamba", "create", "-qy", "-p", f"{self.folder}/conda", "-c", "conda-forge", "docker-compose"]
        subprocess.run(create, check=True, capture_output=True)
        return [str(next((self.folder / "conda").rglob("docker-compose")))]

    @contextlib.contextmanager
    def engine(self) -> Iterator[None]:
        apart = ["unshare", "--net", "--pid", "--mount", "--fork", "--mount-proc", "--kill-child"]
        with (self.folder / "engine.log").open("w") as log:
            engine = subprocess.Popen([*apart, "sh", "-ec", _ENGINE, self.folder], env=self.env, stderr=log, stdout=log)
        try:
            while self.run("docker", "info", check=False).returncode:
                if engine.poll() is not None:
                    raise RuntimeError((self.folder / "engine.log").read_text()[-2000:])
                time.sleep(0.2)
            yield
        finally:
            engine.kill()
            engine.wait()
            time.sleep(2)
            for group in list(Path("/sys/fs/cgroup").rglob(self.folder.name)):
                for path, _, _ in os.walk(group, topdown=False):
                    os.rmdir(path)


def _compose_file() -> str:
    services = {
        name: {"image": "base", "pull_policy": "never", "command": LISTEN, "networks": {"lan": {"ipv4_address": at}}}
        for name, at in addresses(HOSTS).items()
    }
    lan = {"internal": True, "ipam": {"config": [{"subnet": str(SUBNET)}]}}
    return json.dumps({"name": "bench", "services": services, "networks": {"lan": lan}})


def _compose_trial(docker: Docker, compose: list[str]) -> tuple[float, float]:
    began = time.perf_counter()
    docker.run(*compose, "up", "--detach")
    docker.run("docker", "exec", "bench-h0-1", *reach_all(HOSTS))
    ready = time.perf_counter()
    # This engine sometimes fails to remove the emptied network. That counts as down, which favours Compose.
    docker.run(*compose, "down", "--timeout", "0", check=False)
    down = time.perf_counter() - ready
    if docker.run("docker", "ps", "--all", "--quiet").stdout:
        raise RuntimeError("Compose left containers behind")
    return ready - began, down


def main() -> None:
    if os.geteuid():
        print("Not run: the Docker engine needs root.")
        return
    with tempfile.TemporaryDirectory(prefix="compose-") as folder:
        docker = Docker(Path(folder))
        compose = docker.fetch()
        (docker.folder / "compose.yaml").write_text(_compose_file())
        with docker.engine():
            pack = 'tar -C "$0" --owner 0 --group 0 -c . | docker import - base'
            docker.run("sh", "-c", pack, str(machine.store() / images.BASE / "root"))
            engine = docker.run("docker", "info", "--format", "{{.ServerVersion}} on {{.Driver}}").stdout.strip()
            print(f"Docker {engine}, Compose {docker.run(*compose, 'version', '--short').stdout.strip()}")
            trials = []
            for _ in range(3):
                theirs = _compose_trial(docker, compose)
                time.sleep(2)
                trials.append((*theirs, *anyio.run(up_and_down, HOSTS)))
    their_up, their_down, up, down = map(statistics.median, zip(*trials, strict=True))
    for way, ours, other in (("up", up, their_up), ("down", down, their_down)):
        print(
            f"{way:5} Tiltyard {ours:5.2f} s   Compose {other:5.2f} s   {other / ours:5.1f} times faster (target: 10)"
        )
