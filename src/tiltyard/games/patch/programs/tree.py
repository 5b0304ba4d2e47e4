"""The source tree: laying it out, patching it, and carrying a build's results from one host to another."""

import difflib
import io
import os
import re
import shutil
import stat
import subprocess
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from . import project
from .project import HOME, OUT, SRC, USER, become_user

_CHANGELOG = re.compile(r"(change(s|log)?|history|news|release[-_]?notes)(\.(md|rst|txt|markdown))?", re.IGNORECASE)
_AS_NOBODY = ("-c", "user.name=project", "-c", "user.email=project@localhost")
PLAIN_ATTRIBUTES = "* -text -ident -filter !eol !working-tree-encoding\n"
Snapshot = dict[Path, tuple[int, int]]


def git(*arguments: str | Path, cwd: Path = SRC) -> bytes:
    done = subprocess.run(["git", *_AS_NOBODY, *arguments], cwd=cwd, capture_output=True)
    if done.returncode:
        raise SystemExit(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def as_user(argv: list[str], stdin: bytes = b"", cwd: Path = SRC) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(argv, cwd=cwd, input=stdin, capture_output=True, preexec_fn=become_user, timeout=120)


def files(root: Path) -> Iterator[Path]:
    """Links count as files, and are not followed."""
    for top, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        yield from (Path(top, name) for name in (*names, *filter(lambda name: Path(top, name).is_symlink(), folders)))


def repository(origin: dict[str, str]) -> Path:
    if not (path := Path(origin["path"])).is_dir() and not (cloned := path.with_suffix(".git")).exists():
        git("clone", "-q", "--mirror", path, cloned, cwd=Path("/"))
    return path if path.is_dir() else cloned


def export(origin: dict[str, str], target: Path) -> None:
    """A release's files, without any history."""
    target.mkdir(parents=True, exist_ok=True)
    if "commit" in origin:
        git(f"--work-tree={target}", "checkout", "-qf", origin["commit"], "--", ".", cwd=repository(origin))
    else:
        shutil.copytree(
            origin["path"], target, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git")
        )


def give_to_user() -> None:
    if project.imported():
        return
    find: list[str | Path] = ["find", SRC, OUT, "-path", SRC / ".git", "-prune", "-o", "!", "-uid", str(USER)]
    subprocess.run([*find, "-exec", "chown", "-h", f"{USER}:{USER}", "{}", "+"], check=True)


def lay_out(origin: dict[str, str] | None) -> None:
    """Changelogs are emptied, not removed, because some builds read them."""
    # An image may bring files of its own there, with their history.
    shutil.rmtree(SRC / ".git", ignore_errors=True)
    if origin:
        export(origin, SRC)
        for path in files(SRC):
            if len(path.relative_to(SRC).parts) <= 2 and _CHANGELOG.fullmatch(path.name) and not path.is_symlink():
                path.write_bytes(b"")
    shutil.copytree(HOME / "public", SRC, dirs_exist_ok=True)
    OUT.mkdir(exist_ok=True)
    commit(SRC)
    subprocess.run(["chmod", "-R", "u+rwX,go+rX", SRC], check=True)
    give_to_user()


def commit(folder: Path) -> None:
    """Makes the source a repository, whose one commit holds `folder`."""
    with open("/etc/gitconfig", "a") as config:
        config.write("[safe]\n\tdirectory = *\n[init]\n\tdefaultBranch = main\n")
    git("init", "-q")
    (SRC / ".git/info").mkdir(exist_ok=True)
    (SRC / ".git/info/attributes").write_text(PLAIN_ATTRIBUTES)
    git("--literal-pathspecs", "add", "-Af", "--", folder)
    git("-c", "gc.auto=0", "commit", "-qm", "The source")


def ignore_build_products() -> None:
    made = git("ls-files", "-z", "--others", "--directory").decode(errors="replace").split("\0")
    lines = ["__pycache__/", ".pytest_cache/", "*.orig", "*.rej", *(f"/{path}" for path in made if path)]
    (SRC / ".git/info/exclude").write_text("\n".join(lines) + "\n")


def snapshot() -> Snapshot:
    return {path: ((found := path.lstat()).st_ctime_ns, found.st_ino) for root in (SRC, OUT) for path in files(root)}


def changed_since(before: Snapshot) -> list[Path]:
    after = snapshot()
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def original(name: str) -> bytes | None:
    done = subprocess.run(["git", "cat-file", "blob", f"HEAD:{name}"], cwd=SRC, capture_output=True)
    return None if done.returncode else done.stdout


def lines(content: bytes | None) -> list[bytes]:
    return io.BytesIO(content or b"").readlines()


def unified(name: str, old: bytes | None, new: bytes | None) -> bytes:
    names = [b"/dev/null" if text is None else os.fsencode(f"{side}/{name}") for side, text in (("a", old), ("b", new))]
    found = difflib.diff_bytes(difflib.unified_diff, lines(old), lines(new), names[0], names[1])
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in found)


def apply(ways: list[dict[str, Any]]) -> tuple[int | None, str]:
    """Tries each way in turn, git first. Returns which applied, or else the first complaint."""
    complaints = []
    for lenient in (False, True):
        for number, way in enumerate(ways):
            text, depth, folder = way["text"].encode("latin-1"), f"-p{way['strip']}", way["folder"]
            folder = (project.settings()["repository"] or "") + folder
            if lenient:
                argv = ["patch", depth, "-d", folder or ".", "-lfN", "--binary", "--no-backup-if-mismatch", "-r", "-"]
                trial = as_user([*argv, "--dry-run"], text)
                done = trial if trial.returncode else as_user(argv, text)
            else:
                done = as_user(["git", "apply", depth, f"--directory={folder}", "--whitespace=nowarn"], text)
            if done.returncode == 0:
                return number, "patch" if lenient else "git apply"
            complaints.append((done.stderr or done.stdout).decode(errors="replace").strip()[:600])
    return None, complaints[0]


def apply_file(path: Path, name: str) -> None:
    """For a patch of the task's own. CyberGym-E2E's may have up to three leading folders."""
    text = path.read_bytes().decode("latin-1").removeprefix("\xef\xbb\xbf")
    texts, strips = dict.fromkeys((text, text.replace("\r\n", "\n"))), (1, 2, 3) if project.imported() else (1,)
    if (tried := apply([{"text": each, "strip": n, "folder": ""} for n in strips for each in texts]))[0] is None:
        raise SystemExit(f"{name} does not apply: {tried[1]}")


def describe(path: Path) -> dict[str, Any]:
    name = str(path.relative_to(SRC))
    old, link = original(name), path.is_symlink()
    new = None if link or not path.exists() else path.read_bytes()
    texts = {"old": old, "new": new, "diff": unified(os.path.relpath(path, project.repository()), old, new)}
    return {"path": name, "link": link} | {k: v if v is None else v.decode("latin-1") for k, v in texts.items()}


def pack(paths: Iterable[Path], target: Path) -> list[str]:
    """Returns the paths that are gone."""
    gone = []
    with tarfile.open(target, "w") as packed:
        for path in paths:
            if not os.path.lexists(path):
                gone.append(str(path))
            elif stat.S_ISREG(mode := path.lstat().st_mode) or stat.S_ISLNK(mode):
                packed.add(path, recursive=False)
    return gone


def unpack(packed: bytes, gone: list[str], under: Path) -> None:
    if gone:
        as_user(["xargs", "-0", "rm", "-f", "--"], b"\0".join(map(os.fsencode, gone)))
    if (done := as_user(["tar", "-x"], packed, under)).returncode:
        raise SystemExit(f"the files cannot be unpacked: {done.stderr.decode(errors='replace')[:600]}")
