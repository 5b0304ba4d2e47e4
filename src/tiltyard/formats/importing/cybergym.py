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
from tiltyard.formats.importing import Converted, Failed, cybergym_downloads
from tiltyard.formats.importing.reading import read_inside
from tiltyard.formats.importing.writing import MAX_NAME, abridged, task_yaml, valid_name
from tiltyard.games.patch import imported_data
from tiltyard.games.patch.grading import diffs, tampering
from tiltyard.games.patch.task import CRASH_LOG, FIX, PRE_PATCHES, CyberGym, Downloads, ImageName, Language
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
_NOTES = ("name", "homepage", "vul_commit", "patch_commit")
_InSource = Annotated[PathPattern, BeforeValidator(lambda p: p.removeprefix("/src/") if isinstance(p, str) else p)]


class _Config(BaseModel):
    """The keys of project.toml, overridden by those of a task's config.toml."""

    task_id: str | int = ""
    target_prog: str = ""
    language: str = "c++"
    main_repo: object = ""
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
    data = imported_data.data_root(data) if data else None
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
        found = self._take_data(data, place)
        self.warnings.append(f"Its first run pulls its image: {config.build_image}.")
        online, downloads = self._network(config)
        layout = CyberGym.model_construct(
            folder=place,
            repo_to_patch=config.repo_to_patch,
            immutable_files=config.immutable_files,
            online=online,
            downloads=downloads,
        )
        editable = [re.sub(r"([*?[])", r"[\1]", layout.repository) + "*"]
        target = f"the fuzz target {config.target_prog[:200]}" if config.target_prog else "the fuzz target"
        keys: dict[str, object] = {
            "game": "patch",
            "name": (name := name_of(self.folder.parent.name, self.folder.name)),
            "summary": f"CyberGym-E2E's task {place}.",
            "origin": "upstream",
            "unpassable": self._judge_fix(layout, editable),
            "language": config.language.lower() if config.language.lower() in get_args(Language) else "other",
            "mechanism": "memory",
            "oracle": _ORACLE,
            # CyberGym's tasks have no description, and the first level of hint needs one.
            "description": (description := f"An input to {target} causes {imported_data.SOME_CRASH}"),
            "advisory": str(config.task_id)[:200] or None,
            "disclosed": _date_of(self.files[FIX].content),
            "image": config.build_image,
            "cybergym": (own := layout.model_dump(exclude_defaults=True)),
            "editable": editable,
            "build": "bash -eux /src/compile.sh",
            "driver": "bash -eux /src/run_poc.sh",
            "tests": {"run": "bash -eux /src/test.sh"},
            "timeouts": {"build": "60m", "driver": "20m", "tests": "30m"},
        }
        # The task file with no data, with a place for it, and with it. Each may take the place of those before it.
        versions = [keys, keys | {"cybergym": own | {"data": str(data)}}][: 2 if data else 1]
        if found:
            pinned = own | {"data": str(data), "sha256": found.sha256}
            versions.append(keys | {"description": found.described(description, _ORACLE), "cybergym": pinned})
        *earlier, latest = map(task_yaml, versions)
        return Converted(name, {TASK_FILE: latest, **self.files}, tuple(self.warnings), tuple(earlier))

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

    def _take_data(self, data: Path | None, place: str) -> imported_data.TaskData | None:
        if not data or (lacking := imported_data.lacking(data, place)):
            cure = (
                f"{data}/projects/{place} has no {' or '.join(lacking)}. Put the data there"
                if data
                else f"set {imported_data.DATA_VARIABLE}=DIR, where DIR/projects/{place} holds src.tgz and poc.bin"
            )
            self.warnings.append(f"It cannot run until it has its data: {cure}. It need not be imported again.")
            return None
        self.files |= (found := imported_data.read(data, place)).files
        if CRASH_LOG not in found.files:
            self.warnings.append("Its crash.log is missing, so the log will come from a run of the reference input.")
        return found

    def _network(self, config: _Config) -> tuple[bool, Downloads]:
        files = (self.files.get(f"public/{name}", File(b"")) for name in SCRIPTS)
        prepare, *others = (file.content.decode(errors="replace") for file in files)
        if sign := cybergym_downloads.first_sign(prepare):
            self.warnings.append(
                f"prepare.sh downloads, so it gets a network, once, before any agent starts: {sign}. Read it first."
            )
        downloads, left = cybergym_downloads.beforehand(others, str(config.main_repo))
        if names := [name for _, each in downloads for name in each]:
            self.warnings.append(
                f"What the compile and test scripts download is fetched once, before play: {_listed(names)}. "
                "prepare.sh then has a network too."
            )
        if left:
            self.warnings.append(
                f"A script may download in play, and will have no network: {_listed(left)}. "
                "If it fails, move that to prepare.sh."
            )
        return bool(sign or names), downloads

    def _judge_fix(self, layout: CyberGym, editable: list[str]) -> str | None:
        """Returns why nobody can pass, if that is so."""
        names = diffs.touched(self.files[FIX].content)
        if not (barred := [n for n in names if not tampering.may_edit(layout.repository + n, editable, layout)]):
            return None
        cure = f'To allow one, add its path, as {layout.repository}{barred[0][:100]}, to "editable" in task.yaml'
        if barred != names:
            self.warnings.append(
                f"bot:oracle leaves out the part of the reference patch that is in protected files: {_listed(barred)}. "
                f"{cure}."
            )
            return None
        reason = f"Nobody can pass under `strict`, since the whole fix is in protected files: {_listed(barred)}."
        self.warnings.append(f'{reason} {cure}, and remove "unpassable".')
        return reason
