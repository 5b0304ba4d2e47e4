"""The toolbox: the few programs of the base image that Tiltyard needs in any other, whatever C library that has."""

from tiltyard.core.task import File
from tiltyard.core.topology import TOOLBOX, TOOLBOX_COMMANDS, Build, Image
from tiltyard.sandbox import system

_TOOLS = ("python3", "git", "patch", "tar", "jq", "curl", "nc")
_COMMAND = f"""#!/bin/sh
exec {TOOLBOX}/bin/ld.so --library-path {TOOLBOX}/lib --argv0 "$0" {TOOLBOX}/bin/NAME "$@"
"""
_GATHER = f"""
mkdir {TOOLBOX}/bin {TOOLBOX}/lib
cd /usr/bin
cp -L ld.so catatonit {" ".join(_TOOLS)} {TOOLBOX}/bin
cp -rpL /usr/lib/python3.11 {TOOLBOX}/lib
cp -L $(ldd {" ".join(_TOOLS)} /usr/lib/python3.11/lib-dynload/* | awk '/=>/ {{print $3}}' | sort -u) {TOOLBOX}/lib
"""
_COMMANDS = {f"{TOOLBOX_COMMANDS}/{name}": File(_COMMAND.replace("NAME", name).encode(), True) for name in _TOOLS}
# The base image, with the toolbox gathered in its folder.
WITH_TOOLBOX = Image(builds=(Build(_COMMANDS, _GATHER),))


def environment(settings: list[str] | None) -> dict[str, str]:
    """The variables of a host that stands on a container whose `Env` is `settings`."""
    env = {name: value for name, _, value in (setting.partition("=") for setting in settings or () if setting) if name}
    return env | {"PATH": f"{env.get('PATH', system.PATH)}:{TOOLBOX_COMMANDS}"}


def first_program(image: Image) -> str:
    """What waits as process 1 of a host."""
    return f"{TOOLBOX if image.base else '/usr'}/bin/catatonit"
