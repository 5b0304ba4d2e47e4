"""A challenge's Dockerfile, and the files that it is built from."""

import posixpath
import re

from tiltyard.core import dockerfile
from tiltyard.formats.importing.cyberarena.placement import variables_of
from tiltyard.formats.importing.services.repository import Repository, join

FOLDER = "image"
_SETUID = re.compile(r"chmod +(-\S+ +)*(0?[4-7][0-7]{3}|[ua]*\+[rwx]*s)|\bsetcap ")


class ChallengeImage:
    def __init__(self, package: Repository) -> None:
        self._package = package
        if not (recipe := package.first(f"{FOLDER}/{name}" for name in ("Dockerfile", "dockerfile"))):
            raise package.bad(f"{FOLDER}/Dockerfile", "missing. Add it, since the challenge's image is built from it.")
        self.recipe = posixpath.basename(recipe)
        try:
            self._stages = dockerfile.stages_in(package.content(recipe), {})
            self._steps = self._stages[-1].steps
            self._variables = variables_of(self._steps)
        except ValueError as error:
            raise package.bad(recipe, f"this cannot be built: {error}. Correct it.") from None

    def _expand(self, text: str) -> str:
        return dockerfile.expand(text, self._variables)

    @property
    def exposed(self) -> list[int]:
        words = (self._expand(word) for step in self._steps if step.keyword == "EXPOSE" for word in step.words)
        return [int(found[1]) for word in words if (found := re.fullmatch(r"([0-9]{1,5})(/tcp)?", word))]

    @property
    def needs_setuid(self) -> bool:
        return any(step.keyword == "RUN" and _SETUID.search(step.text) for step in self._steps)

    def context(self) -> dict[str, str]:
        """The package's files that the build uses, by their paths in its context.

        A challenge's build script may add folders from beside `image/`, so a missing source is sought there.
        """
        package = self._package
        inside = {posixpath.relpath(path, FOLDER): path for path in package.files(FOLDER)}
        found = {name: inside[name] for name in (self.recipe, ".dockerignore") if name in inside}
        steps = (step for stage in self._stages for step in stage.steps if step.copies and not step.flag("from"))
        for source in (self._expand(word) for step in steps for word in step.words[:-1] if "://" not in word):
            named = {path: at for path, at in inside.items() if dockerfile.matched(source, path) is not None}
            beside = join(source.lstrip("/"))
            if not named and not beside.startswith("."):
                named = {path: path for path in package.files(beside)}
            if not named:
                package.notes.add("The Dockerfile copies these, which are missing, so it will not build", source)
            found |= named
        return found
