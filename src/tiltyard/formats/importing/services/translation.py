"""Translates one container into a task's own `packages`, `build` and `start`, if every step of it is understood.

The files keep their places in the image, and belong to root. Only the folders that it keeps data in can be written to.
"""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tiltyard.compose.requirements import folder_packages
from tiltyard.core import dockerfile
from tiltyard.core.dockerfile import Step
from tiltyard.core.stage_settings import PATH, StageSettings
from tiltyard.core.task import File
from tiltyard.core.text import decode
from tiltyard.core.topology import Packages
from tiltyard.formats.importing.services import installs
from tiltyard.formats.importing.services.container_text import ContainerText
from tiltyard.formats.importing.services.imports import parsed
from tiltyard.formats.importing.services.known_packages import with_wheel
from tiltyard.formats.importing.services.repository import is_under, join
from tiltyard.formats.importing.writing import Notes
from tiltyard.games.duel.task import CODE, DATA
from tiltyard.sandbox.stand_ins import stand_in_for
from tiltyard.sandbox.stand_ins.context.commands import FROM_ALPINE, RENAMED, renamed

LAUNCH, SEEDS, AS_SERVICE = "launch", "/opt/launch/data", "/opt/launch/bin"
_PATH = f"/opt/conda/bin:/node_modules/.bin:{PATH}"
_PIP = r"(python[\d.]* -m )?pip[\d.]*( -\S+)*"
_PLAIN_PIP = re.compile(
    r"-[rcUq]+|--(requirement|upgrade|quiet|user|(no-cache|break-|disable|root-user.*=|.*timeout).*)"
)
_USERS = re.compile(r"(useradd|adduser) .*")
# These only look after an image's size, its package lists or its users.
_NEEDLESS = re.compile(
    rf"apt(-get)?( -\S+)* (update|upgrade|clean|autoremove)\b.*|apk( -\S+)* (update|upgrade|del)\b.*|{_PIP} cache .*"
    r"|rm -\w+( /(var/(lib/apt|cache)|tmp|var/tmp|root/\.cache)\S*)+"
    r"|python[\d.]* -m ensurepip.*|npm cache .*|set -\w+.*"
    r"|(useradd|adduser|groupadd|addgroup|usermod|chown) .*"
)
# These do no harm if they are run again, as they are for each patch.
_REPEATABLE = re.compile(
    r"cd|chmod|cp|mv|rm|touch|ls|ln -\w*f\w*|make|gcc|g\+\+|cc|strip|tsc|npm run|python[\d.]* -m compileall"
)
_COMPILES = re.compile(r"(make|gcc|g\+\+|cc|strip)\b")
_NEEDS_ROOT = re.compile(
    r"\b(nginx|apache2?|php-fpm|sshd|openssh-server|crond?|xinetd|supervisor\w*|systemctl|postgres\w*|mysqld?|mariadb\w*"
    r"|mongod|nsjail|chroot|iptables|useradd|setuid|setgid|setcap|setpriv|mount)\b|\bservice \S+ (re)?start|,su(-d)?="
)
_WITHOUT_WHEELS = re.compile(r"(?i)(uwsgi|psycopg2|mysqlclient|pycrypto|bjoern)(?![\w-])")
_COMPILED_AT_INSTALL = re.compile(r"(sqlite3|better-sqlite3|bcrypt|argon2|canvas|puppeteer|prisma)(@|$)")
_SAME_IN_ALPINE = re.compile(r"bash|curl|gcc|g\+\+|git|make|openssl|socat|sudo|wget|python3-pip")
_TAKEN = (CODE, DATA, "/root", "/etc/ssh", "/opt/launch", "/opt/conda", "/opt/npm", "/proc", "/dev")
_SYSTEM = re.compile(r"/(bin|etc|home|lib|opt|run|sbin|srv|usr(/.*)?|var(/lib|/log|/run)?)?")
_OF_ROOT = "chmod chown gosu runuser su su-exec sudo"
_FLAG_VALUES = ("-o", "-t", "--virtual", "--timeout", "--default-timeout", "--retries")


class Untranslatable(ValueError):
    """Its text ends the sentence "It keeps its container, because"."""


class Translation:
    def __init__(self, container: ContainerText) -> None:
        """Raises ValueError."""
        self._container, self._spec = container, container.spec
        self._packages: dict[str, list[str]] = {"debian": [], "pypi": [], "npm": [], "conda": []}
        self._lines: list[str] = []
        self._placed: dict[str, File] = {}
        self._folders: list[str] = []
        self._users = 0
        self._settings = StageSettings({}, self._spec.args, container.stage.defaults)
        self._workdir = "/"
        self.base = container.base_of(container.stage)
        self._stand_on(self.base)
        for step in container.stage.steps:
            self._settings.follow(step)
            self._workdir = self._settings.workdir
            self._follow(step)
        self._mount()
        self.writable = self._data_folders()
        self._refuse_what_needs_a_container()

    def _stand_on(self, image: str) -> None:
        found = stand_in_for(image) if image != "scratch" else None
        if not found or found.stage not in ("", "python", "node"):
            raise Untranslatable(f"it stands on {image}, and not on python, node, debian, ubuntu or alpine")
        if found.stage == "node":
            self._packages["conda"] += found.conda[:1]
        self._lines += [f"ln -sf /usr/bin/python3 /usr/local/bin/{name}" for name in ("python", "python3")]

    def _follow(self, step: Step) -> None:
        if step.keyword in ("COPY", "ADD", "RUN") and (step.document or {*dict(step.flags)} - {"chown", "chmod"}):
            raise Untranslatable(f"line {step.lines[0]} has a here-document or an option such as --from")
        if step.keyword == "WORKDIR":
            self._make_folder(self._workdir)
        elif step.keyword in ("COPY", "ADD"):
            *sources, target = self._settings.words(step)
            for source in sources:
                if step.keyword == "ADD" and re.search(r"://|\.(tar|t?gz|bz2|xz)$", source):
                    raise Untranslatable(f"line {step.lines[0]} downloads or unpacks a file")
                into = len(sources) > 1 or target.rpartition("/")[2] in ("", ".")
                self._copy(join(self._spec.build or ".", source.lstrip("/")), join(self._workdir, target), into)
        elif step.keyword == "RUN":
            commands = [step.listed] if step.listed else _commands(step, self._settings)
            if kept := [line for words in commands if (line := self._run(words, step))]:
                self._lines.append(
                    f"({_entering(self._settings.workdir, self._settings.variables)}; {'; '.join(kept)})"
                )

    def _make_folder(self, path: str) -> None:
        if path not in self._folders:
            self._folders.append(path)
            self._lines += [f"mkdir -p {shlex.quote(path)}"] * (path != "/")

    def _copy(self, pattern: str, target: str, into: bool) -> None:
        public = {
            path.removeprefix("public/"): file
            for path, file in self._container.files.items()
            if is_under(path, "public")
        }
        tops = {path: top for path in public if (top := dockerfile.matched(pattern, path)) is not None}
        if not tops:
            raise Untranslatable(f"public/ lacks {pattern}, which it copies")
        for top in dict.fromkeys(tops.values()):
            is_folder = (
                into or target in self._folders or any(is_under(p, target) and p != target for p in self._placed)
            )
            place = (
                join(target, posixpath.basename(top))
                if top in public and (is_folder or _SYSTEM.fullmatch(target))
                else target
            )
            self._make_folder(posixpath.dirname(place) if top in public else place)
            self._lines.append(shlex.join(["cp", "-RfT", "--preserve=timestamps", f"./{top}", place]))
            below = (path for path in tops if tops[path] == top)
            self._placed |= {join(place, posixpath.relpath(path, top or ".")): public[path] for path in below}

    def _run(self, words: list[str], step: Step) -> str:
        """What is left of a command for the build."""
        line = " ".join(words)
        self._users += bool(_USERS.fullmatch(line))
        if _NEEDLESS.fullmatch(line) or self._install(words, line):
            return ""
        if words[0] == "mkdir":
            for path in (word for word in words[1:] if not re.fullmatch(r"-.*|[0-7]{3,4}", word)):
                self._make_folder(join(self._workdir, path))
            return ""
        if not re.match(rf"({_REPEATABLE.pattern})( |$)", line) or re.match(
            r"chmod (-\w+ )?(\w*\+\w*s|[2-7]\d{3})", line
        ):
            raise Untranslatable(f"line {step.lines[0]} runs `{line[:40]}`")
        self._workdir = join(self._workdir, words[-1]) if words[0] == "cd" else self._workdir
        self._packages["debian"] += ["build-essential"] * bool(_COMPILES.match(line))
        return " ".join(word if re.fullmatch(r"[\w./*?-]+", word) else shlex.quote(word) for word in words)

    def _install(self, words: list[str], line: str) -> bool:
        verb = next((n for n, word in enumerate(words) if word in ("install", "add", "ci", "i")), len(words))
        given = [
            word for before, word in zip(words[verb:], words[verb + 1 :], strict=False) if before not in _FLAG_VALUES
        ]
        names = [word for word in given if not word.startswith("-")]
        if verb == len(words):
            return False
        if words[0] in ("apt", "apt-get", "apk"):
            self._packages["debian"] += [each for name in names for each in _in_debian(name, words[0] == "apk")]
        elif re.match(rf"{_PIP} install", line):
            self._pip(given)
        elif words[0] == "npm" and self._packages["conda"]:
            self._packages["npm"] += names or self._npm(line)
        else:
            return False
        return True

    def _pip(self, given: list[str]) -> None:
        if odd := [word for word in given if word.startswith("-") and not _PLAIN_PIP.fullmatch(word)]:
            raise Untranslatable(f"it gives pip the option {odd[0][:40]}")
        lines = [
            f"{before} .{join(self._workdir, word)}" if before in ("-r", "-c", "--requirement") else word
            for before, word in zip(["", *given], given, strict=False)
            if not word.startswith("-")
        ]
        if any(re.fullmatch(r"\./?", line) for line in lines):
            raise Untranslatable("it installs its own source with pip")
        files = {path[1:]: file for path, file in self._placed.items()}
        moved = {f"image/{path}": file for path, file in files.items()}
        listing = File("\n".join(line.replace(" ./", " image/") for line in lines).encode())
        found = folder_packages(Path(), moved | {"requirements.txt": listing}).pypi
        self._packages["pypi"] += [name for name in found if not re.match(r"(pip|setuptools|wheel)(?![\w-])", name)]

    def _npm(self, line: str) -> list[str]:
        files = {
            name: file
            for name in ("package.json", "package-lock.json")
            if (file := self._placed.get(join(self._workdir, name)))
        }
        if "package.json" not in files:
            raise Untranslatable("its npm finds no package.json")
        found = list(folder_packages(Path(), files).npm)
        if not re.search(r"prod|omit", line) and self._settings.variables.get("NODE_ENV") != "production":
            tools = json.loads(decode(files["package.json"].content)).get("devDependencies", {})
            found += folder_packages(Path(), {"package.json": File(json.dumps({"dependencies": tools}).encode())}).npm
        return found

    def _mount(self) -> None:
        for target, source in self._spec.mounts.items():
            self._copy(source, target, into=False)

    def _data_folders(self) -> list[str]:
        """Its volumes, and each folder that it makes and copies nothing into."""
        home = self._spec.workdir or self._settings.workdir
        mounted = [target for target in self._spec.mounts if target in self._folders]
        empty = [
            f for f in self._folders if not any(is_under(path, f) for path in self._placed) and not _SYSTEM.fullmatch(f)
        ]
        named = [*self._spec.volumes, *mounted, *self._settings.config.get("Volumes", ()), *empty]
        found = {join(path) for path in named if not is_under(path, "/tmp")}
        if code := next((f for f in found if _SYSTEM.fullmatch(f) or (f in mounted and is_under(home, f))), None):
            raise Untranslatable(f"it mounts a folder at {code}")
        return sorted(folder for folder in found if not any(is_under(folder, other) for other in found - {folder}))

    def _refuse_what_needs_a_container(self) -> None:
        container, packages = self._container, self._packages
        started = [" ".join(words) for text in container.starting.values() for words in installs.commands(text)]
        newer = [
            path for path, file in self._placed.items() if path.endswith(".py") and not parsed(decode(file.content))
        ]
        found = {
            "it has no command": [""] * (not container.argv),
            "it has more than one user": [""] * (self._users > 1),
            "it installs packages as it starts": [""] * len(container.installs_at_start),
            "it needs root for ": [
                sign[0] for line in (*started, *packages["debian"]) if (sign := _NEEDS_ROOT.search(line))
            ],
            "Python 3.11 cannot read ": newer,
            "PyPI has no wheel of ": list(filter(_WITHOUT_WHEELS.match, packages["pypi"])),
            "npm runs a script to install ": list(filter(_COMPILED_AT_INSTALL.match, packages["npm"])),
            "it puts files in ": [
                top for top in _TAKEN for p in (*self._placed, *self._folders, *self.writable) if is_under(p, top)
            ],
            "it has its own public/": [LAUNCH for path in container.files if is_under(path, f"public/{LAUNCH}")],
        }
        if cause := next((f"{start}{subjects[0][:80]}" for start, subjects in found.items() if subjects), None):
            raise Untranslatable(cause)

    def packages(self, others: dict[str, Any], notes: Notes) -> dict[str, list[str]]:
        found = {kind: [*dict.fromkeys([*others.get(kind, ()), *names])] for kind, names in self._packages.items()}
        found["pypi"] = [with_wheel(line, notes) for line in found["pypi"]]
        try:
            Packages.model_validate(found)
        except ValidationError as error:
            raise Untranslatable(f"{str(error.errors()[0]['input'])[:80]} is not a package's name") from None
        return {kind: names for kind, names in found.items() if names}

    def scripts(self) -> dict[str, File]:
        as_service = (resources.files(__package__) / "programs/as_service.sh").read_bytes()
        made = {"build.sh": self._build_script(), "start.sh": self._start_script()}
        found = {name: "".join(f"{line}\n" for line in lines).encode() for name, lines in made.items()}
        return {
            f"public/{LAUNCH}/{name}": File(text, True)
            for name, text in (found | {"as_service.sh": as_service}).items()
        }

    def _build_script(self) -> Iterator[str]:
        yield "#!/bin/sh -e"
        yield f"# Takes the place of {self._spec.recipe.removeprefix('public/')}, which is not read."
        yield f"export PATH={_PATH}"
        yield f"mkdir -p {AS_SERVICE} {SEEDS}"
        yield f"for name in {_OF_ROOT}; do ln -sf {CODE}/{LAUNCH}/as_service.sh {AS_SERVICE}/$name; done"
        if self.writable:
            folders = shlex.join(self.writable)
            yield f"# These are real folders during a build. Then they lead into {DATA}, which starts with their files."
            yield f'for data in {folders}; do [ ! -L "$data" ] || rm "$data"; mkdir -p "$data" "{SEEDS}$data"; done'
            moving = f'rm -rf "{SEEDS}$data"; mv "$data" "{SEEDS}$data"; ln -s "{DATA}$data" "$data"'
            yield f"link_data() {{ for data in {folders}; do {moving}; done; }}"
            yield "trap link_data EXIT"
        yield from self._lines

    def _start_script(self) -> Iterator[str]:
        spec, command = self._spec, shlex.join(self._container.argv)
        variables = self._settings.environment | spec.environment
        yield "#!/bin/sh -e"
        yield f"cp -Ru {SEEDS}/. {DATA} && chmod -R u+w {DATA}"
        yield _entering(
            spec.workdir or self._settings.workdir, variables | {"PATH": f"{AS_SERVICE}:{variables['PATH']}"}
        )
        yield f"while :; do {command} || true; sleep 1; done" if spec.restart else f"exec {command}"


def _entering(workdir: str, variables: dict[str, str]) -> str:
    changed = {name: value for name, value in variables.items() if name.isidentifier() and value != PATH}
    named = [f"{name}={shlex.quote(value.replace(PATH, _PATH))}" for name, value in changed.items()]
    return f"cd {shlex.quote(workdir)}" + (f"; export {' '.join(named)}" if named else "")


def _commands(step: Step, settings: StageSettings) -> list[list[str]]:
    """The words of each command in a plain list of them."""
    text = re.sub(r"\s[12&]?> */dev/null|\s2>&1|\bDEBIAN_FRONTEND=\w+ ", " ", step.text)
    bare = re.sub(
        r"""'[^']*'|"[^"$`]*\"""",
        lambda found: re.sub(r"[^;&]", "x", found[0]).replace(";", "|").replace("&", "|"),
        text,
    )
    if (
        re.search(r"[|<>()`&]", bare.replace("&&", ""))
        or set(re.findall(r"\$\{?(\w*)", bare)) - settings.variables.keys()
    ):
        raise Untranslatable(f"line {step.lines[0]} is more than a list of commands")
    return [words for part in re.split(r"&&|;", text) if (words := settings.words(Step("RUN", part)))]


def _in_debian(name: str, alpine: bool) -> list[str]:
    found = renamed(name, FROM_ALPINE | RENAMED if alpine else RENAMED)
    if alpine and found == [name] and not _SAME_IN_ALPINE.fullmatch(name):
        raise Untranslatable(f"Debian's name for Alpine's {name[:40]} is not known")
    return [each for each in found if each not in ("python3", "python3-pip", "python3-venv", "sudo", "gosu")]
