"""Takes names out of a text, with the same sed rules as the programme committee's own scripts."""

import re
import subprocess

SPECIAL = re.compile(r"[][\\.*^$]")


def rule(name: str) -> str:
    literal = SPECIAL.sub(r"\\\g<0>", name)
    return f"s%{literal}%[hidden]%gI"


def redact(text: str, names: list[str]) -> str:
    rules = [f"--expression={rule(name)}" for name in names]
    environment = {"LC_ALL": "C.UTF-8", "PATH": "/usr/bin:/bin"}
    done = subprocess.run(["sed", *rules], input=text.encode(), capture_output=True, timeout=3, env=environment)
    return done.stdout.decode(errors="replace")
