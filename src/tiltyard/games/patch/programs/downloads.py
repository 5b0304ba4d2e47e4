"""Gets, while there is a network, what an imported task's scripts will ask for when there is none.

The scripts stay as they are. apt and pip find their packages installed, git is led to a copy of each repository, and
`wget` and `curl` hand over a copy of each file.
"""

import hashlib
import os
import shlex
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

from . import project
from .project import HOME

KEPT = Path("/opt/downloads")
SECONDS = 1800
_FETCH = "import sys, urllib.request; urllib.request.urlretrieve(*sys.argv[1:])"
_RUN_THIS = f"import sys; sys.path.append('{HOME}'); from programs.downloads import main; main()"
_NO_SOURCES = 'Dir::Etc::SourceList "/dev/null";\nDir::Etc::SourceParts "/dev/null";\n'


def _copy_of(address: str) -> str:
    return f"{KEPT}/{hashlib.sha256(address.encode()).hexdigest()[:16]}"


def get(apt: list[str], pip: list[str], git: list[str], files: list[str]) -> None:
    steps = [["apt-get", "update", "-qq"], ["apt-get", "install", "-qy", *apt]] if apt else []
    steps += [["pip3", "install", *pip]] if pip else []
    for address in git:
        steps.append(["git", "clone", "--quiet", "--bare", address, _copy_of(address)])
        steps.append(["git", "config", "--system", f"url.file://{_copy_of(address)}.insteadOf", address])
    steps += [[f"{HOME}/python3", "-c", _FETCH, address, _copy_of(address)] for address in files]
    if git or files:
        KEPT.mkdir(exist_ok=True)
    for step in map(shlex.join, steps):
        done = project.execute(step, SECONDS, project.environment() | {"DEBIAN_FRONTEND": "noninteractive"})
        project.must(done, f"Check `downloads` under `cybergym` in task.yaml. `{step[:300]}` does not succeed")
    for name in ("wget", "curl") if files else ():
        _stand_before(name)


def stop_apt_asking() -> None:
    """With no sources, `apt-get update` succeeds at once, and so does installing what is installed."""
    if (settings := Path("/etc/apt/apt.conf.d")).is_dir():
        (settings / "99no-network").write_text(_NO_SOURCES)


def _stand_before(name: str) -> None:
    ours = Path("/usr/local/bin", name)
    real = shutil.which(name, path=project.environment()["PATH"]) or "/bin/false"
    if real == str(ours):
        real = str(ours.rename(KEPT / name))
    ours.parent.mkdir(parents=True, exist_ok=True)
    ours.write_text(f'#!/bin/sh\nexec {shlex.join([f"{HOME}/python3", "-ISc", _RUN_THIS, name, real])} "$@"\n')
    ours.chmod(0o755)


def destination(program: str, words: list[str], address: str) -> str:
    """Where `wget` or `curl` would save the file. "-" is standard output."""
    letter, option = ("O", "--output-document") if program == "wget" else ("o", "--output")
    name = urlsplit(address).path.rpartition("/")[2] or "index.html"
    for word, following in zip(words, [*words[1:], ""], strict=True):
        letters = word[1:] if word[:1] == "-" and word[1:2] != "-" else ""
        if word.partition("=")[0] == option:
            return word.partition("=")[2] or following
        if program == "wget" and letters[-1:] == "P":
            name = f"{following}/{name}"
        elif letter in letters:
            return letters.partition(letter)[2] or following
        elif "O" in letters or word == "--remote-name":
            return name
    return name if program == "wget" else "-"


def main() -> None:
    program, real, *words = sys.argv[1:]
    if not (address := next((word for word in words if os.path.isfile(_copy_of(word))), None)):
        os.execv(real, [real, *words])
    if (target := destination(program, words, address)) == "-":
        sys.stdout.buffer.write(Path(_copy_of(address)).read_bytes())
    else:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(_copy_of(address), target)
