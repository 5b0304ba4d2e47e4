"""Unpacks a container image. It runs in a sealed host, with skopeo and umoci, since every byte of it may be hostile.

Arguments: the folder that skopeo filled or an archive, the name that picks among an archive's images, and the most
bytes and files to allow. It leaves the image's files in /rootfs and a description in /image.json.
"""

import hashlib
import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from typing import Any

IDS, NOBODY, MAX_STRANGERS = 65536, 65534, 1000
_BLOCK, _MAX_LISTING = 4096, 4 << 20


class UnpackingBudget:
    """Counts what the headers announce, so that nothing of an image that is too large is written."""

    def __init__(self, size: int, files: int) -> None:
        self._size, self._files = size, files

    def members(self, paths: list[str]) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
        size = files = 0
        for path in paths:
            with tarfile.open(path) as archive:
                while member := archive.next():
                    archive.members.clear()  # type: ignore[attr-defined]
                    size, files = size + max(member.size, _BLOCK), files + 1
                    if size > self._size:
                        raise ValueError(f"it unpacks to more than {self._size >> 20:,} MiB")
                    if files > self._files:
                        raise ValueError(f"it has more than {self._files:,} files")
                    yield archive, member


def run(*argv: str) -> bytes:
    done = subprocess.run(argv, capture_output=True, check=False)
    if done.returncode:
        raise ValueError(f"{argv[0]}: {done.stderr[-1000:].decode(errors='replace').strip()}")
    return done.stdout


def _chosen(names: list[list[str]], wanted: str) -> int:
    """`names` are those of each image in an archive."""
    if len(names) == 1:
        return 0
    if found := [number for number, each in enumerate(names) if wanted in each]:
        return found[0]
    listed = ", ".join(name for each in names for name in each)[:1000]
    raise ValueError(f"it holds {len(names)} images. Choose one with --name: {listed}")


def open_archive(path: str, wanted: str, budget: UnpackingBudget) -> tuple[str, list[str]]:
    """Returns what skopeo calls the wanted image, and the names that the archive gives it."""
    listings = {}
    for archive, member in budget.members([path]):
        name = os.path.normpath(member.name)
        if name in ("manifest.json", "index.json") and member.isfile() and (file := archive.extractfile(member)):
            listings[name] = json.loads(file.read(_MAX_LISTING))
    if "manifest.json" in listings:
        names = [each.get("RepoTags") or [] for each in listings["manifest.json"]]
        number = _chosen(names, wanted)
        return f"docker-archive:{path}:@{number}", names[number]
    if "index.json" not in listings:
        raise ValueError("it is neither an OCI archive nor one from `docker save`")
    index = listings["index.json"]
    keys = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
    names = [[notes[key] for key in keys if key in notes] for notes in map(_annotations, index["manifests"])]
    number = _chosen(names, wanted)
    os.mkdir("/archive")
    run("tar", "-xf", path, "--no-same-owner", "-C", "/archive")
    with open("/archive/index.json", "w") as target:
        json.dump(index | {"manifests": [index["manifests"][number]]}, target)
    # Here a bare word is only a tag.
    return "oci:/archive", [name for name in names[number] if {":", "/"} & set(name)]


def _annotations(entry: dict[str, Any]) -> dict[str, str]:
    return entry.get("annotations") or {}


def _id_options(kind: str, ids: set[int]) -> list[str]:
    """A host has only 65,536 ids, so a file of any other belongs to nobody."""
    strangers = sorted(each for each in ids if each >= IDS)
    if len(strangers) > MAX_STRANGERS:
        raise ValueError(f"its files have more than {MAX_STRANGERS:,} owners whose ids are above {IDS - 1:,}")
    return [f"--{kind}-map=0:0:{IDS}", *(f"--{kind}-map={each}:{NOBODY}:1" for each in strangers)]


def unpack(path: str, wanted: str, budget: UnpackingBudget) -> dict[str, Any]:
    source, names = (f"dir:{path}", []) if os.path.isdir(path) else open_archive(path, wanted, budget)
    # umoci cannot read zstd.
    options = [
        "--quiet",
        "--remove-signatures",
        "--format=oci",
        "--dest-compress-format=gzip",
        "--dest-compress-level=1",
    ]
    run("skopeo", "--insecure-policy", "copy", *options, source, "oci:/oci:it")
    manifest = json.loads(run("skopeo", "inspect", "--raw", "oci:/oci:it"))
    blobs = [f"/oci/blobs/{layer['digest'].replace(':', '/')}" for layer in manifest["layers"]]
    owners = {(member.uid, member.gid) for _, member in budget.members(blobs)}
    maps = _id_options("uid", {uid for uid, _ in owners}) + _id_options("gid", {gid for _, gid in owners})
    run("umoci", "--log=error", "raw", "unpack", *maps, "--image=/oci:it", "/rootfs")
    # The conversion to OCI's format drops Docker's own settings, such as Healthcheck. The oldest images have no others.
    described = json.loads(
        run("skopeo", "inspect", "--config", "--raw", source) or run("skopeo", "inspect", "--config", "oci:/oci:it")
    )
    return {
        "digest": "sha256:" + hashlib.sha256(run("skopeo", "inspect", "--raw", source)).hexdigest(),
        "architecture": described.get("architecture") or "",
        "config": described.get("config") or {},
        "names": names,
    }


def main() -> None:
    path, wanted, size, files = sys.argv[1:]
    try:
        found = unpack(path, wanted, UnpackingBudget(int(size), int(files)))
    except (tarfile.TarError, EOFError):
        sys.exit("it is damaged, or it is not a tar file")
    except (LookupError, TypeError, AttributeError, RecursionError):
        sys.exit("its list of images is damaged")
    except (ValueError, OSError) as error:
        sys.exit(str(error))
    with open("/image.json", "w") as target:
        json.dump(found, target)


if __name__ == "__main__":
    main()
