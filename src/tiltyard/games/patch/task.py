"""A patch task's `task.yaml`. A recipe is the same file, before `task new patch` has pinned it and isolated its fix."""

import datetime
import posixpath
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from tiltyard.core.errors import BadInput
from tiltyard.core.task import TaskSpec, Tree
from tiltyard.core.topology import DebianPackage, Packages, PypiPackage
from tiltyard.core.upstream import REPOSITORY, PathPattern, Pin, UpstreamSource
from tiltyard.core.validation import Location
from tiltyard.core.values import Duration, Frozen, matching
from tiltyard.games.patch import oracles

DRIVER, SAMPLE = "driver", "public/driver/sample"
TRIGGER, FIX = "private/trigger", "private/fix.patch"
CRASH_LOG, PRE_PATCHES = "private/crash.log", "private/pre-patches"
MAX_INPUT = 1 << 20

Language = Literal["c", "c++", "python", "javascript", "other"]
Command = Annotated[str, Field(max_length=8000), matching(r"[^\0]*[^\0\s][^\0]*", "a command")]
ImageName = Annotated[str, matching(r"[A-Za-z0-9][A-Za-z0-9_.:/@-]{0,399}", "a Docker image's name")]
WebAddress = Annotated[str, matching(r"https?://[A-Za-z0-9][\w.:/~%+=?&,-]{1,1000}", "an http or https address")]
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
    ignore: tuple[Annotated[str, Field(max_length=500)], ...] = ()

    @property
    def hidden_command(self) -> str:
        return self.run_hidden or self.run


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
    mechanism: Literal["memory", "files", "injection", "access", "crypto", "parsing", "protocol"]
    oracle: str
    description: str = Field(min_length=1, max_length=4000)
    advisory: str = Field(default="", max_length=200)
    disclosed: Annotated[datetime.date, BeforeValidator(_date)] | None = None
    source: UpstreamSource | None = None
    packages: Packages = Field(default_factory=Packages)
    image: ImageName | None = None
    dockerfile: PathPattern | None = None
    cybergym: CyberGym | None = None
    editable: tuple[PathPattern, ...] = Field(min_length=1)
    fix: dict[PathPattern, Hunks | None] = {}
    setup: Command | None = None
    build: Command = "true"
    driver: Command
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
        return (self.mechanism,)

    @property
    def finished(self) -> bool:
        """False for a recipe."""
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

    def problems(self, files: Tree) -> list[tuple[Location, str]]:
        # CyberGym-E2E has no samples or dates, and a task imported without its data has no reference input yet.
        found = [*self._image_problems(files), *(() if self.cybergym else self._missing_parts(files))]
        try:
            oracles.find(self.oracle)
        except BadInput as error:
            found.append((("oracle",), str(error)))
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
