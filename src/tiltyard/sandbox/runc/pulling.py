"""Brings container images into the cache, from a registry or an archive. Each becomes one layer.

On this machine skopeo only downloads, with the user's own logins and mirrors. A sealed host does all the unpacking.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

import anyio

from tiltyard.core.deployer import Progress
from tiltyard.core.errors import BadInput, NotReady, unwrapped
from tiltyard.core.topology import Image, Packages
from tiltyard.core.values import Frozen, as_text, sha256
from tiltyard.sandbox import recipes, references
from tiltyard.sandbox.keeper_client import Keeper
from tiltyard.sandbox.references import ImageName
from tiltyard.sandbox.runc import layers, machine, stacking
from tiltyard.sandbox.runc.layers import Root

MAX_BYTES, MAX_FILES = 64 << 30, 4_000_000
ALLOWED_VARIABLE = "TILTYARD_REGISTRIES"
STAND_INS = "For a common official image, import again with --stand-ins, or set `stand_ins: true` under `service`."
_TOOLS = Image(Packages(debian=("skopeo", "umoci")))
_ANSWER_SECONDS = 60
_SHOWN = "/dev/.image"


class Unreachable(NotReady):
    """A registry cannot be asked from here."""


class UnpackedImage(Frozen):
    digest: str
    architecture: str
    config: dict[str, Any]
    names: tuple[str, ...]


async def pull(reference: str, progress: Progress, *, again: bool = False) -> Root:
    """A name keeps its first meaning, so that a season's episodes all get one image. `again` asks the registry anew."""
    name = references.parse(reference)
    if again or not (layer := layer_named(name)):
        progress(f"Pulling {reference}")
        if not name.digest:
            manifest = await _skopeo(name, f"--command-timeout={_ANSWER_SECONDS}s", "inspect", "--raw")
        pinned = name if name.digest else replace(name, digest=sha256(manifest))

        async def download(folder: Path) -> str:
            await _skopeo(pinned, "copy", "--quiet", "--retry-times=2", into=folder)
            return _SHOWN

        layer = recipes.key("image", pinned.digest, os.uname().machine)
        await _unpack(layer, download, reference, progress, digest=pinned.digest)
        _remember(layer, name, pinned)
    unpacked = _description(layer)
    return Root((layer,), unpacked.config, {reference: unpacked.digest})


async def load(path: Path, wanted: str, progress: Progress) -> dict[str, str]:
    """Takes in the image of an archive, under the name `wanted` or else its own. Returns each name and the digest."""
    if wanted:
        references.parse(wanted)
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path}: missing, or not a file of at most {MAX_BYTES >> 30} GiB.")
        progress(f"Reading {path}")
        with path.open("rb") as source:
            content = await anyio.to_thread.run_sync(hashlib.file_digest, source, "sha256")
    except OSError as error:
        raise BadInput(f"{path}: cannot read it: {error.strerror}.") from None

    async def copy(folder: Path) -> str:
        await anyio.to_thread.run_sync(shutil.copyfile, path, folder / "archive")
        return f"{_SHOWN}/archive"

    layer = recipes.key("archive", content.hexdigest(), wanted, os.uname().machine)
    await _unpack(layer, copy, str(path), progress, wanted=wanted)
    unpacked = _description(layer)
    if not (given := [wanted] if wanted else unpacked.names):
        raise BadInput(f"{path}: its image has no name. Give it the one that the task uses, with --name.")
    names = [references.parse(each) for each in given]
    # The user may vouch for an image whose digest changed on its way here. The archive itself may not.
    if not wanted and (other := next((name for name in names if name.digest not in ("", unpacked.digest)), None)):
        raise BadInput(f"{path}: its image has the digest {unpacked.digest}. If you trust it, add: --name {other}")
    _remember(layer, *names, *(replace(name, digest=unpacked.digest) for name in names))
    return dict.fromkeys(given, unpacked.digest)


def _record(name: ImageName) -> Path:
    return machine.store() / f"{recipes.key(str(name))}.name"


def layer_named(name: ImageName) -> str:
    layer = _record(name).read_text() if _record(name).exists() else ""
    return layer if layer and layers.built(layer) else ""


def _remember(layer: str, *names: ImageName) -> None:
    for record in map(_record, names):
        (draft := record.with_suffix(f".{os.urandom(8).hex()}")).write_text(layer)
        draft.rename(record)


def _description(layer: str) -> UnpackedImage:
    return UnpackedImage(**json.loads((machine.store() / layer / "image.json").read_bytes()))


async def _skopeo(name: ImageName, *arguments: str, into: Path | None = None) -> bytes:
    allowed = os.environ.get(ALLOWED_VARIABLE)
    if allowed is not None and not {name.host, name.registry} & set(allowed.lower().replace(",", " ").split()):
        raise Unreachable(f"cannot pull {name}: {ALLOWED_VARIABLE} does not list {name.registry}.\n{_elsewhere(name)}")
    argv = [machine.require_program("skopeo", f"pulling {name}"), *arguments]
    # As Docker does, since a registry on this machine seldom has a certificate.
    if re.fullmatch(r"localhost|127(\.\d+){3}", name.host):
        argv.append("--src-tls-verify=false" if into else "--tls-verify=false")
    try:
        async with anyio.create_task_group() as group:
            if into:
                group.start_soon(layers.guard_disk)
                group.start_soon(_guard_size, name, into)
            done = await anyio.run_process([*argv, f"docker://{name}", *[f"dir:{into}"] * bool(into)], check=False)
            group.cancel_scope.cancel()
    except ExceptionGroup as errors:
        raise unwrapped(errors) from None
    if done.returncode:
        raise _refusal(name, as_text(done.stderr[-1500:]))
    return done.stdout


async def _guard_size(name: ImageName, folder: Path) -> None:
    """A registry may send more than it announced."""
    while True:
        with contextlib.suppress(FileNotFoundError):
            if sum(each.stat().st_size for each in folder.iterdir()) > MAX_BYTES:
                raise BadInput(f"cannot pull {name}: it is larger than {MAX_BYTES >> 30} GiB.")
        await anyio.sleep(0.5)


def _elsewhere(name: ImageName) -> str:
    return f"Save it on another machine, and bring it in with: tiltyard image load FILE --name {name}\n{STAND_INS}"


def _refusal(name: ImageName, log: str) -> Exception:
    said = log.strip().rpartition('msg="')[2].removesuffix('"').replace('\\"', '"')
    failure = f"cannot pull {name}: {said}\n"
    if re.search(r"unauthorized|authentication required|access to the resource is denied|invalid username", said):
        return NotReady(f"{failure}Check the name. If the image is private, log in: skopeo login {name.registry}")
    if re.search(r"manifest unknown|name unknown|no image found in", said):
        return BadInput(f"{failure}The registry has no such image for this machine. Correct its name.")
    if re.search(r"(?i)digest did not match|does not match|size mismatch", said):
        return NotReady(f"{failure}What the registry sent is not what its digest stands for.")
    return Unreachable(f"{failure}The registry cannot be reached from here. {_elsewhere(name)}")


@contextlib.contextmanager
def _incoming(name: str) -> Iterator[Path]:
    """A folder in the form of a layer, so that a host can be shown it. It is the keeper's, so `clean` can remove it."""
    top, ids = machine.store() / name, machine.identity()
    shutil.rmtree(top, ignore_errors=True)
    try:
        for folder in (top, top / "root"):
            folder.mkdir()
            folder.chmod(0o755)
            os.chown(folder, ids.uid, ids.gid)
        yield top / "root"
    finally:
        shutil.rmtree(top, ignore_errors=True)


async def _unpack(
    layer: str,
    fetch: Callable[[Path], Awaitable[str]],
    what: str,
    progress: Progress,
    wanted: str = "",
    digest: str = "",
) -> None:
    """`fetch` fills a folder, and returns where the host will find the image."""

    async def make(keeper: Keeper, draft: str) -> str:
        with _incoming(incoming := f"{layer}.incoming") as folder:
            source = await fetch(folder)
            for file in folder.iterdir():
                file.chmod(0o644)
            tools = await stacking.stack(_TOOLS, progress)
            progress(f"Unpacking {what}")
            program = (resources.files("tiltyard.sandbox") / "unpack.py").read_text()
            argv = ["python3", "-IB", "-c", program, source, wanted, str(MAX_BYTES), str(MAX_FILES)]
            async with layers.builder(keeper, tools, f"{draft}.scratch", shown={_SHOWN: Root((incoming,))}) as host:
                if not (done := await host.exec(argv, timeout=recipes.IMAGE_BUILD_SECONDS)).ok:
                    raise BadInput(f"cannot unpack {what}: {as_text(done.stderr[-1500:]).strip() or done.summary}")
                described = json.loads(await host.read("/image.json", limit=8 << 20))
        unpacked = UnpackedImage.model_validate(described | ({"digest": digest} if digest else {}))
        if unpacked.architecture not in ("", own := recipes.ARCHITECTURE):
            raise BadInput(f"{what} is an image for {unpacked.architecture[:40]}, and this machine is {own}.")
        await keeper.ask("extract", host=layers.BUILDER, folder="rootfs", draft=draft)
        (machine.store() / draft / "image.json").write_text(json.dumps(dict(unpacked)))
        return unpacked.digest

    await layers.ensure(layer, make)
