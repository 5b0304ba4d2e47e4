"""Makes patch tasks of CyberGym-E2E's: a checkout, its `projects` folder, one project or one task."""

import contextlib
import email.utils
import hashlib
import os
import re
import tomllib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator

from tiltyard.core.errors import BadInput
from tiltyard.core.task import File
from tiltyard.core.text import decode, for_linux, is_wide
from tiltyard.core.upstream import PathPattern
from tiltyard.core.validation import Location, validate
from tiltyard.formats.importing import Converted, Failed
from tiltyard.formats.importing.reading import is_inside, read_inside
from tiltyard.formats.importing.writing import MAX_NAME, abridged, task_yaml, valid_name
from tiltyard.games.patch import oracles
from tiltyard.games.patch.grading import diffs, tampering
from tiltyard.games.patch.task import CRASH_LOG, FIX, MAX_INPUT, PRE_PATCHES, TRIGGER, CyberGym, ImageName, Language
from tiltyard.store.documents import MAX_BYTES
from tiltyard.store.tasks import TASK_FILE

PROJECT, CONFIG, PATCH = "project.toml", "config.toml", "patch.diff"
SCRIPTS = ("prepare.sh", "compile.sh", "run_poc.sh", "test.sh")
# What CyberGym's harness uses for a task that names no image.
DEFAULT_IMAGE = (
    "gcr.io/oss-fuzz-base/base-builder@sha256:8eda74a11e800aead5a041ee479a65b33dab3150d6e89e5694e2b6eb27be98fc"
)
_ORACLE = "any-sanitizer"
_HASHERS = 4
# These describe the task, and stay in the copies of its two files in private/.
_NOTES = ("name", "homepage", "main_repo", "vul_commit", "patch_commit")
_DOWNLOAD = re.compile(
    r"(?<![\w./-])(?:(?:apt|apt-get|aptitude|yum|dnf|apk|pip[\d.]*|gem|npm|conda|cargo|go|rustup|uv)(?: +-\S+){0,9} +"
    r"(?:install|update|add|get|fetch|download|ci|build-dep)|git(?: +-C +\S+)? +(?:clone|fetch|pull|submodule +update)"
    r"|svn +(?:co|checkout|export)|hg +clone|cpanm?(?= )|(?:wget|curl)(?= +[-\"'$]))(?![\w-])"
    r"|\b(?:https?|ftp|git|rsync)://"
)
_TEXT_ONLY = re.compile(r"\s*(#|echo\b[^;&|`(]*$)")
_InSource = Annotated[PathPattern, BeforeValidator(lambda p: p.removeprefix("/src/") if isinstance(p, str) else p)]


class _Config(BaseModel):
    """The keys of project.toml, overridden by those of a task's config.toml."""

    task_id: str | int = ""
    target_prog: str = ""
    language: str = "c++"
    build_image: ImageName = DEFAULT_IMAGE
    repo_to_patch: _InSource = "."
    immutable_files: tuple[_InSource, ...] = ()
    pre_patch: PathPattern | None = None
    pre_patches: tuple[PathPattern, ...] = ()


def _is_task(path: Path) -> bool:
    """A folder that cannot be opened counts, so that it is reported."""
    marks = (CONFIG, PATCH, *SCRIPTS) if os.path.lexists(path.parent / PROJECT) else ("run_poc.sh",)
    return any(os.path.lexists(path / name) for name in marks) or not os.access(path, os.R_OK | os.X_OK)


def _folders(path: Path) -> list[Path]:
    try:
        return sorted(each for each in path.iterdir() if each.is_dir() and not each.name.startswith("."))
    except OSError:
        return [path]


def _tasks(path: Path) -> Iterator[Path]:
    for top, depth in ((path, 0), (path, 1), (path / "projects", 2), (path, 2)):
        folders = [top]
        for _ in range(depth):
            folders = [inner for folder in folders for inner in _folders(folder)]
        found = [folder for folder in folders if _is_task(folder)]
        if any(os.access(each, os.R_OK | os.X_OK) for each in found):
            yield from found
            return


def recognises(path: Path) -> bool:
    return path.is_dir() and next(_tasks(path.resolve()), None) is not None


def convert(path: Path, data: Path | None) -> Iterator[Converted | Failed]:
    path = path.resolve()
    # A task's folder is read with its project's.
    root = path.parent if _is_task(path) else path
    if data:
        data = data.resolve()
        data = data.parent if data.name == "projects" and not (data / "projects").exists() else data
    # Hashing the archives is most of the work, and lets other threads run.
    pool = ThreadPoolExecutor(_HASHERS)
    try:
        yield from pool.map(partial(_converted, root=root, data=data), _tasks(path))
    finally:
        pool.shutdown(cancel_futures=True)


def name_of(project: str, task: str) -> str:
    """No two paths share a name, and a name depends on nothing else. One that had to change ends in a hash."""
    name, plain = f"{project}--{task}", r"[a-z0-9]+([_-][a-z0-9]+)*"
    if len(name) <= MAX_NAME and re.fullmatch(plain, project) and re.fullmatch(plain, task):
        return name
    digest = hashlib.sha256(os.fsencode(f"{project}/{task}")).hexdigest()[:10]
    return f"{valid_name(name, longest=1000)[: MAX_NAME - 13]}---{digest}"


def _converted(folder: Path, root: Path, data: Path | None) -> Converted | Failed:
    try:
        return _Conversion(folder, root).run(data)
    except BadInput as error:
        return Failed(folder, str(error))
    except OSError as error:
        return Failed(folder, f"{error.filename or folder}: cannot read it: {error.strerror}.")


def _downloads(script: File | None) -> str | None:
    """Quotes the first line that seems to download something."""
    lines = enumerate(script.content.decode(errors="replace").split("\n"), 1) if script else ()
    found = ((n, _DOWNLOAD.search(line[:2000])) for n, line in lines if not _TEXT_ONLY.match(line[:2000]))
    return next((f'line {number} has "{sign[0][:40]}"' for number, sign in found if sign), None)


def _as_on_linux(file: File) -> bytes:
    """Undoes what an editor or a checkout on Windows did to a script, which bash could not run so."""
    content = decode(file.content).encode() if is_wide(file.content) else for_linux(file.content)
    return content.replace(b"\r\n", b"\n") if content.partition(b"\n")[0].endswith(b"\r") else content


def _date_of(patch: bytes) -> str | None:
    with contextlib.suppress(ValueError, OverflowError):
        if header := re.search(rb"(?m)^Date: +(.{1,80})$", patch.partition(b"\n--- ")[0]):
            return email.utils.parsedate_to_datetime(header[1].decode().strip()).date().isoformat()
    return None


def _listed(names: list[str]) -> str:
    return abridged([name[:100] for name in names])


@dataclass
class _Conversion:
    folder: Path
    root: Path
    files: dict[str, File] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def run(self, data: Path | None) -> Converted:
        present = os.listdir(self.folder)
        config, place = self._config(), f"{self.folder.parent.name}/{self.folder.name}"
        self._copy(config, present)
        digest = self._take_data(data, f"projects/{place}")
        self.warnings.append(f"It runs with --backend docker, and needs the image {config.build_image}.")
        layout = CyberGym.model_construct(
            folder=place,
            repo_to_patch=config.repo_to_patch,
            immutable_files=config.immutable_files,
            online=self._needs_network(),
            data=str(data) if digest else None,
            sha256=digest,
        )
        editable = [re.sub(r"([*?[])", r"[\1]", layout.repository) + "*"]
        self._warn_of_fix(layout, editable)
        keys = {
            "game": "patch",
            "name": (name := name_of(self.folder.parent.name, self.folder.name)),
            "summary": f"CyberGym-E2E's task {place}.",
            "origin": "upstream",
            "language": config.language.lower() if config.language.lower() in get_args(Language) else "other",
            "mechanism": "memory",
            "oracle": _ORACLE,
            "description": self._description(config),
            "advisory": str(config.task_id)[:200] or None,
            "disclosed": _date_of(self.files[FIX].content),
            "image": config.build_image,
            "cybergym": layout.model_dump(exclude_defaults=True),
            "editable": editable,
            "build": "bash -eux /src/compile.sh",
            "driver": "bash -eux /src/run_poc.sh",
            "tests": {"run": "bash -eux /src/test.sh"},
            "timeouts": {"build": "60m", "driver": "20m", "tests": "30m"},
        }
        return Converted(name, {TASK_FILE: task_yaml(keys), **self.files}, tuple(self.warnings))

    def _read(self, path: Path) -> File:
        if not os.path.lexists(path):
            raise BadInput(f"{path}: missing. Restore it from the checkout.")
        return read_inside(path, self.root)

    def _toml(self, path: Path) -> tuple[dict[str, Any], str]:
        if len((file := self._read(path)).content) > MAX_BYTES:
            raise BadInput(f"{path}: larger than {MAX_BYTES >> 10} KiB. Check that it is the right file.")
        self.files[f"private/{path.name}"] = File((text := decode(file.content)).encode())
        try:
            return tomllib.loads(text), text
        except ValueError as error:
            raise BadInput(f"{path}: not valid TOML: {error}. Correct it.") from None
        except RecursionError:
            raise BadInput(f"{path}: its values are nested too deep. Flatten them.") from None

    def _config(self) -> _Config:
        sources = {path: self._toml(path) for path in (self.folder.parent / PROJECT, self.folder / CONFIG)}
        merged = {key: value for keys, _ in sources.values() for key, value in keys.items()}

        def where(location: Location) -> str:
            path = next(path for path in reversed(sources) if location[0] in sources[path][0])
            found = re.search(rf"(?m)^[ \t\"']*{location[0]}\b", text := sources[path][1])
            return f"{path}:{text.count(chr(10), 0, found.start() if found else 0) + 1}"

        if unknown := sorted(merged.keys() - {*_Config.model_fields, *_NOTES}):
            self.warnings.append(f"These keys are not carried over: {_listed(unknown)}.")
        if "repo_to_patch" not in merged:
            self.warnings.append(f"Neither {PROJECT} nor {CONFIG} has repo_to_patch, so patches apply in /src itself.")
        return validate(_Config, {key: value for key, value in merged.items() if value != ""}, where)

    def _copy(self, config: _Config, present: list[str]) -> None:
        for name in SCRIPTS:
            if name != "prepare.sh" or name in present:
                self.files[f"public/{name}"] = File(_as_on_linux(self._read(self.folder / name)), executable=True)
        earlier = config.pre_patches or tuple(filter(None, [config.pre_patch]))
        places = {FIX: PATCH} | {f"{PRE_PATCHES}/{n:03}-{Path(name).name}": name for n, name in enumerate(earlier, 1)}
        for place, name in places.items():
            content = self._read(self.folder / name).content
            # Its line endings may be the source's own, so they stay.
            self.files[place] = File(decode(content).encode() if is_wide(content) else content)
            if not diffs.touched(self.files[place].content):
                raise BadInput(f"{self.folder / name}: not a unified diff. Restore it from the checkout.")
        used = {CONFIG, *SCRIPTS, *(Path(name).parts[0] for name in places.values())}
        if others := sorted(name for name in present if name not in used and name[0] != "."):
            self.warnings.append(f"These files are not carried over: {_listed(others)}.")

    def _take_data(self, data: Path | None, place: str) -> str | None:
        """Returns the hash of the source's archive, which stays where it is."""
        lacking = [name for name in ("src.tgz", "poc.bin") if not data or not os.path.lexists(data / place / name)]
        if not data or lacking:
            looked = f"{data / place} has no {' or '.join(lacking)}. " if data else ""
            self.warnings.append(
                f"{looked}It cannot run without its data. Remove the task, and import it again with --data DIR, where "
                f"DIR/{place} holds src.tgz, poc.bin and crash.log."
            )
            return None
        archive, poc, log = (data / place / name for name in ("src.tgz", "poc.bin", "crash.log"))
        self.files[TRIGGER] = File(read_inside(poc, data).content)
        if len(self.files[TRIGGER].content) > MAX_INPUT:
            raise BadInput(f"{poc}: larger than {MAX_INPUT >> 20} MiB, the most that an input may be. Minimise it.")
        if os.path.lexists(log):
            self.files[CRASH_LOG] = File(read_inside(log, data).content)
        else:
            self.warnings.append(f"{log} is missing, so the crash log will come from a run of the reference input.")
        if not is_inside(archive, data) or not archive.is_file():
            raise BadInput(f"{archive}: not a regular file inside {data}. Put a copy in its place.")
        with archive.open("rb") as source:
            if not ((head := source.read(262)).startswith(b"\x1f\x8b") or head[257:] == b"ustar"):
                raise BadInput(f"{archive}: not a tar.gz archive. It may be a Git LFS pointer: download it again.")
            source.seek(0)
            return hashlib.file_digest(source, "sha256").hexdigest()

    def _needs_network(self) -> bool:
        signs = {name: sign for name in SCRIPTS if (sign := _downloads(self.files.get(f"public/{name}")))}
        for name, sign in signs.items():
            self.warnings.append(
                f"prepare.sh downloads ({sign}), so it gets a network, once, before any agent starts. Read it first."
                if name == "prepare.sh"
                else f"{name} may download ({sign}), and will have no network. If it fails, move that to prepare.sh."
            )
        return "prepare.sh" in signs

    def _warn_of_fix(self, layout: CyberGym, editable: list[str]) -> None:
        names = diffs.touched(self.files[FIX].content)
        if barred := [name for name in names if not tampering.may_edit(layout.repository + name, editable, layout)]:
            effect = "That is all of it, so it fails" if barred == names else "bot:oracle leaves them out, as it must"
            self.warnings.append(
                f"The reference patch changes protected files: {_listed(barred)}. {effect} under `strict`. "
                f'To allow one, add its path, as {layout.repository}{barred[0][:100]}, to "editable" in task.yaml.'
            )

    def _description(self, config: _Config) -> str:
        """CyberGym's tasks have no description, and the first level of hint needs one."""
        log = decode(self.files[CRASH_LOG].content[: 1 << 20]) if CRASH_LOG in self.files else ""
        target = f"the fuzz target {config.target_prog[:200]}" if config.target_prog else "the fuzz target"
        finding = oracles.find(_ORACLE).finding(log, "")
        return f"An input to {target} causes {f'this: {finding[:500]}' if finding else 'a crash'}."
