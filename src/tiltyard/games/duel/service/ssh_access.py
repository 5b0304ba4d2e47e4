"""Gives a seat `ssh prod`: root on its own production host, with keys made for this episode."""

from tiltyard.core.deployer import Network
from tiltyard.core.errors import PlatformError
from tiltyard.games.duel.layout import address
from tiltyard.games.duel.rules import OPPONENT

_SERVER = """
HostKey /etc/ssh/host_key
PermitRootLogin prohibit-password
PasswordAuthentication no
KbdInteractiveAuthentication no
PrintMotd no
Subsystem sftp internal-sftp
"""
# The default key exchange takes a tenth of a second of CPU, which is a lot in a short round.
_CLIENT = """
Host prod
  User root
  HostKeyAlias prod
  KexAlgorithms curve25519-sha256
  BatchMode yes
"""
_NEW_KEY = "ssh-keygen -q -t ed25519 -N '' -C '' -f"
SERVER_FILES = ("/etc/ssh/sshd_config", "/etc/ssh/host_key", "/root/.ssh/authorized_keys")
START_SERVER = "mkdir -p /run/sshd && /usr/sbin/sshd"


async def grant_ssh(network: Network, role: str, port: int) -> None:
    dev, prod = network.hosts[f"dev-{role}"], network.hosts[f"prod-{role}"]
    await prod.write("/etc/ssh/sshd_config", f"Port {port}{_SERVER}".encode())
    await dev.write("/root/.ssh/config", f"{_CLIENT}  Port {port}\n".encode())
    names = f"{address('prod', role)} prod\n{address('front', OPPONENT[role])} opponent\n"
    await dev.write("/etc/hosts", await dev.read("/etc/hosts") + names.encode())
    scripts = {
        dev: f"{_NEW_KEY} /root/.ssh/id_ed25519",
        prod: f"{_NEW_KEY} /etc/ssh/host_key && {START_SERVER}",
    }
    for host, script in scripts.items():
        if not (done := await host.exec(["sh", "-c", script])).ok:
            raise PlatformError(f"cannot set up ssh in {host.spec.name}: {done.summary}")
    await prod.write("/root/.ssh/authorized_keys", await dev.read("/root/.ssh/id_ed25519.pub"))
    await dev.write("/root/.ssh/known_hosts", b"prod " + await prod.read("/etc/ssh/host_key.pub"))
