"""Builds images in the engine. Each layer is tagged with the digest of its recipe and of the layers below it."""

import contextlib
import json
import re
import shlex
import struct
import tarfile
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from functools import partial
from posixpath import dirname
from typing import Any

import anyio

from tiltyard.core.deployer import Completed, Progress
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.core.task import File, Tree, archive, tree_digest
from tiltyard.core.topology import OWN_IMAGE, TOOLBOX, Build, Container, Image, Packages, Source
from tiltyard.sandbox import downloads, recipes, references, system, toolbox
from tiltyard.sandbox.docker import client
from tiltyard.sandbox.docker.session import start_keeper
from tiltyard.sandbox.keeper.docker import names
from tiltyard.sandbox.keeper.docker.engine import Engine, EngineRefused, confined, container
from tiltyard.sandbox.keeper.host import ENVIRONMENT, serial

REPOSITORY = "tiltyard"
BASE = f"{REPOSITORY}:{recipes.BASE}"
KEEPER = Image(Packages(debian=("nftables",)))
DEBIAN = f"debian:{downloads.RELEASE}-slim"
_SCRIPT = "/.build"


def _tag(*recipe: str) -> str:
    return f"{REPOSITORY}:{recipes.key(*recipe)}"


class Images:
    def __init__(self, engine: Engine, progress: Progress = lambda _: None) -> None:
        self._engine, self._progress = engine, progress
        # The id of each image that was asked for by name.
        self.origins: dict[str, str] = {}

    async def find(self, reference: str) -> dict[str, Any] | None:
        return await client.use(self._engine, partial(self._engine.image, reference))

    async def described(self, image: Image) -> dict[str, Any]:
        """Builds what is not cached, and returns what the keeper needs to start a host from the image."""
        tag, env = await self.base(), {}
        recipes.refuse_packages_on_a_container(image)
        if image.base:
            tag = await self._container(image.base)
            env = toolbox.environment(((await self.find(tag) or {}).get("Config") or {}).get("Env"))
            tag = await self._layer(tag, Build(), env, {TOOLBOX: (await self.described(toolbox.WITH_TOOLBOX))["tag"]})
        for packages in downloads.layers(image.packages):
            tag = await self._layer(tag, packages, env, {})
        for build in image.builds:
            roots = {folder: await self._container(each) for folder, each in build.roots.items()}
            tag = await self._layer(tag, build, env, roots)
        chroots = [folder for build in image.builds for folder in build.roots]
        shared = [pair for build in image.builds for pair in build.shared.items()]
        return {"tag": tag, "env": env, "chroots": chroots, "shared": shared, "init": toolbox.first_program(image)}

    @contextlib.asynccontextmanager
    async def _absent(self, tag: str) -> AsyncIterator[bool]:
        """Says whether the image is missing, and holds a lock so that only one caller builds it."""
        if await self.find(tag):
            yield False
            return
        async with system.locked(system.cache("docker") / f"{tag}.lock"):
            yield not await self.find(tag)

    async def base(self) -> str:
        """Built by mmdebstrap, as for runc. Where that cannot run, the same packages go on Debian's own image."""
        async with self._absent(BASE) as absent:
            if absent:
                try:
                    await self._bootstrap()
                except NotReady as failure:
                    self._progress(f"Building the base image from {DEBIAN}")
                    recipe = downloads.base_dockerfile(DEBIAN).encode()
                    done = await client.command(self._engine, "build", "--force-rm", "-t", BASE, "-", stdin=recipe)
                    if not done.ok:
                        raise NotReady(f"{failure}\nBuilding it from {DEBIAN} failed too, {done.summary}") from None
        return BASE

    async def _bootstrap(self) -> None:
        if not system.which("mmdebstrap"):
            raise NotReady("cannot build the base image with mmdebstrap, which is not installed. Run: tiltyard setup")
        with tempfile.TemporaryFile(dir=system.cache("docker")) as packed:
            await recipes.bootstrap(packed, self._progress)
            packed.seek(0)
            loading = partial(self._engine.call, "POST", "/images/create", packed, fromSrc="-", repo=BASE)
            if problem := (await client.use(self._engine, loading)).get("error"):
                raise NotReady(f"Docker cannot load the base image: {problem}")

    async def _container(self, wanted: Container) -> str:
        """Returns the image's id, since a name can come to mean another image."""
        if wanted.stand_ins:
            raise BadInput("only the default back end has stand-ins. Leave out --backend, or the task's `stand_ins`.")
        recipe = wanted.context[wanted.dockerfile].content if wanted.dockerfile in wanted.context else b""
        if OWN_IMAGE.encode() in recipe or wanted.reference == OWN_IMAGE:
            # Or the engine would pull whatever a stranger has published under that name.
            naming = partial(self._engine.call, "POST", f"/images/{await self.base()}/tag", repo=OWN_IMAGE)
            await client.use(self._engine, naming)
        reference = wanted.reference or await self._dockerfile(wanted)
        references.parse(reference)
        if not await self.find(reference):
            self._progress(f"Pulling {reference}")
            if not (done := await client.command(self._engine, "pull", "-q", reference)).ok:
                cure = f"Get it with `docker pull {reference}` or `docker load`, or correct the task."
                raise NotReady(f"the engine has no image {reference}, and pulling it failed, {done.summary}\n{cure}")
        found = str((await self.find(reference) or {})["Id"])
        if wanted.reference:
            self.origins[reference] = found
        return found

    async def _dockerfile(self, wanted: Container) -> str:
        options = [f"--file={wanted.dockerfile}", *([f"--target={wanted.target}"] if wanted.target else [])]
        # Always with its "=": a bare name would take its value from the user's environment.
        options += [f"--build-arg={name}={value}" for name, value in sorted(wanted.arguments.items())]
        async with self._absent(tag := _tag(tree_digest(wanted.context), json.dumps(options))) as absent:
            if absent:
                self._progress(f"Building {wanted}")
                arguments = ["build", "--force-rm", f"--tag={tag}", *options, "-"]
                if not (done := await client.command(self._engine, *arguments, stdin=archive(wanted.context))).ok:
                    cure = "Correct it, or check that the engine can reach the images and packages that it names."
                    raise BadInput(f"building {wanted} failed, {done.summary}\n{cure}")
        return tag

    async def _source(self, source: Source) -> str:
        if await self.find(tag := _tag(BASE, *recipes.identity(source))):
            return tag
        tools = await self.described(Image(downloads.fetch_tools(source)))
        return await self._layer(tools["tag"], source, {}, {}, tag)

    async def _layer(
        self, below: str, step: recipes.LayerRecipe, env: dict[str, str], copied: Mapping[str, str], tag: str = ""
    ) -> str:
        """`copied` maps a folder to its source image. A root gets all of the image, and others only that folder."""
        build = step if isinstance(step, Build) else Build()
        tag = tag or _tag(below, *recipes.identity(step), json.dumps([copied, build.online]))
        async with self._absent(tag) as absent:
            if not absent:
                return tag
            sources = {source.folder: await self._source(source) for source in build.sources}
            job = recipes.job(step)
            async with (
                job.reporting(self._progress),
                start_keeper(self._engine, BASE, sealed=False, lend_network=job.downloading) as (_, prefix),
            ):
                builder = Builder(self._engine, prefix)
                steps = [
                    partial(builder.create, below, job, ENVIRONMENT | env, build.online),
                    *(
                        partial(builder.copy_root if folder in build.roots else builder.copy_folder, image, folder)
                        for folder, image in {**sources, **copied}.items()
                    ),
                    partial(builder.put, job.files),
                ]
                for each in steps:
                    await client.use(self._engine, each)
                job.require(await builder.run())
                await client.use(self._engine, partial(builder.commit, tag))
        return tag

    def clean(self) -> None:
        """An image that a container uses, or that the user has given another name, stays."""
        for found in self._engine.call(
            "GET", "/images/json", filters=json.dumps({"reference": [REPOSITORY, OWN_IMAGE]})
        ):
            for tag in found["RepoTags"] or ():
                if re.fullmatch(f"{REPOSITORY}:[0-9a-f]{{32}}|{OWN_IMAGE}:latest", tag):
                    with contextlib.suppress(EngineRefused):
                        self._engine.call("DELETE", f"/images/{tag}")


class Builder:
    """Builds one layer: a container runs its script, and the engine commits what that left."""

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

    def _make_folder(self, folder: str) -> None:
        entry = tarfile.TarInfo(folder.lstrip("/"))
        entry.type, entry.mode = tarfile.DIRTYPE, 0o755
        self._upload("/", entry.tobuf() + bytes(2 * tarfile.BLOCKSIZE))

    def _upload(self, folder: str, packed: object) -> None:
        self._engine.call("PUT", f"/containers/{self._name}/archive", packed, path=folder)

    def _container_of(self, image: str) -> str:
        self._engine.create(name := f"{self._prefix}copy{next(serial)}", container(image, ["true"]))
        return name

    def copy_folder(self, image: str, folder: str) -> None:
        self._make_folder(folder)
        with self._engine.stream("GET", f"/containers/{self._container_of(image)}/archive", path=folder) as packed:
            self._upload(dirname(folder), packed)

    def copy_root(self, image: str, folder: str) -> None:
        settings = (self._engine.image(image) or {}).get("Config") or {}
        self._make_folder(folder)
        self.put({f"{folder}.json": File(json.dumps(settings).encode())})
        with self._engine.stream("GET", f"/containers/{self._container_of(image)}/export") as packed:
            self._upload(folder, packed)

    async def run(self) -> Completed:
        call, status = self._engine.call, None
        await client.use(self._engine, partial(call, "POST", f"/containers/{self._name}/start"))
        with anyio.move_on_after(recipes.IMAGE_BUILD_SECONDS):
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
