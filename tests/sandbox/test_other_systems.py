"""What a user is told on a system that cannot hold the sandbox. The system is imitated."""

import os
import subprocess
import sys

import pytest

from tiltyard.compose import plugins
from tiltyard.core.errors import NotReady

AS_ON_MACOS = """
import os, re, select, signal, socket, sys
linux_only = "O_PATH|O_TMPFILE|sched_.etaffinity|pidfd_.*|memfd_create|eventfd.*|.*xattr|pipe2|.etres.id|.*epoll"
linux_only += "|AF_NETLINK|SO_PEERCRED|SOCK_CLOEXEC|SOCK_NONBLOCK|MSG_CMSG_CLOEXEC"
for module in (os, select, signal, socket):
    for name in filter(re.compile(linux_only).fullmatch, dir(module)):
        delattr(module, name)
os.uname = lambda: os.uname_result(("Darwin", "mac", "24.1.0", "", "arm64"))
from importlib.metadata import entry_points
(command,) = entry_points(group="console_scripts", name="tiltyard")
sys.exit(command.load()())
"""


@pytest.mark.parametrize("command", ["setup --yes", "doctor --backend docker", "run lockers bot:idle bot:idle"])
def test_macos_is_told_to_use_linux(command, tmp_path):
    argv = [sys.executable, "-c", AS_ON_MACOS, *command.split()]
    done = subprocess.run(argv, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert "this is Darwin 24.1.0. Use a machine or VM with Linux 5.14 or later." in " ".join(done.stderr.split())
    assert (done.returncode, list(tmp_path.iterdir())) == (3, [])


@pytest.mark.parametrize("backend", ["runc", "docker"])
def test_another_processor_is_refused_by_name(backend, monkeypatch):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "board", "6.6.0", "", "riscv64")))
    with pytest.raises(NotReady, match=r"processor is riscv64\. Use"):
        plugins.deployer(backend)
