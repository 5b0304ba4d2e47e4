"""Reads systemd units, and says as lines of shell what systemd would do with them."""

import re
import shlex
from collections import defaultdict

SystemdUnit = dict[str, list[str]]


def parse_unit(text: str) -> SystemdUnit:
    """Sections are merged. An empty value clears those before it."""
    unit: SystemdUnit = defaultdict(list)
    lines = "\n".join(line for line in text.split("\n") if not line.lstrip().startswith(("#", ";")))
    for line in lines.replace("\\\n", " ").split("\n"):
        key, sign, value = (part.strip() for part in line.partition("="))
        if sign:
            unit[key].append(value) if value else unit[key].clear()
    return unit


def last(unit: SystemdUnit, key: str, default: str = "") -> str:
    return unit[key][-1] if unit.get(key) else default


def is_on(unit: SystemdUnit, key: str) -> bool:
    return last(unit, key).lower() in ("true", "yes", "on", "1")


def activated(name: str, unit: SystemdUnit) -> str:
    """The service that a socket or a timer starts."""
    return last(unit, "Service") or f"{name.rpartition('.')[0]}{'@' * is_on(unit, 'Accept')}.service"


def tcp_addresses(unit: SystemdUnit) -> list[tuple[str, int]]:
    """Empty unless all that a socket listens on are TCP ports."""
    found = [re.fullmatch(r"(?:(.*):)?([0-9]{1,5})", address) for address in unit.get("ListenStream", ())]
    return [((each[1] or "").strip("[]"), int(each[2])) for each in found if each] if all(found) else []


def listen_arguments(unit: SystemdUnit) -> list[str]:
    """What listen.py needs to know of a socket."""
    ports = dict.fromkeys(str(port) for _, port in tcp_addresses(unit))
    return ["each" if is_on(unit, "Accept") else "once", ",".join(ports)]


def command(line: str) -> str:
    """Quotes a unit's command so that the shell expands its variables and nothing else."""

    def word(text: str) -> str:
        if re.fullmatch(r"\$\w+", text):
            return text
        pieces = re.split(r"(\$\{\w+\})", text)
        return "".join(f'"{p}"' if n % 2 else shlex.quote(p) for n, p in enumerate(pieces) if p) or "''"

    return " ".join(map(word, shlex.split(line.lstrip("-+!:"))))


def script(unit: SystemdUnit, home: str) -> str:
    """Raises ValueError if a line's quotes do not match. A socket is descriptor 3."""
    variables = [each for line in unit.get("Environment", ()) for each in shlex.split(line)]
    *before, main = map(command, [*unit.get("ExecStartPre", ()), *unit["ExecStart"]])
    streams = ""
    if last(unit, "StandardInput") == "socket" or last(unit, "StandardOutput") == "socket":
        output = last(unit, "StandardOutput", "inherit") in ("socket", "inherit")
        errors = last(unit, "StandardError", "inherit")
        streams = " <&3" + " >&3" * output + " 2>&3" * (errors == "socket" or (output and errors == "inherit"))
        streams += " 3>&-"
    lines = [f"cd {shlex.quote(last(unit, 'WorkingDirectory', '/').lstrip('-').replace('~', home))}"]
    lines += [f"export {shlex.quote(each)}" for each in variables if re.match(r"[A-Za-z_]\w*=", each, re.ASCII)]
    return "; ".join([*lines, *before, f"exec {main}{streams}"])
