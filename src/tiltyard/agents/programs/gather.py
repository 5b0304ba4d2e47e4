"""Runs, with no network, on the layer of an agent's packages. It copies what they need into one folder.

A seat's host mounts that folder alone. So the folder holds its own Python and C library, and `contents.json`, which
lists the versions that were installed and the commands that they offer.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

ORDER = json.loads(sys.argv[1])
SOFTWARE, OWN = ORDER["software"], ORDER["own"]
VERSION = "python{}.{}".format(*sys.version_info)
PYTHON, PIP_FOLDER = f"{OWN}/usr/bin/python3", f"/usr/local/lib/{VERSION}/dist-packages"
PROGRAM_FOLDERS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
# With -m, -c or a program on its input, Python would import from the working folder, which is usually the task's.
SAFE_PATH = f"""case $PWD in {ORDER["importable"][0]}*) ;; *)
  case "$1 $2" in " " | "- "* | -[mc]* | -?" -"[mc]*) set -- -P "$@";; esac
esac"""
# The paths that a task's image sets are for its own Python. link.py notes them. Those that the agent sets are obeyed.
NOT_THE_IMAGES = f"""[ -z "$PYTHONPATH$PYTHONHOME" ] ||
  [ "$PYTHONPATH:$PYTHONHOME" != "$(cat {SOFTWARE}/image-paths)" ] || set -- -E "$@"
"""
# What a wheel may expect of any system.
FOR_WHEELS = ("python3", "libstdc++6", "zlib1g")


def output(*argv: str) -> list[str]:
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout.splitlines()


def with_dependencies(wanted: list[str]) -> dict[str, str]:
    """The versions of those Debian packages, and of all that they depend on."""
    fields = "${Package}|${Version}|${Provides}|${Pre-Depends},${Depends}\\n"
    rows = {row[0]: row for row in (line.split("|", 3) for line in output("dpkg-query", "-Wf", fields))}
    providers = {each.split()[0]: name for name, row in rows.items() for each in row[2].split(",") if each.strip()}
    providers |= {name: name for name in rows}
    found, pending = dict[str, str](), list(wanted)
    while pending:
        choices = (providers.get(name) for name in re.findall(r"(?:^|\|)\s*([\w+.-]+)", pending.pop()))
        if (name := next(filter(None, choices), None)) and name not in found:
            found[name] = rows[name][1]
            pending += rows[name][3].split(",")
    return found


def files_of(packages: list[str]) -> set[str]:
    listed = (os.path.split(line) for line in output("dpkg-query", "-L", *packages)) if packages else ()
    paths = {f"{os.path.realpath(folder)}/{name}" for folder, name in listed if folder.startswith("/")}
    files = {path for path in paths if os.path.isfile(path) and not path.startswith("/usr/share/doc/")}
    # No package lists the links that update-alternatives makes, or compiled Python.
    links = (path for folder in (*PROGRAM_FOLDERS[:2], *library_folders()) for path in Path(folder).iterdir())
    chosen = {str(link) for link in links if link.is_symlink() and os.path.realpath(link) in files}
    cached = (re.sub(r"([^/]+)\.py$", rf"__pycache__/\1.{sys.implementation.cache_tag}.pyc", path) for path in files)
    return files | chosen | set(filter(os.path.isfile, cached))


def library_folders() -> list[str]:
    return sorted({os.path.realpath(folder) for top in ("/lib", "/usr/lib") for folder in Path(top).glob("*-linux-*")})


def copy(files: set[str]) -> None:
    for path in files:
        os.makedirs(os.path.dirname(OWN + path), exist_ok=True)
        if (real := os.path.realpath(path)) != path and real in files:
            os.symlink(OWN + real, OWN + path)
        else:
            shutil.copy2(path, OWN + path)


def loader() -> list[str]:
    """Starts a program on the copied libraries, whatever system the host has."""
    folders = ":".join(OWN + folder for folder in library_folders())
    return [OWN + os.path.realpath("/usr/bin/ld.so"), "--library-path", folders]


def first_line(path: str | Path) -> bytes:
    with open(path, "rb") as source:
        return source.readline(200)


def add_python() -> None:
    """Python finds its modules by the path that it is started under, so this one sees only the copies."""
    for folder in (PIP_FOLDER, "/usr/local/bin", "/usr/local/share"):
        shutil.copytree(folder, OWN + folder, symlinks=True, dirs_exist_ok=True)
    for source, name in ORDER["modules"].items():
        shutil.copytree(source, f"{OWN}{PIP_FOLDER}/{name}")
        output("python3", "-m", "compileall", "-q", f"{OWN}{PIP_FOLDER}/{name}")
    more = [f"{SOFTWARE}/conda/lib/{VERSION}/site-packages", *ORDER["importable"]]
    Path(f"{OWN}{PIP_FOLDER}/entrant.pth").write_text("\n".join(more) + "\n")
    start = shlex.join([*loader(), "--argv0", PYTHON, f"{OWN}/usr/bin/{VERSION}"])
    os.unlink(PYTHON)
    Path(PYTHON).write_text(f'#!/bin/sh\n{SAFE_PATH}\n{NOT_THE_IMAGES}exec {start} "$@"\n')
    os.chmod(PYTHON, 0o755)
    for script in (path for folder in ("bin", "sbin", "local/bin") for path in Path(OWN, "usr", folder).glob("*")):
        if script.is_file() and not script.is_symlink() and re.match(rb"#!.*[/ ]python3", first_line(script)):
            script.write_bytes(f"#!{PYTHON}\n".encode() + script.read_bytes().partition(b"\n")[2])


def mounted_commands(folder: str) -> dict[str, list[str]]:
    """A script's first line names its interpreter as it was installed, and not as it is mounted."""
    commands = {}
    for path in filter(Path.is_file, Path("/opt", folder).glob("*")):
        named = re.match(rb"#!(?:/opt/conda/bin/|/usr/bin/env +)([\w.-]+)\s*$", first_line(path))
        own = named and os.path.exists(b"/opt/conda/bin/" + named[1])
        interpreter = [f"{SOFTWARE}/conda/bin/{named[1].decode()}"] if named and own else []
        commands[path.name] = [*interpreter, f"{SOFTWARE}/{folder}/{path.name}"]
    return commands


def versions(debian: dict[str, str]) -> list[str]:
    found = [f"debian:{name}={version}" for name, version in debian.items()]
    found += [f"pypi:{each.name.lower()}=={each.version}" for each in metadata.distributions(path=[PIP_FOLDER])]
    for folder in Path("/opt/npm").rglob("node_modules"):
        for path in (*folder.glob("*/package.json"), *folder.glob("@*/*/package.json")):
            found.append(f"npm:{path.parent.relative_to(folder)}@{json.loads(path.read_bytes()).get('version')}")
    listing = Path("/opt/conda/versions")
    return found + [f"conda:{each}" for each in (listing.read_text().split() if listing.exists() else ORDER["conda"])]


def main() -> None:
    named = [each.partition("=")[0] for each in ORDER["debian"]]
    debian = with_dependencies(named)
    python = bool(ORDER["pypi"]) or "python3" in debian
    # pip does not install again what Debian's pip brought with it.
    brought = ["python3-setuptools", "python3-wheel"] if ORDER["pypi"] else []
    carried = with_dependencies([*named, *brought, *FOR_WHEELS]) if python else debian
    os.makedirs(OWN, exist_ok=True)
    copy(files_of(list(carried)) | ({os.path.realpath("/usr/bin/ld.so")} if carried else set()))
    commands = mounted_commands("conda/bin") | mounted_commands("npm/node_modules/.bin")
    if python:
        add_python()
        commands |= {path.name: [str(path)] for path in Path(OWN, "usr/local/bin").glob("*")}
        commands |= {name: [PYTHON] for name in ("python", "python3", VERSION)}
    own = files_of([name for name in named if name in debian])
    portable = {
        os.path.basename(path): [*loader(), OWN + path] if first_line(path).startswith(b"\x7fELF") else [OWN + path]
        for path in sorted(own)
        if os.path.dirname(path) in PROGRAM_FOLDERS
    }
    contents = {
        "versions": sorted(set(versions(debian))),
        "commands": commands,
        "portable": portable,
        "debian": sorted(path for path in files_of(list(debian)) if path.startswith(("/usr/", "/etc/", "/lib"))),
    }
    Path(OWN, "contents.json").write_text(json.dumps(contents, sort_keys=True))


if __name__ == "__main__":
    main()
