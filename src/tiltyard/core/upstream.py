"""A package's flawed and fixed releases, as an advisory or a task names them."""

from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from tiltyard.core.topology import Source
from tiltyard.core.values import Frozen, matching

# Where a task keeps a git repository that no other machine could fetch.
REPOSITORY = "private/repository.bundle"

PathPattern = Annotated[str, matching(r"(?!/)(?!(.*/)?\.\.(/|$))[^\0\n]{1,300}", "a path inside the source")]
Version = Annotated[str, matching(r"[0-9A-Za-z][\w.+:~/-]{0,99}", "a version, or a commit, branch or tag")]
DebianSource = Annotated[str, matching(r"[a-z0-9][a-z0-9+.-]+", "a Debian source package")]
GitAddress = Annotated[str, matching(r"[^\0\s-][^\0\n]{0,499}", "a repository's address or folder")]
Pin = Annotated[
    str,
    matching(r"[0-9a-f]{64}", "a SHA-256 hash"),
    BeforeValidator(lambda text: str(text).lower().removeprefix("sha256:")),
]


class Release(Frozen):
    """`patches` chooses among those of a Debian revision."""

    version: Version
    sha256: Pin | None = None
    patches: tuple[PathPattern, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _bare_version(cls, given: object) -> object:
        return given if isinstance(given, dict | Release) else {"version": given}


class UpstreamSource(Frozen):
    pypi: Annotated[str, matching(r"[A-Za-z0-9][\w.-]{0,99}", "a PyPI project")] | None = None
    npm: Annotated[str, matching(r"(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*", "an npm package")] | None = None
    debian: DebianSource | None = None
    git: GitAddress | None = None
    flawed: Release | None = None
    fixed: Release

    @model_validator(mode="after")
    def _one_registry(self) -> Self:
        if sum(name is not None for name in (self.pypi, self.npm, self.debian, self.git)) != 1:
            raise ValueError("name exactly one of pypi, npm, debian and git")
        if self.flawed is None and not self.git:
            raise ValueError('"flawed" is missing. Add the last version that has the flaw')
        if not self.debian and any(release.patches for release in self.releases):
            raise ValueError("only a Debian package has patches. Remove them")
        if self.npm and not all(r.version[0].isdigit() and not {":", "/"} & set(r.version) for r in self.releases):
            raise ValueError("an npm version is a number, such as 1.2.3")
        if self.git and "://" in self.git and not self.git.startswith("https://"):
            raise ValueError("a repository's address must start with https://")
        return self

    @property
    def releases(self) -> list[Release]:
        return [release for release in (self.flawed, self.fixed) if release]

    @property
    def name(self) -> str:
        return self.pypi or self.npm or self.debian or self.git or ""

    @property
    def pinned(self) -> bool:
        if not self.git:
            return all(release.sha256 for release in self.releases)
        commits = [r for r in self.releases if len(r.version) in (40, 64) and not r.version.strip("0123456789abcdef")]
        return len(commits) == 2 and (self.git == REPOSITORY or self.git.startswith("https://"))

    def source(self, release: Release) -> Source:
        registry = next(key for key in ("pypi", "npm", "debian", "git") if getattr(self, key))
        given = {"name": self.name, "version": release.version, "pin": release.sha256, "patches": release.patches}
        return Source.model_validate({"registry": registry, **given})
