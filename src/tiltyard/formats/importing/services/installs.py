"""What a shell script installs and downloads, judged from its text alone."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?\s*([\"']?)([A-Za-z_]\w*)\1")
_LEADING = re.compile(r"\w+=.*|sudo|env|if|then|else|do|!|\{|time|exec|-[EH]")
_APT_VALUED = {"-o", "-t", "-c", "--target-release", "--option"}
_PIP_VALUED = re.compile(
    r"-[cefit]|--(constraint|editable|find-links|(extra-)?index-url|target|prefix|root|(no|only)-binary|trusted-host)"
)
_DEBIAN_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]+")
_DOWNLOADERS = {"curl", "wget", "git", "add-apt-repository"}
_ADDRESS = re.compile(r"(?:https?|ftp|git)://(?:HTTPS///)?(?:[^/@\s]*@)?([A-Za-z0-9][\w-]*(?:\.[\w-]+)+)")
_NOT_OUTSIDE = re.compile(r"127\.[\d.]+|0\.0\.0\.0|(deb|security)\.debian\.org")


@dataclass
class Installs:
    """`requirements` are the files given to `pip -r`. `outside` are sites other than a package registry."""

    debian: list[str] = field(default_factory=list)
    alpine: list[str] = field(default_factory=list)
    pypi: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)


def commands(script: str) -> Iterator[list[str]]:
    """The words of each simple command, from the program's name on. Here-documents and redirections are left out."""
    lines = iter(script.replace("\r\n", "\n").replace("\\\n", " ").split("\n"))
    for line in lines:
        if line.lstrip().startswith("#"):
            continue
        for _, end in _HERE_DOCUMENT.findall(line):
            next((each for each in lines if each.strip() == end), None)
        lexer = shlex.shlex(re.sub(r"\s#.*|(?<=\s)[0-9](?=>)", "", line[:20_000]), posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        try:
            tokens = list(lexer)
        except ValueError:
            tokens = line[:20_000].split()
        yield from filter(None, _split(tokens))


def _split(tokens: list[str]) -> Iterator[list[str]]:
    words: list[str] = []
    for token in (each := iter(tokens)):
        if re.fullmatch(r"&?[<>]+&?", token):
            next(each, None)
        elif re.fullmatch(r"[;&|()]+", token):
            yield words
            words = []
        elif words or not _LEADING.fullmatch(token):
            words.append(token if words else posixpath.basename(token))
    yield words


def read(script: str) -> Installs:
    """A word that the shell would have to expand is passed over."""
    found = Installs()
    for program, *words in commands(script):
        if re.fullmatch(r"python[\d.]*|uv", program) and "pip" in words[:2]:
            program, words = "pip", words[words.index("pip") + 1 :]
        if program in ("apt", "apt-get") and "install" in words:
            found.debian += _names(words, "install")
        elif program == "apk" and "add" in words:
            found.alpine += _names(words, "add")
        elif re.fullmatch(r"pip[\d.]*", program) and "install" in words:
            _add_pip(found, words[words.index("install") + 1 :])
        text = " ".join(words)
        if program in _DOWNLOADERS or re.match(r"(-\w+ )?deb(-src)? ", text):
            hosts = (host for host in _ADDRESS.findall(text) if not _NOT_OUTSIDE.fullmatch(host))
            found.outside = list(dict.fromkeys([*found.outside, *hosts]))
    return found


def _names(words: list[str], verb: str) -> list[str]:
    """Without their versions, which belong to the system that the script was written for."""
    start = words.index(verb)
    given = [word for before, word in zip(words[start:], words[start + 1 :], strict=False) if before not in _APT_VALUED]
    return [name for word in given if _DEBIAN_NAME.fullmatch(name := word.partition("=")[0])]


def _add_pip(found: Installs, words: list[str]) -> None:
    for before, word in zip(["", *words], words, strict=False):
        if before in ("-r", "--requirement"):
            found.requirements.append(word)
        elif not (_PIP_VALUED.fullmatch(before) or word.startswith(("-", ".", "/")) or "$" in word):
            found.pypi.append(word)
