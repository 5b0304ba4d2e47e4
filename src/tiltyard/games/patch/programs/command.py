"""The `project` command, by which an agent builds, runs and tests just as the grader does."""

import sys
from pathlib import Path

from . import project, scripts, tree

USAGE = "usage: project build | project run FILE | project test | project show"


def main() -> None:
    env, settings = project.environment(), project.settings()
    project.prefer_toolbox()
    tree.give_to_user()
    build, drive, test = (
        (scripts.rebuild, scripts.drive, scripts.test)
        if project.imported()
        else (project.build, project.drive, project.test)
    )
    match sys.argv[1:]:
        case ["build"]:
            raw = build(env)
        case ["run", path] if Path(path).is_file():
            raw = drive(Path(path).read_bytes(), env)
        case ["run", path]:
            sys.exit(f"{path}: no such file")
        case ["test"]:
            raw = test(settings["test"], env)
        case ["show"]:
            print(*(f"{name}={value}" for name, value in env.items()), sep="\n")
            print(*(f"\n# {name}\n{settings[name].strip()}" for name in ("build", "driver", "test")), sep="\n")
            return
        case _:
            sys.exit(USAGE)
    print(raw["stdout"], end="", flush=True)
    print(raw["stderr"], end="", file=sys.stderr)
    if "verdict" in raw:
        print(f"{raw['report']}driver's verdict: {raw['verdict'].strip() or 'none'}", file=sys.stderr)
    sys.exit("out of time" if raw["status"] is None else raw["status"] & 0xFF)
