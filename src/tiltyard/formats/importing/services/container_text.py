"""What a task's container would do, as far as its files say. Nothing is built or run."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property

from tiltyard.core import dockerfile
from tiltyard.core.stage_settings import StageSettings
from tiltyard.core.task import Tree, subtree
from tiltyard.core.text import decode
from tiltyard.formats.importing.services import installs
from tiltyard.games.duel.service.spec import ContainerSpec

_INSTALLER = re.compile(
    r"(python[\d.]* -m )?(pip[\d.]*|uv pip|apt|apt-get|npm|pnpm|yarn|bundle|composer|gem|poetry|pipenv)( -\S+)* install"
    r"|apk( -\S+)* add|npm (ci|i)\b|yarn$|go (get|mod download)|uv sync"
)


@dataclass(frozen=True)
class ContainerText:
    """`files` are the task's."""

    spec: ContainerSpec
    files: Tree

    @cached_property
    def stages(self) -> list[dockerfile.Stage]:
        return dockerfile.stages_in(self.files[self.spec.recipe].content, self.spec.args) if self.spec.build else []

    @property
    def stage(self) -> dockerfile.Stage:
        return dockerfile.stages_for(self.stages, self.spec.target)[-1]

    @property
    def images(self) -> list[str]:
        named = [name for stage in self.stages for name in (stage.base, *(step.flag("from") for step in stage.steps))]
        foreign = [name for name in named if name and not dockerfile.stage_named(self.stages, name)]
        return [name for name in dict.fromkeys([self.spec.image, *foreign]) if name and name != "scratch"]

    def base_of(self, stage: dockerfile.Stage) -> str:
        parent = dockerfile.stage_named(self.stages[: self.stages.index(stage)], stage.base) if stage.base else None
        return self.base_of(parent) if parent else stage.base

    @property
    def context(self) -> Tree:
        return subtree(self.files, posixpath.normpath(f"public/{self.spec.build}"))

    @cached_property
    def settings(self) -> StageSettings:
        """Without those of the base image."""
        found = StageSettings({}, self.spec.args, self.stage.defaults if self.stages else {})
        for step in self.stage.steps if self.stages else ():
            found.follow(step)
        return found

    @property
    def argv(self) -> list[str]:
        spec, config = self.spec, self.settings.config
        if spec.entrypoint is not None:
            return [*spec.entrypoint, *(spec.command or ())]
        return [*config.get("Entrypoint", ()), *(spec.command or config.get("Cmd", ()))]

    @cached_property
    def starting(self) -> dict[str, str]:
        """Its command, and the shell scripts that this leads to, which are found by their names alone."""
        scripts = {
            path: decode(file.content[: dockerfile.MAX_BYTES])
            for path, file in self.files.items()
            if path.startswith("public/") and (path.endswith(".sh") or re.match(rb"#!.*\b(ba|da|a)?sh\b", file.content))
        }
        found = {"its command": self.argv[2] if self.argv[1:2] == ["-c"] and self.argv[2:] else " ".join(self.argv)}
        for _ in range(3):
            named = set(re.findall(r"[\w.-]+", " ".join(found.values())))
            found |= {path: text for path, text in scripts.items() if posixpath.basename(path) in named}
        return found

    @property
    def installs_at_start(self) -> list[str]:
        lines = ((name, " ".join(words)) for name, text in self.starting.items() for words in installs.commands(text))
        return [f"`{line[:60]}` in {name}" for name, line in lines if _INSTALLER.match(line)]

    @property
    def sites(self) -> list[str]:
        """Those other than package registries from which the build downloads."""
        steps = [step for stage in self.stages for step in stage.own_steps]
        lines = [
            f"curl {step.text}" if step.keyword == "ADD" else step.script
            for step in steps
            if step.keyword in ("ADD", "RUN")
        ]
        return list(dict.fromkeys(site for line in lines for site in installs.read(line).outside))
