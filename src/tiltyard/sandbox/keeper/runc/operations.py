"""The requests that only the runc keeper serves."""

import os

from ..server import KeeperReply, KeeperRequest, Operations
from . import layers
from .cgroups import Cgroups
from .host import RuncHost


class RuncOperations(Operations[RuncHost]):
    def __init__(self, cgroups: Cgroups) -> None:
        super().__init__(lambda request: RuncHost(request, cgroups))
        self._cgroups = cgroups

    def capabilities(self, _: KeeperRequest) -> KeeperReply:
        try:
            os.setxattr("/run", "user.tiltyard", b"1")
            attributes = True
        except OSError:
            attributes = False
        cgroups = self._cgroups
        return KeeperReply({"cgroup": cgroups.version, "controllers": cgroups.controllers, "tmpfs_xattr": attributes})

    def unpack(self, request: KeeperRequest) -> KeeperReply:
        with open(f"{layers.STORE}/{request['archive']}", "rb") as archive:
            return KeeperReply(layers.unpack(archive.fileno(), request["draft"]))

    def capture(self, request: KeeperRequest) -> KeeperReply:
        host = self._hosts[request["host"]]
        host.stop()
        return KeeperReply(layers.capture(host.upper, request["draft"]))

    def remove(self, request: KeeperRequest) -> KeeperReply:
        layers.remove(request["names"])
        return KeeperReply()
