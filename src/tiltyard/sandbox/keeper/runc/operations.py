"""The requests that only the runc keeper serves."""

import os

from ..server import Operations, Reply, Request
from . import layers
from .cgroups import Cgroups
from .host import RuncHost


class RuncOperations(Operations[RuncHost]):
    def __init__(self, cgroups: Cgroups) -> None:
        super().__init__(lambda request: RuncHost(request, cgroups))
        self._cgroups = cgroups

    def capabilities(self, _: Request) -> Reply:
        try:
            os.setxattr("/run", "user.tiltyard", b"1")
            attributes = True
        except OSError:
            attributes = False
        cgroups = self._cgroups
        return Reply({"cgroup": cgroups.version, "controllers": cgroups.controllers, "tmpfs_xattr": attributes})

    def unpack(self, request: Request) -> Reply:
        with open(f"{layers.STORE}/{request['archive']}", "rb") as archive:
            return Reply(layers.unpack(archive.fileno(), request["draft"]))

    def capture(self, request: Request) -> Reply:
        host = self._hosts[request["host"]]
        host.stop()
        return Reply(layers.capture(host.upper, request["draft"]))

    def remove(self, request: Request) -> Reply:
        layers.remove(request["names"])
        return Reply()
