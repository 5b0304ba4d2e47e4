"""Sorts a service's files into a task's public/ and private/. It goes by names and words, so it can miss a hint."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from pathlib import PurePosixPath
from typing import Any

from tiltyard.core.task import File
from tiltyard.formats.importing import Converted
from tiltyard.formats.importing.services.repository import Repository, is_under
from tiltyard.formats.importing.writing import task_yaml
from tiltyard.store.tasks import TASK_FILE
from tiltyard.store.trees import MAX_BYTES, MAX_FILES

_ANYWHERE = re.compile(r"(?i)(^|/)([^/]*((ex|s)ploit|write-?up)[^/]*|expl\.[^/]*|\.github|\.git[a-z-]*\.ya?ml)(/|$)")
# Private only at the top of a repository. Inside the service's folder, the teams were given such files too.
_AT_TOP = re.compile(
    r"(?i)(checker[^/]*|docs?|documentation|patch(es)?|fix(es)?|solutions?|solve|pocs?|tests?|misc|slides)/"
    r"|((readme|notes?|todo)(\.txt)?|(checker|solve|solution|poc|metadata)\.\w+|[^/]*\.(md|rst|pdf|patch|diff|pcap))$"
)
_PROSE = re.compile(r"(?i)(\.(md|rst|adoc|txt)|(^|/)(readme|notes|todo))$")
_THIRD_PARTY = re.compile(r"(^|/)(node_modules|vendor|third[_-]?party)/|(\.min\.\w+|[.-]lock(\.\w+)?)$")
HINTS = re.compile(rb"(?i)\b(vuln(?!box)|exploit)")
_CHECKER = re.compile(rb"(?m)^[ \t]*(from|import) +(enochecker|ctf_gameserver|gamelib)")
_CACHE = re.compile(r"(?i)(^|/)(\.[^/.][^/]*|[^/]*cache[^/]*|node_modules|target)$")
_LICENCE = ("LICENSE", "LICENSE.txt", "LICENSE.md", "LICENCE", "COPYING")


def _fitting(repository: Repository, paths: list[str]) -> list[str]:
    """While they are too much for a task, the largest cache among them is left out."""
    sizes = {path: (repository.root / path).stat().st_size for path in paths}
    while (too_many := len(sizes) > MAX_FILES) or sum(sizes.values()) > repository.room:
        loads = dict.fromkeys(sizes, 1) if too_many else sizes
        total = sum(loads.values())
        folders = Counter[str]()
        for path, load in loads.items():
            for folder in (path, *map(str, PurePosixPath(path).parents)):
                folders[folder] += load
        caches = [
            each
            for each, load in folders.most_common()
            if load > total / 20 and _CACHE.search(each) and each not in loads
        ]
        if not caches:
            most = max((folder for folder, load in folders.items() if load > total / 2), key=len)
            limit = f"{MAX_FILES:,} files and {MAX_BYTES >> 20} MiB"
            raise repository.bad(most, f"with this, the task would pass its limit of {limit}. Make it smaller.")
        repository.notes.add("Left out, as caches too large for a task. The build must fetch them again", caches[0])
        sizes = {path: size for path, size in sizes.items() if not is_under(path, caches[0])}
    return list(sizes)


def publish(
    repository: Repository,
    paths: Iterable[str],
    base: str,
    checker: str,
    needed: Collection[str] = (),
    *,
    edit: Callable[[str, File], File] = lambda _, file: file,
) -> dict[str, File]:
    """The files that give nothing away, by their paths from `base`. A build asks for those in `needed` by name."""
    public, notes, private = {}, repository.notes, repository.real(checker)
    for path in _fitting(repository, sorted(set(paths))):
        own, shown = not _THIRD_PARTY.search(path), posixpath.relpath(path, base)
        by_name = any(
            is_under(each, private) or _AT_TOP.match(each) or (own and _ANYWHERE.search(each))
            for each in (path, repository.real(path))
        )
        file = None if by_name else edit(path, repository.take(path))
        hints = file and own and b"\0" not in file.content[:4096] and HINTS.search(file.content)
        if file and not (hints and _PROSE.search(path)) and not _CHECKER.search(file.content):
            public[shown] = file
            if hints:
                notes.add("Both sides can read these, which speak of vulnerabilities or exploits. Check them", path)
        elif path in needed:
            public[shown] = File(b"")
            notes.add("Emptied in public/, as the build needs them but they may give a flaw away", path)
        else:
            notes.add("Kept out of public/, as they may give a flaw away. Copy in any that the service needs", path)
    return public


def duel_task(
    repository: Repository, name: str, summary: str, keys: dict[str, Any], public: dict[str, File], checker: str
) -> Converted:
    """The checker goes in as it is, without the database that a run of it may have left."""
    files = {f"public/{path}": file for path, file in public.items()}
    left = f"{checker}/data" if repository.has(f"{checker}/data/WiredTiger") else None
    for path in _fitting(
        repository, [path for path in repository.files(checker) if not (left and is_under(path, left))]
    ):
        files[f"private/checker/{posixpath.relpath(path, checker)}"] = repository.take(path)
    if licence := repository.first(_LICENCE):
        files[licence] = repository.take(licence)
    repository.notes.add(
        "The task is unproved: no exploit is carried over as a reference solution, so nothing shows that a flag can be "
        "captured, and the bots neither attack nor patch"
    )
    head = {"version": 1, "game": "duel", "name": name, "summary": summary, "origin": "upstream", "unproved": True}
    return Converted(name, files | {TASK_FILE: task_yaml(head | keys)}, repository.notes.lines())
