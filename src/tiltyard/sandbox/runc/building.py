"""Builds a Dockerfile with no daemon. Each step runs in a sealed host on the layers so far, behind a proxy."""

import json
import posixpath
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import resources
from typing import Any

from tiltyard.core import dockerfile
from tiltyard.core.deployer import Progress
from tiltyard.core.dockerfile import Stage, Step
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.core.stage_settings import StageSettings
from tiltyard.core.task import File, Tree, archive, tree_digest
from tiltyard.core.topology import Container
from tiltyard.sandbox import egress, recipes
from tiltyard.sandbox.network import SandboxHost
from tiltyard.sandbox.runc import layers, stacking
from tiltyard.sandbox.runc.layers import Root

# An overlay takes about 70. The steps that come after so many share one.
MAX_LAYERS = 40
# A layer costs a host's start, so one ends only after a step that is worth keeping.
_SLOW = re.compile(r"\b(install|apk|ci|make|build|download|curl|wget|clone|yarn|sync|mvn|gradle)\b")
_PLATFORM = {
    f"{side}{name}": value
    for side in ("BUILD", "TARGET")
    for name, value in {
        "OS": "linux",
        "ARCH": recipes.ARCHITECTURE,
        "PLATFORM": f"linux/{recipes.ARCHITECTURE}",
    }.items()
}
BaseImages = Callable[[str], Awaitable[Root]]


@dataclass
class BuildOrder:
    """A step as build_step.py takes it, with the context's files and the other images that it reads."""

    step: Step
    keys: dict[str, Any] = field(default_factory=dict)
    files: dict[str, File] = field(default_factory=dict)
    shown: dict[str, Root] = field(default_factory=dict)

    @property
    def online(self) -> bool:
        return bool(self.keys.get("addresses")) or (self.step.keyword == "RUN" and self.step.flag("network") != "none")


class DockerfileBuild:
    def __init__(self, wanted: Container, bases: BaseImages, progress: Progress, title: str = "") -> None:
        self._wanted, self._bases, self._progress, self._title = wanted, bases, progress, title or str(wanted)
        self._built: dict[int, Root] = {}
        self._origins: dict[str, str] = {}
        self._stages: list[Stage] = []

    async def root(self) -> Root:
        wanted = self._wanted
        try:
            content = wanted.context.get(wanted.dockerfile, File(b"")).content
            self._stages = dockerfile.stages_in(content, _PLATFORM | dict(wanted.arguments))
            last = dockerfile.stages_for(self._stages, wanted.target)[-1]
        except ValueError as error:
            raise BadInput(f"{self._title} cannot be built: {error}. Correct it.") from None
        root = await self._stage(self._stages.index(last))
        return Root(root.layers, root.config, self._origins)

    async def _image(self, name: str, before: int) -> Root:
        """An earlier stage, or else an image."""
        if name and (stage := dockerfile.stage_named(self._stages[:before], name)):
            return await self._stage(self._stages.index(stage))
        root = Root(()) if name == "scratch" else await self._bases(name)
        self._origins |= root.origins
        return root

    async def _stage(self, number: int) -> Root:
        if number not in self._built:
            stage = self._stages[number]
            base = await self._image(stage.base, number)
            settings = StageSettings(base.config, _PLATFORM | dict(self._wanted.arguments), stage.defaults)
            orders = [order for step in stage.own_steps if (order := await self._order(step, settings, number))]
            stack = base.layers
            for batch in _batches(orders, MAX_LAYERS - len(stack)):
                stack = (*stack, await self._layer(stack, batch))
            self._built[number] = Root(stack, settings.config)
        return self._built[number]

    async def _order(self, step: Step, settings: StageSettings, stage: int) -> BuildOrder | None:
        order = BuildOrder(step)
        try:
            settings.follow(step)
            place = {"user": settings.user, "workdir": settings.workdir}
            if step.keyword == "WORKDIR":
                order.keys = {"do": "workdir", **place}
            elif step.keyword == "RUN":
                mounts = [await self._mount(order, settings, stage, v) for name, v in step.flags if name == "mount"]
                command = {"argv": settings.argv(step), "env": settings.variables, "mounts": [*filter(None, mounts)]}
                order.keys = {"do": "run", **place, **command}
            elif step.keyword in ("COPY", "ADD"):
                order.keys = await self._copy(order, settings, stage)
        except ValueError as error:
            raise BadInput(f"line {step.lines[0]} of {self._title} cannot be built: {error}. Correct it.") from None
        return order if order.keys else None

    async def _copy(self, order: BuildOrder, settings: StageSettings, stage: int) -> dict[str, Any]:
        step, words = order.step, settings.words(order.step)
        mode = settings.text(step.flag("chmod"))
        if len(words) < 2:
            raise ValueError(f"{step.keyword} takes a source and a target")
        if unknown := dict(step.flags).keys() - {"from", "chown", "chmod", "link"}:
            raise ValueError(f"only Docker can build --{min(unknown)}")
        if not re.fullmatch(r"([0-7]{3,4})?", mode):
            raise ValueError("only Docker can build a --chmod that is not a number")
        if step.keyword == "ADD" and any(re.match(r"git@|\w+://.*\.git(#|$)", word) for word in words[:-1]):
            raise ValueError("only Docker can ADD a Git repository")
        addresses = [word for word in words[:-1] if step.keyword == "ADD" and re.match(r"https?://", word)]
        sources = [word.lstrip("<-") if word[:2] == "<<" else word for word in words[:-1] if word not in addresses]
        target = posixpath.join(settings.workdir, words[-1]) + "/" * (words[-1].rpartition("/")[2] == ".")
        keys = await self._transfer(order, sources, target, settings.text(step.flag("from")), stage)
        if step.document:
            quoted = re.search(r"<<-?['\"]", step.text)
            text = step.body if quoted else dockerfile.expand(step.body, settings.variables)
            order.files[sources[0]] = File(text.encode())
        extras = {"owner": settings.text(step.flag("chown")), "mode": int(mode, 8) if mode else None}
        return keys | extras | {"do": "copy", "unpack": step.keyword == "ADD", "addresses": addresses}

    async def _mount(self, order: BuildOrder, settings: StageSettings, stage: int, text: str) -> dict[str, Any] | None:
        """A copy takes the place of a bind mount, and an empty folder that of a cache. A build is given no secrets."""
        given = dict(part.partition("=")[::2] for part in settings.text(text).split(","))
        kind, target = given.get("type", "bind"), given.get("target") or given.get("dst") or given.get("destination")
        if kind in ("secret", "ssh") or not target:
            return None
        sources = [given.get("source") or given.get("src") or "."] if kind == "bind" else []
        origin = given.get("from", "") if sources else ""
        return await self._transfer(order, sources, posixpath.join(settings.workdir, target), origin, stage)

    async def _transfer(
        self, order: BuildOrder, sources: list[str], target: str, origin: str, stage: int
    ) -> dict[str, Any]:
        root = ""
        if origin:
            image = await self._image(origin, stage)
            order.shown[root := f"/dev/.from/{recipes.key(*image.layers)}"] = image
        else:
            order.files |= _taken(self._wanted.context, sources)
        plain: dict[str, Any] = {"owner": "", "mode": None, "unpack": False, "addresses": []}
        return {"root": root, "sources": sources, "target": target, **plain}

    async def _layer(self, below: tuple[str, ...], orders: Sequence[BuildOrder]) -> str:
        shown = {path: root for order in orders for path, root in order.shown.items()}
        recipe = [[each.keys, each.online, tree_digest(each.files)] for each in orders]
        name = recipes.key(*below, json.dumps(recipe))
        if not layers.built(name):
            toolbox = await stacking.toolbox(self._progress)
            work = partial(self._carry_out, orders)
            await layers.make_layer(name, below, work, on_disk=True, toolbox=toolbox, shown=shown)
        return name

    async def _carry_out(self, orders: Sequence[BuildOrder], host: SandboxHost) -> None:
        argv = [*layers.PYTHON, "-c", (resources.files("tiltyard.sandbox") / "build_step.py").read_text()]
        for order in orders:
            step, where = order.step, f"line {order.step.lines[0]} of {self._title}"
            shown = f"{step.keyword} {' '.join(step.text.split())}"
            self._progress(f"Building {where}: {shown[:60]}")
            async with egress.granted(host, layers.PYTHON) if order.online else egress.withheld() as way:
                keys = order.keys | {"env": way.env | order.keys.get("env", {}), "time": int(time.time())}
                given = json.dumps(keys).encode() + b"\n" + archive(order.files)
                done = await host.exec(argv, env=way.env, stdin=given, timeout=recipes.IMAGE_BUILD_SECONDS)
            if not done.ok:
                failure = f"{where} failed: {shown[:200]}\n{done.summary}"
                raise NotReady(f"{failure}\n{way.hint}") if way.hint else BadInput(f"{failure}\nCorrect the task.")


def _taken(context: Tree, sources: list[str]) -> dict[str, File]:
    return {
        path: file for path, file in context.items() if any(dockerfile.matched(s, path) is not None for s in sources)
    }


def _batches(orders: Sequence[BuildOrder], room: int) -> Iterator[list[BuildOrder]]:
    batch: list[BuildOrder] = []
    for order in orders:
        batch.append(order)
        if room > 1 and order.step.keyword == "RUN" and _SLOW.search(order.step.script):
            yield batch
            batch, room = [], room - 1
    if batch:
        yield batch
