"""The `source` key of a duel task: a real application's release, which is downloaded and never stored in the task."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from tiltyard.core.topology import Source
from tiltyard.core.upstream import PathPattern, Pin
from tiltyard.core.values import Frozen, matching

Glob = Annotated[str, matching(r"(?!/)(?!(.*/)?\.\.?(/|$))[\w.*/\[\]!+-]{1,200}", "a path inside the source")]


class ApplicationSource(Frozen):
    """`omit` lists what the players do not get, as the shell's patterns. `patches` chooses among Debian's."""

    pypi: Annotated[str, matching(r"[A-Za-z0-9][\w.-]{0,99}", "a PyPI project")] | None = None
    npm: Annotated[str, matching(r"(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*", "an npm package")] | None = None
    debian: Annotated[str, matching(r"[a-z0-9][a-z0-9+.-]+", "a Debian source package")] | None = None
    version: Annotated[str, matching(r"[0-9][\w.+~-]{0,99}", "a version, such as 1.2.3")]
    sha256: Pin
    patches: tuple[PathPattern, ...] = Field(default=(), max_length=200)
    omit: tuple[Glob, ...] = Field(default=(), max_length=100)

    @model_validator(mode="after")
    def _one_registry(self) -> Self:
        if len(self._named) != 1:
            raise ValueError("name exactly one of pypi, npm and debian")
        if self.patches and not self.debian:
            raise ValueError("only a Debian package has patches. Remove them")
        return self

    @property
    def _named(self) -> dict[str, str]:
        return self.model_dump(include={"pypi", "npm", "debian"}, exclude_none=True)

    @property
    def download(self) -> Source:
        ((registry, name),) = self._named.items()
        release = {"version": self.version, "pin": self.sha256, "patches": self.patches}
        return Source.model_validate({"registry": registry, "name": name, **release})
