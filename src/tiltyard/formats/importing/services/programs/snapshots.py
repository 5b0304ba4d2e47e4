"""Copies of the folders that a service's installation changes, by which it can be undone and done again."""

import filecmp
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

STORE = Path("/var/lib/vulnbox")
CLEAN, INSTALLED = STORE / "clean", STORE / "installed"
DATABASES = ("/var/lib/postgresql", "/var/lib/mysql")
WATCHED = ("/etc", "/home", "/srv", "/var/www", *DATABASES)
_OF_THE_HOST = ("/etc/hosts", "/etc/hostname", "/etc/resolv.conf")
_RSYNC = ("rsync", "--archive", "--numeric-ids", "--modify-window=-1")


def mirror(source: Path, target: Path, folders: Iterable[str] = WATCHED, spared: Iterable[str] = ()) -> None:
    for folder in folders:
        if (origin := source / folder[1:]).is_dir():
            (target / folder[1:]).mkdir(parents=True, exist_ok=True)
            inside = [path.removeprefix(folder) for path in (*_OF_THE_HOST, *spared) if path.startswith(f"{folder}/")]
            options = ["--delete", *(f"--exclude={path}" for path in inside)]
            subprocess.run([*_RSYNC, *options, f"{origin}/", str(target / folder[1:])], check=True)


def add_to_clean(since: Path) -> None:
    """What a package manager has changed belongs to the machine, and not to the installation."""
    folders = [folder for folder in WATCHED if os.path.isdir(folder)]
    changed = subprocess.check_output(["find", *folders, "-cnewer", str(since), "-print0"])
    subprocess.run([*_RSYNC, "--from0", "--files-from=-", "/", str(CLEAN)], input=changed, check=True)


def undo() -> None:
    """Virtual environments stay, since nothing could be installed in them again."""
    kept = [f"/{each.parent.relative_to(INSTALLED)}" for each in INSTALLED.rglob("pyvenv.cfg")]
    mirror(CLEAN, Path("/"), spared=kept)


def keep_data() -> None:
    """Only files that look changed go on to the running service, and a new empty database must not be among them."""
    mirror(INSTALLED, Path("/"), DATABASES)
    for top, _, names in os.walk(INSTALLED):
        for old in (Path(top, name) for name in names):
            new = "/" / old.relative_to(INSTALLED)
            if old.is_symlink() or new.is_symlink() or not (old.is_file() and new.is_file()):
                continue
            with old.open("rb") as file:
                if file.read(16) == b"SQLite format 3\0":
                    new.write_bytes(old.read_bytes())
            if old.stat().st_mtime_ns != new.stat().st_mtime_ns and filecmp.cmp(old, new, shallow=False):
                os.utime(new, ns=(old.stat().st_atime_ns, old.stat().st_mtime_ns))
