"""Repeats a Dockerfile's steps on the image that it built, from the first that an edit of the source bears on."""

import contextlib
import glob
import os
import posixpath
import re
import select
import signal
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import replace

from tiltyard.core import dockerfile
from tiltyard.core.dockerfile import Stage, Step
from tiltyard.core.stage_settings import StageSettings

from . import entering, trees
from .settings import STAGES, Container, image_settings
from .trees import Entry, Tree

STEP_SECONDS = 120
# What these did is in the image already. Again, and with no network, they could only fail or undo it.
_SETTLED = re.compile(
    r"\s*(\w+=\S* +)*(apt|apt-get|apk|yum|dnf|pacman|useradd|adduser|groupadd|addgroup|npm +(ci|i|install)|go +mod"
    r"|(yarn|pnpm|composer|bundle|gem|poetry) +install|(python3? +-m +)?pip3? +install(?!.* \.(\s|$)))(\s[^;|&()`]*)?"
)
_OFFLINE = {"PIP_RETRIES": "0", "npm_config_offline": "true", "CARGO_NET_OFFLINE": "true"}
_SETTINGS = {"USER": "User", "WORKDIR": "WorkingDir", "SHELL": "Shell"}
_PACKED = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


def offline(script: str) -> str:
    """The script without the commands that install packages or add users."""

    def kept(command: str) -> str:
        if _SETTLED.fullmatch(command) and not command.count('"') % 2 and not command.count("'") % 2:
            return " true "
        return re.sub(r"^(\s*mkdir) ", r"\1 -p ", command)

    return "&&".join(map(kept, script.split("&&")))


def stages_of(container: Container, source: Tree) -> tuple[list[Stage], list[Stage]]:
    """All of them, and those to replay."""
    path = posixpath.normpath(f"{container.spec['build']}/{container.spec['dockerfile']}")
    try:
        stages = dockerfile.stages_in(source[path].content if path in source else b"", container.spec["args"])
        return stages, dockerfile.stages_for(stages, container.spec["target"])
    except ValueError as error:
        raise ValueError(f"{path} cannot be read: {error}") from None


def _context(container: Container, source: Tree) -> Tree:
    files = trees.within(source, container.spec["build"])
    rules = dockerfile.ignore_rules(files[".dockerignore"].content) if ".dockerignore" in files else []
    return {path: entry for path, entry in files.items() if not dockerfile.is_ignored(path, rules)}


class ReplayPlace(StageSettings):
    """What the steps so far have set. A base image's own settings are known only where no step overrides them."""

    def __init__(self, stage: Stage, root: str, arguments: dict[str, str]) -> None:
        overridden = {_SETTINGS.get(step.keyword) for step in stage.steps}
        image = {key: value for key, value in image_settings(root).items() if key not in overridden}
        super().__init__(image, arguments, stage.defaults)
        self.root = root

    def destination(self, step: Step, source: str, path: str, entry: Entry) -> tuple[str, Entry]:
        """Where `path` goes, which is or lies in the `source` that the step names."""
        written = self.words(step)[-1]
        target = posixpath.join(self.workdir, written)
        if path != source:
            target = f"{target}/{posixpath.relpath(path, source or '.')}"
        elif not stat.S_ISDIR(entry.mode) and (written.endswith(("/", ".")) or os.path.isdir(self.root + target)):
            target = f"{target}/{posixpath.basename(path)}"
        if re.fullmatch(r"[0-7]{3,4}", step.flag("chmod")):
            entry = entry._replace(mode=stat.S_IFMT(entry.mode) | int(step.flag("chmod"), 8))
        owner = self.text(step.flag("chown"))
        return posixpath.normpath(target), entry._replace(owner=f"{owner}:{owner}" if owner.isdecimal() else owner)

    def sources(self, step: Step) -> list[str]:
        named = self.words(step)[:-1]
        return [source for source in named if step.keyword == "COPY" or not source.endswith(_PACKED)]

    def from_context(self, step: Step, context: Tree) -> Tree:
        found = ((dockerfile.matched(source, path), path) for source in self.sources(step) for path in context)
        return dict(self.destination(step, top, path, context[path]) for top, path in found if top is not None)

    def from_stage(self, step: Step, stage: str) -> Iterator[tuple[str, Entry]]:
        for top in (found for source in self.sources(step) for found in sorted(glob.glob(f"{stage}/{source}"))):
            below = [f"{top}/{path}" for path, _ in trees.walk(top, ("proc", "dev"))] if os.path.isdir(top) else [top]
            yield from (self.destination(step, top, path, trees.entry_at(path)) for path in below)

    def run(self, step: Step) -> str | None:
        """Returns the end of its output if it fails."""
        argv = self.argv(step if step.document or step.listed else replace(step, text=offline(step.text)))
        where = {"user": self.user, "workdir": self.workdir, "environment": _OFFLINE | self.variables}
        with open(os.devnull) as nothing, tempfile.TemporaryFile() as output:
            streams = [nothing.fileno(), output.fileno(), output.fileno()]
            pid = entering.run(self.root, argv, streams, confined=False, **where)  # type: ignore[arg-type]
            ended, _, _ = select.select([handle := os.pidfd_open(pid)], [], [], STEP_SECONDS)
            os.close(handle)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
            if not entering.wait(pid):
                return None
            output.seek(max(0, output.seek(0, os.SEEK_END) - 1000))
            return output.read().decode(errors="replace").strip() if ended else f"it took more than {STEP_SECONDS} s"


class Replay:
    """One pass from an `old` source to a `new`. It goes on past a RUN that fails, and notes it in `failures`."""

    def __init__(self, container: Container, old: Tree, new: Tree, skipped: set[Step]) -> None:
        self._container, self._skipped = container, skipped
        self._old, self._new = _context(container, old), _context(container, new)
        self._earlier = {stage.name: stage.steps for stage in stages_of(container, old)[1]}
        self._stages, needed = stages_of(container, new)
        self._replayed: dict[str, str] = {}
        self.failures: dict[Step, str] = {}
        self.passed_over: list[Step] = []
        if list(self._earlier) != [stage.name for stage in needed]:
            raise ValueError(f"the stages of {container.name} cannot be changed, as there is no engine to build them")
        for number, stage in enumerate(needed):
            self._stage(stage, f"{STAGES}/{container.name}/{len(needed) - 1 - number}")

    def _stage(self, stage: Stage, root: str) -> None:
        place, stale, earlier = ReplayPlace(stage, root, self._container.spec["args"]), False, self._earlier[stage.name]
        for number, step in enumerate(stage.steps):
            stale = stale or earlier[number : number + 1] != [step]
            if step.copies:
                stale = self._copy(step, place, stale)
            elif step.keyword != "RUN":
                place.follow(step)
            elif stale and step in self._skipped:
                self.passed_over.append(step)
            elif stale and (failure := place.run(step)) is not None:
                self.failures[step] = failure
        if stale:
            self._replayed[stage.name] = root

    def _copy(self, step: Step, place: ReplayPlace, stale: bool) -> bool:
        if not step.flag("from"):
            old, new = place.from_context(step, self._old), place.from_context(step, self._new)
            if stale := stale or old != new:
                # All of them, since a later step may have moved or removed some.
                trees.write(place.root, (trees.changes(old, new) | dict(sorted(new.items()))).items())
        elif (stage := dockerfile.stage_named(self._stages, step.flag("from"))) and stage.name in self._replayed:
            trees.write(place.root, place.from_stage(step, self._replayed[stage.name]))
            return True
        return stale
