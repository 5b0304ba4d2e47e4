"""Reads a compose file, with its variables filled in from the .env beside it and never from this machine."""

import io
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from dotenv.parser import parse_stream
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from tiltyard.core.errors import BadInput
from tiltyard.core.validation import Location, validate
from tiltyard.formats.importing.services.repository import Repository, join

NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
MAX_VALUE = 16000
_VARIABLE = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{(\w+)(?:(:?)([-+?])((?:[^{}]|\{[^{}]*\})*))?\})")
_RANGE = r"([0-9]{1,5})(?:-([0-9]{1,5}))?"
_PORT = re.compile(rf"(?:(?:(\[.*\]|.*):)?(?:{_RANGE})?:)?{_RANGE}(?:/([a-zA-Z]+))?")
MAX_RANGE = 64


def _text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else str(value) if isinstance(value, int | float) else value


def _pairs(value: object) -> object:
    """A name with no value is dropped, since its value would come from the shell that runs compose."""
    return dict(str(each).split("=", 1) for each in value if "=" in str(each)) if isinstance(value, list) else value


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _keyed(value: object) -> object:
    return {str(name): {} for name in value} if isinstance(value, list) else value


ComposeText = Annotated[str, BeforeValidator(_text)]
Variables = Annotated[dict[str, ComposeText], BeforeValidator(_pairs)]
ComposeWords = Annotated[list[ComposeText], BeforeValidator(_words)]
Keyed = Annotated[dict[str, dict[str, Any]], BeforeValidator(_keyed)]
ShortList = Annotated[list[Any], BeforeValidator(_listed), Field(max_length=200)]


class Lenient(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)


class ComposeBuild(Lenient):
    context: ComposeText = "."
    dockerfile: ComposeText = "Dockerfile"
    dockerfile_inline: ComposeText = ""
    args: Variables = {}
    target: ComposeText = ""


class Health(Lenient):
    test: Annotated[list[ComposeText], BeforeValidator(lambda v: ["CMD-SHELL", v] if isinstance(v, str) else v)] = []
    disable: bool = False


class ComposeService(Lenient):
    image: ComposeText = ""
    build: Annotated[ComposeBuild | None, BeforeValidator(lambda v: {"context": v} if isinstance(v, str) else v)] = None
    entrypoint: ComposeWords | None = None
    command: ComposeWords | None = None
    environment: Variables = {}
    env_file: ShortList = []
    user: ComposeText = ""
    working_dir: ComposeText = ""
    ports: ShortList = []
    expose: ShortList = []
    volumes: ShortList = []
    tmpfs: ShortList = []
    depends_on: Keyed = {}
    links: list[ComposeText] = []
    networks: Keyed = {}
    network_mode: ComposeText = ""
    hostname: ComposeText = ""
    container_name: ComposeText = ""
    healthcheck: Health = Health()
    restart: ComposeText = "no"
    scale: int = 1
    deploy: dict[str, Any] = {}
    profiles: list[ComposeText] = []

    @property
    def runs(self) -> bool:
        """A service that does not run may still build an image for the others."""
        return bool(self.scale and self.deploy.get("replicas", 1) and not self.profiles)


class Compose(Lenient):
    services: dict[str, ComposeService] = Field(min_length=1, max_length=64)


def find(repository: Repository, *folders: str) -> str | None:
    return repository.first(join(folder, name) for folder in folders for name in NAMES)


def variables_in(repository: Repository, path: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for line in parse_stream(io.StringIO(repository.text(path))):
        if line.key and line.value is not None:
            literal = line.original.string.partition("=")[2].lstrip().startswith("'")
            found[line.key] = line.value if literal else _filled(line.value, found, set())[:MAX_VALUE]
    return found


def environment(repository: Repository, compose: str, service: ComposeService) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in service.env_file:
        path = join(posixpath.dirname(compose), str(entry.get("path") if isinstance(entry, dict) else entry))
        if repository.first([path]):
            found |= variables_in(repository, path)
        else:
            repository.notes.add("These files of variables are missing, so their variables are too", path)
    return found | service.environment


def _filled(text: str, variables: Mapping[str, str], unset: set[str]) -> str:
    def value(found: re.Match[str]) -> str:
        name, (colon, sign, other) = found[1] or found[2], found.groups()[2:]
        if not name:
            return "$"
        is_set = bool(variables.get(name)) if colon else name in variables
        if sign == ("+" if is_set else "-"):
            return _filled(other, variables, unset)
        unset.update([name] if not is_set and sign != "+" else [])
        return variables.get(name, "")

    return _VARIABLE.sub(value, text[:MAX_VALUE]) + text[MAX_VALUE:]


def read(repository: Repository, path: str) -> Compose:
    document, unset = repository.document(path), set[str]()
    settings = repository.first([join(posixpath.dirname(path), ".env")])
    variables, room = variables_in(repository, settings) if settings else {}, 4 << 20

    def fill(value: Any, at: Location) -> Any:
        nonlocal room
        if isinstance(value, dict):
            return {key: fill(inner, (*at, key)) for key, inner in value.items()}
        if isinstance(value, list):
            return [fill(inner, (*at, number)) for number, inner in enumerate(value)]
        if isinstance(value, str) and (room := room - len(value := _filled(value, variables, unset))) < 0:
            raise BadInput(f"{document.where(at)}: variables expand to more than 4 MiB. Write the values out.")
        return value

    data = fill(document.data, ())
    # The first version of the format has the services at the top.
    is_first_version = data and all(
        isinstance(each, dict) and each.keys() & {"image", "build"} for each in data.values()
    )
    if is_first_version and "services" not in data:
        return validate(Compose, {"services": data}, lambda at: document.where(at[1:]))
    for name in sorted(unset):
        repository.notes.add(f"{path} uses variables that no .env sets, so they are empty", name)
    return validate(Compose, data, document.where)


@dataclass(frozen=True)
class Published:
    outer: int
    inner: int
    protocol: str
    local: bool


@dataclass(frozen=True)
class Attached:
    """`source` is a path if `is_path`, and otherwise a volume's name or nothing."""

    source: str
    target: str
    is_path: bool
    read_only: bool


def ports_in(entry: Any) -> Iterator[Published]:
    """A port that Docker would choose at random is published under the container's own number."""
    if isinstance(entry, dict):
        outer = f"{entry.get('host_ip', '')}:{entry.get('published', '')}"
        entry = f"{outer}:{entry.get('target')}/{entry.get('protocol', 'tcp')}"
    if len(str(entry)) > 100 or not (found := _PORT.fullmatch(str(entry).strip())):
        raise ValueError(f'"{str(entry)[:80]}" is not a port. Write one such as "8080:80"')
    address, outer, _, first, last, protocol = found.groups()
    local = (address or "").strip("[]").startswith(("127.", "::1", "localhost"))
    for step, inner in enumerate(range(int(first), int(last or first) + 1)[:MAX_RANGE]):
        yield Published(int(outer or 0) + step if int(outer or 0) else inner, inner, (protocol or "tcp").lower(), local)


def volume_in(entry: Any) -> Attached:
    if isinstance(entry, dict):
        source, target = str(entry.get("source", "")), str(entry.get("target", ""))
        is_path, read_only = entry.get("type") == "bind", entry.get("read_only") in (True, "true")
    else:
        parts = str(entry).split(":")
        source, target = ("", parts[0]) if len(parts) == 1 or parts[1] in ("ro", "rw") else parts[:2]
        is_path, read_only = source.startswith((".", "/", "~")), "ro" in parts[-1].split(",")
    if not target.startswith("/"):
        raise ValueError(f'"{str(entry)[:80]}" is not a volume. Write one such as "./data:/data"')
    return Attached(
        source, "/" + "/".join(part for part in target.split("/") if part not in ("", ".")), is_path, read_only
    )
