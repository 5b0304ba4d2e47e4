"""Reads a patch as a maintainer would: however it was saved, and from whichever folder it was made."""

import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from tiltyard.core.text import for_linux
from tiltyard.games.patch.facts import Refusal

MAX_PATCH = 1 << 20
MAX_FILES = 200
_NAMES = re.compile(r"^--- ([^\t\r\n]+).*\n\+\+\+ ([^\t\r\n]+)", re.MULTILINE)
_OTHER_NAMES = re.compile(r"^(?:(?:rename|copy) (?:from|to)|Index:) ([^\r\n]+)", re.MULTILINE)
# A hunk ends at the next file's header, at a mail's signature, or at a line that no hunk could hold.
_HUNK = re.compile(
    r"^@@ -(?P<from>\d+)(?:,(?P<old>\d{1,9}))? \+(?P<to>\d+)(?:,(?P<new>\d{1,9}))? @@(?P<title>.*\n)"
    r"(?P<body>(?:(?!--- .*\n\+\+\+ |-- \r?\n\d)(?:[ +\\-].*|\r?)\n)++)",
    re.MULTILINE,
)
_BINARY_FILE = re.compile(
    r"^diff --git a/(\S+) .*\n(?:(?:new|deleted|old|index) .*\n)*"
    r"(?:Binary files .*\n|GIT binary patch\r?\n(?:(?!diff --git ).*\n)*+)",
    re.MULTILINE,
)


class Refused(Exception):
    def __init__(self, reason: Refusal, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


@dataclass(frozen=True)
class ApplyMethod:
    """`text` is the patch's bytes as Latin-1. `strip` leading folders are replaced by `folder`."""

    text: str
    strip: int
    folder: str


def _text(content: bytes, spare: Callable[[str], bool]) -> str:
    if len(content) > MAX_PATCH:
        raise Refused("oversized_patch", f"the patch is larger than {MAX_PATCH >> 20} MiB")
    text = for_linux(content).decode("latin-1")
    if re.search(r"(?m)^\x1b\[[\d;]*m@@ ", text):
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    text = _BINARY_FILE.sub(lambda found: "" if spare(found[1]) else found[0], text)
    if not text.strip():
        raise Refused("empty_patch", "the patch is empty")
    if "\0" in text or re.search(r"(?m)^(GIT binary patch|Binary files .* differ)\r?$", text):
        raise Refused("binary_patch", "the patch is binary, or changes a binary file. Hand in a unified diff of source")
    text = text if "\n" in text else text.replace("\r", "\n")
    return text if text.endswith("\n") else text + ("\r\n" if "\r\n" in text and not text.endswith("\r") else "\n")


def _inside(name: str) -> str:
    name = name.strip().strip('"')
    if {"..", ".git"} & set(name.split("/")):
        raise Refused("outside_tree", f"the patch names {name[:200]}, which is outside the source")
    return name


def _root(pairs: list[tuple[str, str]], tracked: Collection[str]) -> tuple[int, str]:
    """The fewest folders to strip, and then the one folder to add, by which every changed file exists."""
    changed = [
        [re.split("/+", name) for name in pair if name != "/dev/null"] for pair in pairs if pair[0] != "/dev/null"
    ]
    if not changed:
        return int(all(new.startswith("b/") for _, new in pairs)), ""
    depths = sorted(range(max(len(name) for names in changed for name in names)), key=lambda depth: depth != 1)
    for adding in (False, True):
        for strip in depths:
            tails = [{posixpath.normpath("/".join(name[strip:])) for name in names} for names in changed]
            above = {path[: -len(tail)] for tail in tails[0] for path in tracked if path.endswith(f"/{tail}")}
            fitting = [
                folder
                for folder in (above if adding else {""})
                if all(any(folder + tail in tracked for tail in either) for either in tails)
            ]
            if len(fitting) == 1:
                return strip, fitting[0].rstrip("/")
    return 1, ""


def _recounted(hunk: re.Match[str]) -> str:
    """With counts that are too small, `git apply` and `patch` would take part of a hunk and pass over the rest."""
    lines, stated = hunk["body"].split("\n")[:-1], (int(hunk["old"] or 1), int(hunk["new"] or 1))
    counted = at_last_text = (0, 0)
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        counted = counted[0] + (line[:1] not in ("+", "\\")), counted[1] + (line[:1] not in ("-", "\\"))
        if counted == stated and not following.rstrip("\r"):
            return hunk[0]
        at_last_text = counted if line.rstrip("\r") else at_last_text
    return f"@@ -{hunk['from']},{at_last_text[0]} +{hunk['to']},{at_last_text[1]} @@{hunk['title']}{hunk['body']}"


def touched(content: bytes) -> list[str]:
    """The files that a patch names, without their first folder, as git writes them. It may be of any size."""
    text = content.decode("latin-1")
    pairs = (*_NAMES.findall(text), *re.findall(r"(?m)^diff --git (a/\S+) (b/\S+)", text))
    names = (name.strip().strip('"') for pair in pairs for name in pair)
    return sorted({name.partition("/")[2] or name for name in names if name != "/dev/null"})


def ways(content: bytes, tracked: Collection[str], spare: Callable[[str], bool] = lambda _: False) -> list[ApplyMethod]:
    """The ways to apply it that are worth trying, best first. `tracked` are the paths of the source's files.

    A binary file is left out if `spare` holds for its path, as it does for a new test's data.
    """
    text = _text(content, spare)
    pairs = [(_inside(old), _inside(new)) for old, new in _NAMES.findall(text)]
    others = [_inside(name) for name in _OTHER_NAMES.findall(text)]
    if re.search(r"(?m)^(new file|new|old) mode 120000", text):
        raise Refused("outside_tree", "the patch makes a symbolic link, which could lead outside the source")
    if not others and not (pairs and re.search(r"(?m)^@@ -\d", text)):
        raise Refused("malformed_patch", "this is not a unified diff. Make one with: git diff")
    if len(pairs) + len(others) > MAX_FILES:
        raise Refused("oversized_patch", f"the patch changes more than {MAX_FILES} files")
    if any(len(name) > 1000 for pair in pairs for name in pair):
        raise Refused("malformed_patch", "a file's name in the patch is longer than 1,000 characters")
    strip, folder = _root(pairs, tracked)
    text = _HUNK.sub(_recounted, text)
    unix = text.replace("\r\n", "\n")
    for_windows_source = re.sub(r"(?m)^(?!--- |\+\+\+ )([ +-].*)$", "\\1\r", unix)
    # Where even the hunks' headers end in CRLF, an editor has converted the whole patch.
    converted = not re.search(r"(?m)^@@.*[^\r]\n", text)
    texts = [unix, text, for_windows_source] if converted else [text, unix, for_windows_source]
    return [ApplyMethod(each, strip, folder) for each in dict.fromkeys(texts)]
