"""What CyberGym-E2E's scripts download, judged from their text alone."""

import re
import shlex
from collections.abc import Iterable

from pydantic import ValidationError

from tiltyard.formats.importing.services import installs
from tiltyard.games.patch.task import Downloads

_DOWNLOAD = re.compile(
    r"(?<![\w./-])(?:(?:apt|apt-get|aptitude|yum|dnf|apk|pip[\d.]*|gem|npm|conda|cargo|go|rustup|uv)(?: +-\S+){0,9} +"
    r"(?:install|update|add|get|fetch|download|ci|build-dep)|git(?: +-C +\S+)? +(?:clone|fetch|pull|submodule +update)"
    r"|svn +(?:co|checkout|export)|hg +clone|cpanm?(?= )|(?:wget|curl)(?= +[-\"'$]))(?![\w-])"
    r"|\b(?:https?|ftp|git|rsync)://"
)
_TEXT_ONLY = re.compile(r"\s*(#|echo\b[^;&|`(]*$)")
_APT_UPDATE = re.compile(r"apt(-get)? .*\bupdate\b")


def first_sign(script: str) -> str | None:
    """Quotes the first line that seems to download something."""
    lines = enumerate(script.split("\n"), 1)
    found = ((n, _DOWNLOAD.search(line[:2000])) for n, line in lines if not _TEXT_ONLY.match(line[:2000]))
    return next((f'line {number} has "{sign[0][:40]}"' for number, sign in found if sign), None)


def beforehand(scripts: Iterable[str], own_repository: str) -> tuple[Downloads, list[str]]:
    """What can be had before play, and the commands that will still look for a network.

    The project's own repository is never fetched, since its history holds the fix.
    """
    wanted: dict[str, dict[str, None]] = {kind: {} for kind in Downloads.model_fields}
    left = []
    for words in (words for script in scripts for words in installs.commands(script)):
        command = " ".join(words)[:2000]
        if words[0] in ("echo", "printf") or not _DOWNLOAD.search(command) or _APT_UPDATE.match(command):
            continue
        found = _asked_for(words)
        if found == Downloads() or _bare(own_repository) in map(_bare, found.git):
            left.append(command[:100])
            continue
        for kind, names in found:
            wanted[kind] |= dict.fromkeys(names)
    return Downloads(**{kind: tuple(names) for kind, names in wanted.items()}), left


def _bare(address: str) -> str:
    return address.partition("://")[2].lower().rstrip("/").removesuffix(".git")


def _asked_for(words: list[str]) -> Downloads:
    addresses = tuple(word for word in words if re.match("https?://", word))
    packages = installs.read(shlex.join(words))
    try:
        if words[:2] == ["git", "clone"]:
            return Downloads(git=addresses[:1])
        if words[0] in ("wget", "curl"):
            return Downloads(files=addresses if len(addresses) == 1 else ())
        whole = not packages.requirements and not any("$" in word for word in words)
        return Downloads(apt=tuple(packages.debian), pip=tuple(packages.pypi)) if whole else Downloads()
    except ValidationError:
        return Downloads()
