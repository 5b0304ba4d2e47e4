"""Reads a compose file, with its variables filled in from the .env beside it and never from this machine."""

import io
import posixpath
import re
import shlex
from collections.abc import Mapping
from typing import Annotated, Any

from dotenv.parser import parse_stream
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from tiltyard.core.errors import BadInput
from tiltyard.core.validation import Location, validate
from tiltyard.formats.importing.services.repository import Repository, join

NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
MAX_VALUE = 16000
_VARIABLE = re.compile(r"\$(?:\$|([A-Za-z_]\w*)|\{(\w+)(?:(:?)([-+?])((?:[^{}]|\{[^{}]*\})*))?\})")


def _text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else str(value) if isinstance(value, int | float) else value


def _pairs(value: object) -> object:
    """A name with no value would come from the shell that runs compose."""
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
Short = Annotated[list[Any], BeforeValidator(_listed), Field(max_length=200)]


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
    env_file: Short = []
    user: ComposeText = ""
    working_dir: ComposeText = ""
    ports: Short = []
    expose: Short = []
    volumes: Short = []
    tmpfs: Short = []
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
        """One that does not may be there to build an image for the others."""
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
