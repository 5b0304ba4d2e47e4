"""Builds one layer: a container runs its script, and the engine commits what that left."""

import json
import shlex
import struct
import tarfile
from collections.abc import Iterator
from functools import partial
from posixpath import dirname

import anyio

from tiltyard.core.deployer import Completed
from tiltyard.core.task import File, Tree, archive
from tiltyard.sandbox import recipes
from tiltyard.sandbox.docker import client
from tiltyard.sandbox.keeper.docker import names
from tiltyard.sandbox.keeper.docker.engine import Engine, confined, container
from tiltyard.sandbox.keeper.host import serial

_SCRIPT = "/.build"
# Longer than for runc, since an imported project may compile for an hour and test for as long again.
BUILD_SECONDS = 4 * 3600


class Builder:
    def __init__(self, engine: Engine, prefix: str) -> None:
        self._engine, self._prefix, self._name = engine, prefix, f"{prefix}builder"

    def create(self, image: str, job: recipes.BuildJob, env: dict[str, str], online: bool) -> None:
        """The job's settings go in a file that removes itself, since the engine would keep them in the image."""
        network = f"container:{self._prefix}{names.KEEPER}" if job.downloading else "bridge" if online else "none"
        log = {"Type": "json-file", "Config": {"max-size": "1m"}}
        settings = confined(recipes.BUILD_LIMITS.model_dump()) | {"NetworkMode": network, "LogConfig": log}
        self._engine.create(self._name, container(image, ["/bin/sh", _SCRIPT], **settings))
        given = [f"{name}={value}" for name, value in (env | job.env).items()]
        run = shlex.join(["exec", "env", "--", *given, "sh", "-ec", job.script])
        self.put({_SCRIPT: File(f"rm {_SCRIPT}\n{run}\n".encode())})

    def put(self, files: Tree) -> None:
        self._upload("/", archive({path.lstrip("/"): file for path, file in files.items()}))

    def _make(self, folder: str) -> None:
        entry = tarfile.TarInfo(folder.lstrip("/"))
        entry.type, entry.mode = tarfile.DIRTYPE, 0o755
        self._upload("/", entry.tobuf() + bytes(2 * tarfile.BLOCKSIZE))

    def _upload(self, folder: str, packed: object) -> None:
        self._engine.call("PUT", f"/containers/{self._name}/archive", packed, path=folder)

    def _opened(self, image: str) -> str:
        self._engine.create(name := f"{self._prefix}copy{next(serial)}", container(image, ["true"]))
        return name

    def copy_folder(self, image: str, folder: str) -> None:
        self._make(folder)
        with self._engine.stream("GET", f"/containers/{self._opened(image)}/archive", path=folder) as packed:
            self._upload(dirname(folder), packed)

    def copy_root(self, image: str, folder: str) -> None:
        settings = (self._engine.image(image) or {}).get("Config") or {}
        self._make(folder)
        self.put({f"{folder}.json": File(json.dumps(settings).encode())})
        with self._engine.stream("GET", f"/containers/{self._opened(image)}/export") as packed:
            self._upload(folder, packed)

    async def run(self) -> Completed:
        call, status = self._engine.call, None
        await client.use(self._engine, partial(call, "POST", f"/containers/{self._name}/start"))
        with anyio.move_on_after(BUILD_SECONDS):
            waiting = partial(call, "POST", f"/containers/{self._name}/wait")
            status = (await client.use(self._engine, waiting, abandon=True))["StatusCode"]
        output = b"" if status == 0 else await client.use(self._engine, lambda: b"".join(self._output()))
        return Completed(status, output, b"")

    def _output(self) -> Iterator[bytes]:
        with self._engine.stream("GET", f"/containers/{self._name}/logs", stdout=1, stderr=1, tail=100) as frames:
            while head := frames.read(8):
                yield frames.read(struct.unpack(">4xI", head)[0])

    def commit(self, tag: str) -> None:
        repository, _, name = tag.partition(":")
        self._engine.call("POST", "/commit", {}, container=self._name, repo=repository, tag=name)
