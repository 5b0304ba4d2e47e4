"""What a Dockerfile's steps set besides files. It also runs in hosts, so it imports only the standard library."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from tiltyard.core.dockerfile import Step, expand

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_WITHOUT_EFFECT = ("RUN", "COPY", "ADD", "LABEL", "MAINTAINER", "HEALTHCHECK", "ONBUILD")
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
_WORD = re.compile(rf"(?:{_QUOTED}|\$\{{[^{{}}]*\}}|\\.|\S)+")
_PIECE = re.compile(rf"""{_QUOTED}|\\.|(?:\$\{{[^{{}}]*\}}|[^'"\\])+""")
MAX_VALUE = 1 << 16


class StageSettings:
    """`config` is in the form of Docker's, and starts as the base image's.

    An ARG takes its value from `given`, or else from its own line, or else from `defaults`.
    """

    def __init__(self, config: Mapping[str, Any], given: Mapping[str, str], defaults: Mapping[str, str]) -> None:
        self.config = {key: value for key, value in config.items() if value}
        self.environment = {"PATH": PATH} | dict(each.partition("=")[::2] for each in self.config.get("Env", ()))
        self._given, self._defaults = given, defaults
        self._arguments: dict[str, str] = {}
        self._has_own_command = False

    @property
    def variables(self) -> dict[str, str]:
        return self._arguments | self.environment

    @property
    def user(self) -> str:
        return str(self.config.get("User", ""))

    @property
    def workdir(self) -> str:
        return str(self.config.get("WorkingDir", "/"))

    def text(self, written: str) -> str:
        """Without its quotes, and with its variables filled in."""

        def plain(found: re.Match[str]) -> str:
            piece = found[0]
            if piece[0] == '"':
                return expand(re.sub(r'\\(["\\])', r"\1", piece[1:-1]), self.variables)
            return piece[1:-1] if piece[0] == "'" else piece[1] if piece[0] == "\\" else expand(piece, self.variables)

        if len(found := _PIECE.sub(plain, written)) > MAX_VALUE:
            raise ValueError(f"a value grows to more than {MAX_VALUE >> 10} KiB")
        return found

    def words(self, step: Step) -> list[str]:
        if (listed := step.listed) is not None:
            return [expand(word, self.variables) for word in listed]
        return [self.text(word) for word in _WORD.findall(step.text)]

    def argv(self, step: Step) -> list[str]:
        """The command of a RUN, CMD or ENTRYPOINT."""
        listed = step.listed
        return [*self.config.get("Shell", ("/bin/sh", "-c")), step.script] if listed is None else listed

    def follow(self, step: Step) -> None:
        """Raises ValueError for a step that Docker does not know."""
        if step.keyword in ("ENV", "ARG"):
            self._declare(step)
        elif step.keyword in ("CMD", "ENTRYPOINT"):
            self._has_own_command |= step.keyword == "CMD"
            self.config |= {} if self._has_own_command else {"Cmd": []}
            self.config[step.keyword.capitalize()] = self.argv(step)
        elif step.keyword not in _WITHOUT_EFFECT:
            self.config |= self._setting(step)

    def _setting(self, step: Step) -> dict[str, Any]:
        match step.keyword:
            case "WORKDIR":
                return {"WorkingDir": posixpath.normpath(posixpath.join(self.workdir, self.text(step.text)))}
            case "USER":
                return {"User": self.text(step.text)}
            case "STOPSIGNAL":
                return {"StopSignal": self.text(step.text)}
            case "SHELL":
                return {"Shell": step.words}
            case "VOLUME":
                return {"Volumes": self.config.get("Volumes", {}) | {path: {} for path in self.words(step)}}
            case "EXPOSE":
                ports = (port.lower() if "/" in port else f"{port}/tcp" for port in " ".join(self.words(step)).split())
                return {"ExposedPorts": self.config.get("ExposedPorts", {}) | {port: {} for port in ports}}
        raise ValueError(f"{step.keyword[:40]} is not an instruction")

    def _declare(self, step: Step) -> None:
        name, rest = [*step.text.split(None, 1), "", ""][:2]
        parts = [word.partition("=") for word in self.words(step)]
        if step.keyword == "ARG":
            values = {**self._defaults, **{n: value for n, sign, value in parts if sign}, **self._given}
            self._arguments |= {n: values[n] for n, _, _ in parts if n in values}
            return
        self.environment |= {n: value for n, _, value in parts} if "=" in name else {name: self.text(rest)}
        self.config["Env"] = [f"{name}={value}" for name, value in self.environment.items()]
