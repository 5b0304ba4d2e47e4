"""Runs in a seat's host before play, and makes the agent's mounted packages usable there. It replaces nothing."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

SOFTWARE, OWN, COMMANDS, SYSTEM = sys.argv[1:]
CONTENTS = json.loads(Path(OWN, "contents.json").read_text())
LOCAL = Path("/usr/local/bin")
# The task's Python and Node look for modules in these.
MODULES = re.compile(r"/usr/lib/python3|.*/(nodejs|node_modules)/")
# What a command starts in its turn is the host's, so that the agent builds and tests with the task's own packages.
RESTORE_PATH = f"case $PATH in *{COMMANDS}:*) PATH=${{PATH%%{COMMANDS}:*}}${{PATH#*{COMMANDS}:}};; esac"


def write_command(path: Path, argv: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\n{RESTORE_PATH}\nexec {shlex.join(argv)} "$@"\n')
    path.chmod(0o755)


def link_debian() -> None:
    """Debian's programs look for their data at fixed paths. Each path is linked at its first missing part."""
    for file in map(Path, CONTENTS["debian"]):
        missing = next((path for path in (*reversed(file.parents), file) if not os.path.lexists(path)), None)
        if missing and not MODULES.match(str(missing)):
            missing.symlink_to(f"{OWN}{missing}")


def main() -> None:
    Path(SOFTWARE, "image-paths").write_text(":".join(os.getenv(name, "") for name in ("PYTHONPATH", "PYTHONHOME")))
    if SYSTEM == "debian":
        link_debian()
    if os.path.exists(f"{SOFTWARE}/conda") and not os.path.lexists("/opt/conda"):
        os.symlink(f"{SOFTWARE}/conda", "/opt/conda")
    for name, argv in ({path.name: [str(path)] for path in LOCAL.glob("*")} | CONTENTS["commands"]).items():
        write_command(Path(COMMANDS, name), argv)
    for name, argv in (CONTENTS["portable"] | CONTENTS["commands"]).items():
        if not name.startswith("python") and not shutil.which(name):
            write_command(LOCAL / name, argv)


if __name__ == "__main__":
    main()
