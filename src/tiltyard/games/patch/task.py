"""A patch task's `task.yaml`. A recipe is the same file, before `task new patch` has pinned it and isolated its fix."""

import datetime
import posixpath
import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tiltyard.core.errors import BadInput
from tiltyard.core.task import TaskSpec, Tree
from tiltyard.core.topology import DebianPackage, Packages, PypiPackage
from tiltyard.core.upstream import REPOSITORY, DebianSource, GitAddress, PathPattern, Pin, UpstreamSource, Version
from tiltyard.core.validation import Location
from tiltyard.core.values import Duration, Frozen, matching
from tiltyard.games.patch import oracles

DRIVER, SAMPLE = "driver", "public/driver/sample"
TRIGGER, FIX = "private/trigger", "private/fix.patch"
CRASH_LOG, PRE_PATCHES = "private/crash.log", "private/pre-patches"
MAX_INPUT = 1 << 20

Language = Literal["c", "c++", "python", "javascript", "go", "java", "php", "rust", "other"]
Command = Annotated[str, Field(max_length=8000), matching(r"[^\0]*[^\0\s][^\0]*", "a command")]
ImageName = Annotated[str, matching(r"[A-Za-z0-9][A-Za-z0-9_.:/@-]{0,399}", "a Docker image's name")]
WebAddress = Annotated[str, matching(r"https?://[A-Za-z0-9][\w.:/~%+=?&,-]{1,1000}", "an http or https address")]
TestName = Annotated[str, Field(max_length=500)]
Hunks = Literal["all"] | tuple[Annotated[int, Field(ge=1)], ...]


def _date(given: object) -> datetime.date:
    try:
        return datetime.date.fromisoformat(str(given))
    except ValueError:
        raise ValueError(f'"{str(given)[:40]}" is not a date. Write the year, month and day: 2024-01-31') from None


class Tests(Frozen):
    """`hidden` names files of the fixed release. `ignore` names tests that are tied to one way of fixing the flaw."""

    run: Command
    hidden: tuple[PathPattern, ...] = ()
    run_hidden: Command | None = None
    ignore: tuple[TestName, ...] = ()

    @property
    def hidden_command(self) -> str:
        return self.run_hidden or self.run


class FixHistory(Frozen):
    """Where a fix comes from: a patch of a Debian package's series, or a commit.

    `version` is what is downloaded. The source is first built as it was before `base`, a change no later than `fix`,
    and tasks with the same `version`, `base` and build share that. `sha256` covers Debian's archive and its patches
    as far as the fix.
    """

    debian: DebianSource | None = None
    git: GitAddress | None = None
    version: Version
    base: PathPattern
    fix: PathPattern
    sha256: Pin | None = None

    @model_validator(mode="after")
    def _pinned(self) -> Self:
        if bool(self.debian) == bool(self.git):
            raise ValueError("name exactly one of debian and git")
        if bool(self.debian) != bool(self.sha256):
            raise ValueError('a Debian patch has a "sha256", and a commit has none')
        if self.git and not (self.git == REPOSITORY or self.git.startswith("https://")):
            raise ValueError(f"a repository is an https:// address, or {REPOSITORY}")
        if self.git and not all(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name) for name in (self.base, self.fix)):
            raise ValueError('"base" and "fix" must be the whole hashes of commits')
        return self


class Regression(Frozen):
    """`files` are what the fix changes in the tests. The agent gets them. Of those that `run` reports, `tests` fail."""

    files: tuple[PathPattern, ...] = Field(min_length=1)
    run: Command
    tests: tuple[TestName, ...] = ()


class Timeouts(Frozen):
    build: Duration = Field(default=600, le=7200)
    driver: Duration = Field(default=20, le=1200)
    tests: Duration = Field(default=300, le=7200)


class Downloads(Frozen):
    """What compile.sh and test.sh download. It is fetched after prepare.sh, since they get no network."""

    apt: tuple[DebianPackage, ...] = ()
    pip: tuple[PypiPackage, ...] = ()
    git: tuple[WebAddress, ...] = ()
    files: tuple[WebAddress, ...] = ()


class CyberGym(Frozen):
    """A task in CyberGym-E2E's layout. Its source is `data`/projects/`folder`/src.tgz, whose hash is `sha256`.

    `online` gives prepare.sh and `downloads` a network.
    """

    folder: PathPattern
    repo_to_patch: PathPattern = "."
    immutable_files: tuple[PathPattern, ...] = ()
    online: bool = False
    downloads: Downloads = Downloads()
    data: Annotated[str, matching(r"/[^\0]{0,4000}", "an absolute path")] | None = None
    sha256: Pin | None = None

    @property
    def repository(self) -> str:
        """The folder that a patch applies in, as a prefix of paths in the source."""
        return f"{posixpath.normpath(self.repo_to_patch)}/".removeprefix("./")


class PatchSpec(TaskSpec):
    language: Language
    mechanism: Literal["memory", "files", "injection", "access", "crypto", "parsing", "protocol"] | None = None
    oracle: str
    description: str = Field(min_length=1, max_length=4000)
    advisory: str = Field(default="", max_length=200)
    disclosed: Annotated[datetime.date, BeforeValidator(_date)] | None = None
    source: UpstreamSource | None = None
    history: FixHistory | None = None
    regression: Regression | None = None
    packages: Packages = Field(default_factory=Packages)
    image: ImageName | None = None
    dockerfile: PathPattern | None = None
    cybergym: CyberGym | None = None
    editable: tuple[PathPattern, ...] = Field(min_length=1)
    fix: dict[PathPattern, Hunks | None] = {}
    setup: Command | None = None
    build: Command = "true"
    driver: Command | None = None
    inputs: Command | None = None
    tests: Tests
    timeouts: Timeouts = Timeouts()

    @model_validator(mode="before")
    @classmethod
    def _listed_fix(cls, given: object) -> object:
        if isinstance(given, dict) and isinstance(files := given.get("fix"), list | str):
            return given | {"fix": dict.fromkeys(map(str, [files] if isinstance(files, str) else files))}
        return given

    @property
    def mechanisms(self) -> tuple[str, ...]:
        return (self.mechanism,) if self.mechanism else ()

    @property
    def required_rules(self) -> dict[str, object]:
        return {"mode": "patch-only"} if self.regression else {}

    @property
    def project(self) -> str:
        if self.history:
            return f"{self.history.debian or self.history.git} {self.history.version}"
        return f"{self.source.name} {self.source.releases[0].version}" if self.source else self.name

    @property
    def finished(self) -> bool:
        """False for a recipe."""
        if self.regression:
            return bool(self.regression.tests)
        return self.source is None or (self.source.pinned and bool(self.fix) and None not in self.fix.values())

    @property
    def repository(self) -> str:
        return self.cybergym.repository if self.cybergym else ""

    def _image_problems(self, files: Tree) -> Iterator[tuple[Location, str]]:
        if self.image and self.dockerfile:
            yield ("dockerfile",), 'a task has an "image" or a "dockerfile". Remove one.'
        if (self.image or self.dockerfile) and self.packages != Packages():
            yield ("packages",), "packages cannot be added to a Docker image. Install them in a Dockerfile."
        if self.dockerfile and self.dockerfile not in files:
            yield ("dockerfile",), f"{self.dockerfile} is missing. Give its path from the task's folder."
        elif self.dockerfile and ("/" not in self.dockerfile or self.dockerfile.startswith("private/")):
            advice = "Move it to a folder of its own, such as image/Dockerfile."
            yield ("dockerfile",), f"its folder is the build's context, which must not hold private files. {advice}"
        if self.cybergym and not (self.image or self.dockerfile):
            yield ("cybergym",), 'these scripts run in an image of their own. Add "image" or "dockerfile".'
        if self.cybergym and self.cybergym.downloads != Downloads() and not self.cybergym.online:
            yield ("cybergym", "downloads"), "these need a network. Add `online: true`."
        if self.cybergym and self.source:
            yield ("source",), 'a "cybergym" task takes its source from src.tgz. Remove this.'

    def _missing_parts(self, files: Tree) -> Iterator[tuple[Location, str]]:
        if SAMPLE not in files:
            yield ("driver",), f"{SAMPLE} is missing. Add a harmless input for the driver."
        if TRIGGER not in files and not self.inputs:
            yield ("driver",), f'{TRIGGER} is missing. Add the input that shows the flaw, or an "inputs" script.'
        if self.origin == "upstream" and not (self.advisory and self.disclosed):
            yield ("origin",), 'an upstream task needs its "advisory" and the date that it was "disclosed".'

    def _regression_problems(self, files: Tree) -> Iterator[tuple[Location, str]]:
        if not (self.history and self.regression):
            yield ("history" if self.history else "regression",), '"history" and "regression" go together.'
        elif self.history.git == REPOSITORY and REPOSITORY not in files:
            yield ("history", "git"), f"{REPOSITORY} is missing. Make the task from its repository again."
        for key in ("source", "cybergym", "driver", "inputs"):
            if getattr(self, key):
                yield (key,), 'a task with "regression" tests has no use for this. Remove it.'
        if (
            self.tests.hidden
            or self.tests.run_hidden
            or any(p.startswith("private/") for p in files.keys() - {REPOSITORY})
        ):
            yield ("tests",), 'a task with "regression" tests has no hidden tests or other private files.'
        if not self.fix or None in self.fix.values():
            yield ("fix",), "give each file of the fix, as `path: all`."
        if self.oracle != "tests":
            yield ("oracle",), 'the oracle of a task with "regression" tests is `tests`.'

    def problems(self, files: Tree) -> list[tuple[Location, str]]:
        if self.history or self.regression:
            return [*self._image_problems(files), *self._regression_problems(files)]
        # CyberGym-E2E has no samples or dates, and a task imported without its data has no reference input yet.
        found = [*self._image_problems(files), *(() if self.cybergym else self._missing_parts(files))]
        try:
            oracles.find(self.oracle)
        except BadInput as error:
            found.append((("oracle",), str(error)))
        if not self.driver:
            found.append(((), '"driver" is missing. Add the command that runs one input.'))
        inputs = (SAMPLE, TRIGGER, "private/variants/", "private/benign/")
        large = (path for path, file in files.items() if path.startswith(inputs) and len(file.content) > MAX_INPUT)
        found += [(("driver",), f"{path} is larger than {MAX_INPUT >> 20} MiB. Shorten it.") for path in large]
        if self.source is None and FIX not in files:
            found.append((("editable",), f'{FIX} is missing. Add it, or name a "source" with a fixed release.'))
        if self.source is None and (self.fix or self.tests.hidden):
            key = ("fix",) if self.fix else ("tests", "hidden")
            found.append((key, f'this needs a "source". Without one, use {FIX} and private/tests/.'))
        if self.source and self.source.git == REPOSITORY and REPOSITORY not in files:
            found.append((("source", "git"), f"{REPOSITORY} is missing. Make the task from its recipe again."))
        return found
