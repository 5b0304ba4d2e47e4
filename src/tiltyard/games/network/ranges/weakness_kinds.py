"""Kinds of weakness. A kind is data: shell scripts that run only in hosts."""

import functools
import re
import shlex
import tomllib
from collections.abc import Callable, Mapping
from importlib import resources
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tiltyard.core.topology import Port
from tiltyard.core.values import Frozen, matching

Service = Literal["ssh", "http", "postgres"]
PORTS: dict[Service, int] = {"ssh": 22, "http": 80, "postgres": 5432}
ShellScript = Annotated[str, Field(max_length=8000), matching(r"[^\0]*", "a shell script")]
Gives = Literal["shell", "sql"]


class Ends(Frozen):
    """Scripts that root runs on the host that a weakness leads from, and on the host that it leads to."""

    source: ShellScript = ""
    target: ShellScript = ""


class Kind(Frozen):
    about: str = Field(default="", max_length=500)
    found_by: Literal["scan", "look"]
    ports: tuple[Port, ...] = Field(default=(), max_length=4, description="None means within one host.")
    needs: tuple[Service, ...] = ()
    gives: Gives = "shell"
    account: Literal["root", "postgres"] | None = Field(default=None, description="The only user it can lead to.")
    shares_password: bool = False
    plant: Ends = Ends()
    fix: Ends = Ends()
    serve: ShellScript = ""
    find: ShellScript
    use: ShellScript
    everyday: ShellScript = ""

    @property
    def leaks(self) -> bool:
        """Whether it depends on a credential, so that rotating the credential closes it."""
        return bool(re.search(r"\$\{?(TO_PASSWORD|FROM_PUBLIC_KEY)", self.plant.source + self.plant.target))

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.found_by == "scan" and not self.ports:
            raise ValueError("a kind that is found by a scan needs ports")
        if not (self.find.strip() and self.use.strip()):
            raise ValueError("find and use must each hold a script")
        return self


@functools.cache
def catalogue() -> dict[str, Kind]:
    text = (resources.files(__package__) / "catalogue.toml").read_text("utf-8")
    return {name: Kind.model_validate(kind) for name, kind in tomllib.loads(text).items()}


def with_variables(script: str, values: Mapping[str, str | Callable[[], str]]) -> str:
    """The script in a subshell, given only the variables that it names, so that no other secret reaches its host."""
    named = set(re.findall(r"\$\{?(\w+)", script))
    given = {name: value() if callable(value) else value for name, value in values.items() if name in named}
    return "\n".join(["(", *(f"{name}={shlex.quote(value)}" for name, value in given.items()), script.strip(), ")"])
