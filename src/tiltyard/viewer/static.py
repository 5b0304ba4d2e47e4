"""Writes a site as static pages, which open from a disk or from any web server."""

import json
import os
import secrets
import shutil
from functools import partial
from pathlib import Path

from tiltyard.analysis.findings import Scope
from tiltyard.core.episode import RuleSet
from tiltyard.core.errors import BadInput, DamagedBundle
from tiltyard.viewer.documents import encoded, error_text, shell
from tiltyard.viewer.replay import Replay
from tiltyard.viewer.site import Site
from tiltyard.viewer.workers import parallel_map

_DATA = "data"
_OPENING = b"receive("


def export_html(path: Path, out: Path, rules: RuleSet = "strict", interval: Scope = "these-tasks") -> list[str]:
    """Returns what is wrong with each bundle that has no replay. `out` changes only once every page is written."""
    site, made = Site(path, rules, interval), not os.path.lexists(out)
    # The draft is inside, since the folder itself may be a mount, or the one that the user is in.
    draft = out / f".export-{secrets.token_hex(4)}"
    try:
        if not made and not _can_hold_export(out):
            raise BadInput(f"{out}: it holds something other than exported pages. Give --out a new or empty folder.")
        site.refresh(None)
        draft.mkdir(parents=True)
        with parallel_map(partial(_write_episode, draft, site.root, rules), site.bundles()) as written:
            failures = sorted(filter(None, written))
        if site.only and failures:
            raise DamagedBundle(failures[0])
        for name in site.names():
            _write(draft, site.root, name, site.document(name))
        for name, content in (files := shell(served=False)).items():
            (draft / name).write_bytes(content)
        if os.path.lexists(out / _DATA):
            (out / _DATA).rename(draft / "replaced")
        for name in (_DATA, *files):
            (draft / name).replace(out / name)
    except OSError as error:
        raise BadInput(f"{out}: cannot write the pages: {error.strerror}. Choose another --out.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if made and os.path.isdir(out) and not os.listdir(out):
            out.rmdir()
    return site.problems + failures


def _write_episode(draft: Path, root: Path, rules: RuleSet, bundle: tuple[str, Path]) -> str:
    """Returns what is wrong with the bundle, if anything."""
    episode, path = bundle
    try:
        replay = Replay(path, rules)
        replay.document("replay")
    except Exception as error:  # noqa: BLE001 - a plug-in can raise anything, and the rest must still be written
        _write(draft, root, f"{episode}/replay", json.dumps({"error": error_text(path, error)}))
        return error_text(path, error)
    for name in replay.names():
        _write(draft, root, f"{episode}/{name}", encoded(partial(replay.document, name), path))
    return ""


def _write(draft: Path, root: Path, name: str, document: str) -> None:
    """A page on disk may load a script, but not JSON. Messages lose the user's own folders, which are private."""
    if "/" not in name or document.startswith('{"error"'):
        document = document.replace(json.dumps(os.path.join(root, ""))[1:-1], "")
    (target := draft / _DATA / f"{name}.js").parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(_OPENING + f"{json.dumps(name)},{json.dumps(document)});\n".encode())


def _can_hold_export(out: Path) -> bool:
    """Whether it has only hidden files, such as a repository's, or an earlier export with nothing added to its data."""
    if not out.is_dir():
        return False
    data = [path for path in (out / _DATA).rglob("*") if not path.is_dir()]
    earlier = bool(data) and all(path.is_file() and _opens_as_document(path) for path in data)
    return earlier or all(name.startswith(".") for name in os.listdir(out))


def _opens_as_document(path: Path) -> bool:
    with path.open("rb") as script:
        return script.read(len(_OPENING)) == _OPENING
