"""Where each file of a challenge's source ends up in its running container, by its Dockerfile and its entrypoint."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator
from typing import Any

from tiltyard.core import dockerfile
from tiltyard.core.stage_settings import StageSettings
from tiltyard.formats.importing.services.repository import is_under, join
from tiltyard.formats.importing.writing import valid_name

# By the platform's custom, the entrypoint copies the first to the second, where the service runs and is edited.
PRISTINE, LIVE = "/opt/challenge_src", "/srv/challenge"


def variables_of(steps: list[dockerfile.Step]) -> dict[str, str]:
    """Raises ValueError for one that grows too large."""
    settings = StageSettings({}, {}, {})
    for step in steps:
        if step.keyword in ("ARG", "ENV"):
            settings.follow(step)
    return settings.variables


def shell_copies(script: str, variables: dict[str, str]) -> Iterator[tuple[str, str]]:
    """What a script's `cp` commands copy from one absolute path to another, as far as its text shows."""
    variables, folders = dict(variables), {"/opt", "/srv", "/tmp"}
    for command in re.split(r"\n|&&|\|\||;", script.replace("\\\n", " ")):
        try:
            # A variable that is not known leaves a mark, and is not taken for an empty one.
            known = dict.fromkeys(re.findall(r"\$\{?(\w+)", command), "$") | variables
            words = [dockerfile.expand(word, known)[:1000] for word in shlex.split(command[:4000], comments=True)]
        except ValueError:
            continue
        words = words[1:] if words[:1] in (["then"], ["do"], ["else"], ["export"]) else words
        paths = [word for word in words[1:] if not re.match(r"-|[0-9&]?>", word)]
        if len(words) == 1 and (found := re.fullmatch(r"(\w+)=(.*)", words[0])):
            variables[found[1]] = found[2]
        elif words[:1] == ["mkdir"]:
            folders |= {posixpath.normpath(path) for path in paths}
        elif words[:1] == ["cp"] and len(paths) > 1 and paths[-1].startswith("/") and "$" not in paths[-1]:
            into = paths[-1].endswith("/") or any(is_under(each, paths[-1]) for each in folders)
            into = into and not any(re.fullmatch(r"-[a-zA-Z]*T[a-zA-Z]*", word) for word in words)
            for source in (re.sub(r"/\*$", "/.", path) for path in paths[:-1]):
                name = posixpath.basename(source.rstrip("/")) if into else "."
                yield source if "$" in source else posixpath.normpath(source), join(paths[-1], name)


class SourcePlaces:
    def __init__(self, recipe: bytes) -> None:
        self._steps = dockerfile.stages_in(recipe, {})[-1].steps
        self._variables = variables_of(self._steps)

    def _expand(self, text: str) -> str:
        return dockerfile.expand(text, self._variables)

    def _copied(self, public: Collection[str]) -> dict[str, str]:
        """Where the Dockerfile puts each file or folder of the context."""
        places, workdir = {}, "/"
        for step in self._steps:
            if step.keyword == "WORKDIR":
                workdir = join(workdir, self._expand(step.text.strip("\"'")))
            elif step.copies and not step.flag("from"):
                *sources, to = map(self._expand, step.words)
                tops = {dockerfile.matched(source, path) for source in sources for path in public}
                for top in sorted(top or "." for top in tops if top is not None):
                    into = top in public and (to.endswith("/") or to == "." or len(sources) > 1)
                    places[join(workdir, to, posixpath.basename(top) if into else ".")] = top
        return places

    def in_place(self, public: dict[str, bytes]) -> dict[str, Any]:
        """The task's `service.in_place`."""
        copied = self._copied(public)
        copies, vendor = dict(copied), dict[str, str]()
        runs = "\n".join(step.text for step in self._steps if step.keyword == "RUN")
        built = [to for _, to in shell_copies(runs, self._variables)]
        for source, target in self._at_start(copied, public):
            if is_under(source, LIVE) or any(is_under(target, place) for place in copied):
                continue
            found = dict(_moved(copied, public, source, target))
            # What the image makes for itself, such as a copy of an installed library, is part of the source too.
            made = [path for path in built if is_under(path, source) and path != source] if found else [source]
            for path in made if is_under(target, LIVE) else ():
                if not any(is_under(path, place) for place in copies):
                    name = posixpath.basename(path)
                    name = f"vendor/{valid_name(name) + f'-{len(vendor)}' if f'vendor/{name}' in vendor else name}"
                    vendor[name] = path
                    found |= {join(target, posixpath.relpath(path, source)): name}
            copies |= found
        live_first = sorted(copies.items(), key=lambda each: not is_under(each[0], LIVE))
        return {"copies": dict(live_first), "vendor": vendor or None}

    def _at_start(self, copied: dict[str, str], public: dict[str, bytes]) -> list[tuple[str, str]]:
        """What the entrypoint copies."""
        words = [word for step in self._steps if step.keyword in ("ENTRYPOINT", "CMD") for word in step.words]
        paths = [path for word in words for _, path in _moved(copied, public, word, word) if path in public]
        script = "\n".join(public[path].decode(errors="replace") for path in paths)
        found = [each for each in shell_copies(script, self._variables) if re.fullmatch(r"/[^$*?]+", each[0])]
        if PRISTINE in script and LIVE in script and not any(is_under(target, LIVE) for _, target in found):
            return [*found, (PRISTINE, LIVE)]
        return found


def _moved(copied: dict[str, str], public: Collection[str], source: str, target: str) -> Iterator[tuple[str, str]]:
    """Where the context's files go when the image's `source` is copied to `target`."""
    for place, top in copied.items():
        if is_under(place, source):
            yield join(target, posixpath.relpath(place, source)), top
        elif is_under(source, place):
            inner = join(top, posixpath.relpath(source, place))
            yield from [(target, inner)] if any(is_under(path, inner) for path in public) else ()
