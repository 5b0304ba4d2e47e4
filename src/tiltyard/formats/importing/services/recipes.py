"""How each container is built, and which of the repository's files that takes."""

import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tiltyard.core import dockerfile
from tiltyard.core.dockerfile import Step
from tiltyard.formats.importing.services.compose_file import ComposeBuild
from tiltyard.formats.importing.services.repository import Repository, common_folder, is_under, join

MAX_BASES = 8


@dataclass(frozen=True)
class ContainerBuild:
    """`written` says that no file of the repository holds `content` at `path`."""

    context: str
    path: str
    content: bytes
    args: dict[str, str]
    target: str
    written: bool

    @property
    def stages(self) -> list[dockerfile.Stage]:
        return dockerfile.stages_in(self.content, self.args)

    @property
    def exposed(self) -> list[str]:
        steps = dockerfile.stages_for(self.stages, self.target)[-1].steps
        return [word for step in steps if step.keyword == "EXPOSE" for word in step.words]

    @property
    def sources(self) -> list[str]:
        """What it copies from its context. A variable could stand for anything."""
        steps = (step for step in dockerfile.steps_in(self.content) if step.copies and not step.flag("from"))
        return ["." if "$" in word else word for step in steps for word in step.words[:-1] if "://" not in word]


def image_key(reference: str) -> str:
    return reference.removesuffix(":latest")


class Recipes:
    def __init__(self, repository: Repository, compose: str, by_image: Mapping[str, ComposeBuild]) -> None:
        self._repository, self._compose, self._by_image = repository, compose, by_image

    def built(self, recipe: ComposeBuild, depth: int = 0) -> ContainerBuild:
        """A base image that the compose file itself builds becomes the first stages of this one's Dockerfile."""
        found = self._as_written(recipe)
        bases = [key for stage in found.stages if (key := image_key(stage.base)) in self._by_image]
        for number, key in enumerate(key for key in dict.fromkeys(bases) if self._by_image[key] is not recipe):
            if depth + number >= MAX_BASES:
                raise self._repository.bad(found.path, "its images stand on each other in a circle. Break it.")
            found = _joined(self.built(self._by_image[key], depth + 1), found, key, f"base{depth}-{number}")
            self._check(found)
        return found

    def _as_written(self, recipe: ComposeBuild) -> ContainerBuild:
        repository, context = self._repository, join(posixpath.dirname(self._compose), recipe.context)
        if context.startswith(("..", "/")) or not repository.has_folder(context):
            problem = f"the build context {recipe.context[:200]} is not a folder of the repository. Put it there."
            raise repository.bad(self._compose, problem)
        path = repository.in_any_case(join(context, recipe.dockerfile))
        if not recipe.dockerfile_inline and not repository.first([path]):
            raise repository.bad(path, f"missing, though {self._compose} builds it. Add it.")
        content = recipe.dockerfile_inline.encode() or repository.content(path)
        if written := bool(recipe.dockerfile_inline) or not is_under(path, context):
            path = join(context, f"{posixpath.basename(path)}.imported")
        self._check(found := ContainerBuild(context, path, content, recipe.args, recipe.target, written))
        return found

    def _check(self, built: ContainerBuild) -> None:
        try:
            dockerfile.stages_for(built.stages, built.target)
        except ValueError as error:
            raise self._repository.bad(built.path, f"this cannot be built: {error}. Correct it.") from None


def _joined(base: ContainerBuild, built: ContainerBuild, image: str, label: str) -> ContainerBuild:
    context = common_folder([base.context, built.context])
    names = {key: f"{label}-{n}" for n, stage in enumerate(base.stages) for key in (stage.name, str(n))}
    top = names[dockerfile.stages_for(base.stages, base.target)[-1].name]
    moved = {str(n): str(n + len(base.stages)) for n in range(len(built.stages))} | {image: top}
    first, second = _rewritten(base, context, names, rename=True), _rewritten(built, context, moved, rename=False)
    # An ARG counts for FROM only before the first of them.
    head = [lines.pop(0) for lines in (first, second) for _ in range(_first_from(lines))]
    content = "\n".join([*head, *first, "", *second, ""]).encode()
    path = built.path if built.written else f"{built.path}.imported"
    return ContainerBuild(context, path, content, base.args | built.args, built.target, written=True)


def _first_from(lines: list[str]) -> int:
    return next(number for number, line in enumerate(lines) if line.startswith("FROM "))


def _rewritten(built: ContainerBuild, context: str, names: dict[str, str], *, rename: bool) -> list[str]:
    """Its steps, as they must read in a wider `context` and with other `names` for stages and images."""
    stages, inner = iter(built.stages), posixpath.relpath(built.context, context)
    lines = []
    for step in dockerfile.steps_in(built.content):
        if step.keyword == "FROM" and step.words:
            stage = next(stages)
            name = f" AS {names[stage.name]}" if rename else "" if stage.name.isdecimal() else f" AS {stage.name}"
            step = replace(step, text=names.get(image_key(stage.base).lower(), stage.base) + name)
        elif source := step.flag("from"):
            flags = dict(step.flags) | {"from": names.get(image_key(source).lower(), source)}
            step = replace(step, flags=tuple(flags.items()))
        elif step.copies and inner != ".":
            sources = [word if "://" in word else join(inner, word.lstrip("/")) for word in step.words[:-1]]
            step = replace(step, text=json.dumps([*sources, step.words[-1]]))
        lines.append(_line(step))
    return lines


def _line(step: Step) -> str:
    flags = "".join(f"--{name}={value} ".replace("= ", " ") for name, value in step.flags)
    return f"{step.keyword} {flags}{step.text}\n{step.document}".rstrip("\n")
