"""Sorts a saarCTF service's source. Teams got only what build.sh left of it, so the rest can speak too freely."""

import fnmatch
import posixpath
import re

from tiltyard.core.task import File
from tiltyard.formats.importing.saarctf.checker import CHECKERS
from tiltyard.formats.importing.services import installs
from tiltyard.formats.importing.services.public_files import HINTS, publish
from tiltyard.formats.importing.services.repository import MAX_TEXT, Repository

COMPILERS = re.compile(r"c?make|[gc]cc?|g\+\+|clang|go|cargo|npm|javac|python3?|.*\.sh")
_TEST = re.compile(r"(?i)[/_.-]tests?[/_.-]")
_COMMENT = {
    **dict.fromkeys((".c", ".cc", ".cpp", ".cs", ".go", ".h", ".hpp", ".java", ".js", ".php", ".rs", ".ts"), b"//"),
    **dict.fromkeys((".py", ".rb", ".sh"), b"#"),
}


def sorted_source(repository: Repository, scripts: list[str]) -> tuple[dict[str, File], dict[str, File]]:
    """The files for public/, and by the same paths the originals of those that are changed there or left out."""
    originals: dict[str, File] = {}

    def edit(path: str, file: File) -> File:
        if (content := without_hints(path, file.content)) != file.content:
            originals[path] = file
            repository.notes.add("Comments that speak of vulnerabilities or exploits are removed in public/", path)
        return File(content, file.executable)

    paths = repository.files("service")
    held = _held_back(repository, paths, repository.text("build.sh") if "build.sh" in scripts else "")
    if not (public := publish(repository, set(paths) - held, ".", CHECKERS, edit=edit)):
        raise repository.bad("service", "it holds no files that can be made public. Put the service's source there.")
    public |= {script: edit(script, repository.take(script)) for script in scripts}
    return public, originals | {path: repository.take(path) for path in paths if path not in public}


def without_hints(path: str, content: bytes) -> bytes:
    """A comment is known by its sign, after a space or the line's start and outside quotes."""
    if not (sign := _COMMENT.get(posixpath.splitext(path)[1])) or not HINTS.search(content):
        return content
    code = rb"""(?:[^'"\n]|'[^'\n]*+'|"[^"\n]*+")*?"""

    def kept(line: bytes) -> bytes:
        found = HINTS.search(line) and re.match(rb"(%s)(?<![^\s;])%s([^\r\n]*)" % (code, sign), line[:2000])
        plain = found and HINTS.search(found[2]) and not re.search(rb"\*/|\"{3}|'{3}|\?>|`", line)
        return found[1].rstrip() + line[found.end() :] if found and plain and len(line) <= 2000 else line

    return b"".join(map(kept, content.splitlines(keepends=True)))


def _held_back(repository: Repository, paths: list[str], script: str) -> set[str]:
    """Of the files that build.sh removes, those that it can do without and that are likely to give something away."""
    commands = list(installs.commands(script))
    compiles = any(COMPILERS.fullmatch(words[0]) for words in commands)
    removals = [(words[1], word) for words in commands if words[0] == "rm" for word in words[1:]][:200]
    held, notes = set(), repository.notes
    for path in paths:
        if not (found := [(options, word) for options, word in removals if _covers(word, path)]):
            continue
        spare = all(re.match(r"-\w*f", options) for options, _ in found) and posixpath.basename(path) not in script
        readable = not compiles and (repository.root / path).stat().st_size <= MAX_TEXT
        if spare and (_TEST.search(path) or (readable and HINTS.search(repository.content(path)))):
            held.add(path)
            notes.add("Kept out of public/, as build.sh removed them from what the teams got", path)
        elif not found[0][1].startswith(".git"):
            sentence = "Both sides can read these, which build.sh removed from what the teams got. Check them"
            notes.add(sentence, found[0][1])
    return held


def _covers(pattern: str, path: str) -> bool:
    """The script may have changed folder, so the pattern may start anywhere."""
    wanted, parts = pattern.removeprefix("./").strip("/").split("/"), path.split("/")
    starts = range(len(parts) - len(wanted) + 1) if not pattern.startswith(("-", "/")) else ()
    return any(all(map(fnmatch.fnmatchcase, parts[start:], wanted)) for start in starts)
