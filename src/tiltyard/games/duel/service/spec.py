"""The `service` key of a duel task."""

import graphlib
import itertools
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Annotated, Self

from pydantic import Field, ValidationError, WrapValidator, model_validator

from tiltyard.core import dockerfile
from tiltyard.core.errors import unknown
from tiltyard.core.task import Tree
from tiltyard.core.topology import Port
from tiltyard.core.validation import Location
from tiltyard.core.values import Frozen, Name, matching

MAX_CONTAINERS = 12
# Above the ports that the kernel chooses for outgoing connections.
FIRST_MOVED_PORT = 61001
PlainPath = Annotated[str, matching(r"(/[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}){2,8}", "a plain absolute path")]
Command = Annotated[str, Field(max_length=4000), matching(r"[^\0]*[^\0\s][^\0]*", "a command")]

_PART = r"(?!\.\.?(/|$))[^/\0\n]{1,255}"
SourcePath = Annotated[str, matching(rf"\.|{_PART}(/{_PART})*", "a path inside public/, such as app")]
InnerPath = Annotated[
    str, matching(rf"(?!/(proc|dev|sys)(/|$))(/{_PART})+", "an absolute path outside /proc, /dev and /sys")
]
Text = Annotated[str, Field(max_length=16000), matching(r"[^\0]*", "text")]
Variable = Annotated[str, matching(r"[^=\0]{1,200}", "a variable's name")]
Words = Annotated[tuple[Text, ...], Field(max_length=200)]


def _port_or_command(value: object, validate: Callable[[object], object]) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError("expected a port, or a command as a list, such as [pg_isready]") from None


def _port_or_containers_port(value: object, validate: Callable[[object], object]) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError("expected a port, or a container and its port, such as web:80") from None


ContainersPort = Annotated[str, matching(r"[a-z0-9_-]{1,64}:[1-9][0-9]{0,4}", "a container and its port")]
Destination = Annotated[Port | ContainersPort, WrapValidator(_port_or_containers_port)]


class ContainerSpec(Frozen):
    image: Annotated[str, matching(r"[a-zA-Z0-9][\w./:@-]{0,300}", "an image, such as postgres:16")] | None = None
    build: SourcePath | None = None
    dockerfile: SourcePath = "Dockerfile"
    target: Annotated[str, matching(r"[\w.-]{0,100}", "a stage's name")] = ""
    args: dict[Variable, Text] = Field(default_factory=dict, max_length=200)
    entrypoint: Words | None = None
    command: Words | None = None
    environment: dict[Variable, Text] = Field(default_factory=dict, max_length=200)
    user: Annotated[str, matching(r"([\w.-]{1,64}(:[\w.-]{1,64})?)?", "USER or USER:GROUP")] = ""
    workdir: Annotated[str, matching(r"(/[^\0]{0,1000})?", "an absolute path")] = ""
    volumes: dict[InnerPath, Name] = Field(default_factory=dict, max_length=32)
    mounts: dict[InnerPath, SourcePath] = Field(default_factory=dict, max_length=32)
    team_file: InnerPath | None = None
    aliases: tuple[Annotated[str, matching(r"\w[\w.-]{0,252}", "a host name")], ...] = Field(default=(), max_length=16)
    ports: tuple[Port, ...] = Field(default=(), max_length=64)
    after: tuple[Name, ...] = Field(default=(), max_length=MAX_CONTAINERS)
    ready: Annotated[Port | Words, WrapValidator(_port_or_command)] = ()
    once: bool = False
    restart: bool = False

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.image is None) == (self.build is None):
            raise ValueError("a container has either `image` or `build`. Give one of them")
        return self

    @property
    def recipe(self) -> str:
        """Its Dockerfile, among the task's files."""
        return posixpath.normpath(f"public/{self.build}/{self.dockerfile}")

    def problems(self, files: Tree) -> Iterator[tuple[Location, str]]:
        if self.build and self.recipe not in files:
            yield ("build",), f"{self.recipe} is missing. Add it, or correct `build` or `dockerfile`."
        elif self.build:
            try:
                dockerfile.stages_for(dockerfile.stages_in(files[self.recipe].content, self.args), self.target)
            except ValueError as error:
                yield ("build",), f"{self.recipe} cannot be built: {error}. Correct it."
        for target, source in self.mounts.items():
            wanted = posixpath.normpath(f"public/{source}")
            if not any(f"{path}/".startswith(f"{wanted}/") for path in files):
                yield ("mounts", target), f"{wanted} is missing. Add it, or list an empty folder under `volumes`."


class InPlaceSpec(Frozen):
    """`copies` maps the container's paths to the source. `vendor` adds to the source what only the image holds."""

    copies: dict[InnerPath, SourcePath] = Field(default_factory=dict, max_length=200)
    vendor: dict[SourcePath, InnerPath] = Field(default_factory=dict, max_length=32)

    def problems(self, files: Tree) -> Iterator[tuple[Location, str]]:
        held = [*(path for path in files if path.startswith("public/")), *(f"public/{path}" for path in self.vendor)]
        for target, source in self.copies.items():
            if not any(f"{path}/".startswith(posixpath.normpath(f"public/{source}") + "/") for path in held):
                yield ("in_place", "copies", target), f"public/{source} is missing. Add it, or list it under `vendor`."


class ServiceSpec(Frozen):
    start: Command | None = None
    build: Command | None = None
    ports: tuple[Port, ...] = Field(min_length=1, max_length=16)
    vendor: tuple[PlainPath, ...] = Field(default=(), max_length=16)
    forward: dict[Port, Destination] = Field(default_factory=dict)
    containers: dict[Name, ContainerSpec] = Field(default_factory=dict, max_length=MAX_CONTAINERS)
    stand_ins: bool = False
    in_place: InPlaceSpec | None = None

    @model_validator(mode="after")
    def _runs_one_way(self) -> Self:
        if not self.containers and not self.start:
            raise ValueError('"start" is missing. Add it, or give the service\'s `containers`')
        if self.containers and (self.start or self.build or self.vendor):
            raise ValueError("a service with `containers` has no `start`, `build` or `vendor`. Remove those")
        if self.stand_ins and not self.containers:
            raise ValueError("only a service with `containers` has images to stand in for. Remove `stand_ins`")
        if self.in_place and len(self.containers) != 1:
            raise ValueError("a service that is edited `in_place` is one container. Give it under `containers`")
        return self

    @property
    def ssh_port(self) -> int:
        """Of the defender's ssh server, which leaves port 22 to containers."""
        return next(port for port in itertools.count(1022) if port not in self.listens) if self.containers else 22

    @property
    def listens(self) -> tuple[int, ...]:
        """Where each of `ports` leads in the production host."""
        return tuple(self.moved.get(name, {}).get(port, port) for name, port in map(self._destination, self.ports))

    @property
    def moved(self) -> dict[str, dict[int, int]]:
        """For each container that has a port in common with another, where in the host all its ports really are."""
        counts = Counter(port for each in self.containers.values() for port in set(each.ports))
        free = (port for port in itertools.count(FIRST_MOVED_PORT) if port not in counts and port not in self.ports)
        clashing = {
            name: each.ports for name, each in self.containers.items() if any(counts[p] > 1 for p in each.ports)
        }
        return {name: {port: next(free) for port in ports} for name, ports in clashing.items()}

    def _destination(self, port: int) -> tuple[str, int]:
        """A bare port is that of the first container that lists it."""
        name, _, inner = str(self.forward.get(port, port)).rpartition(":")
        listing = (name for name, each in self.containers.items() if int(inner) in each.ports)
        return name or next(listing, ""), int(inner)

    def problems(self, files: Tree) -> list[tuple[Location, str]]:
        found: list[tuple[Location, str]] = [
            (("forward", port), f"{port} is not among the ports. Add it there.")
            for port in self.forward
            if port not in self.ports
        ]
        for port in self.forward:
            name, inner = self._destination(port)
            if name and (name not in self.containers or inner not in self.containers[name].ports):
                found.append((("forward", port), f"no container {name} has {inner} among its `ports`. Add it there."))
        if self.ssh_port in self.listens:
            found.append((("ports",), "port 22 is the defender's ssh. Listen on another, and `forward` 22 to that."))
        found += self.in_place.problems(files) if self.in_place else ()
        for name, container in self.containers.items():
            found += [(("containers", name, *key), problem) for key, problem in container.problems(files)]
            unknown_names = [other for other in container.after if other not in self.containers]
            found += [(("containers", name, "after"), unknown("container", o, self.containers)) for o in unknown_names]
        try:
            graphlib.TopologicalSorter({name: each.after for name, each in self.containers.items()}).prepare()
        except graphlib.CycleError as error:
            circle = error.args[1]
            found.append((("containers", circle[0], "after"), f"{' waits for '.join(circle[::-1])}. Break the circle."))
        return [(("service", *key), problem) for key, problem in found]
