"""Carries edits of the source into the containers: through their Dockerfiles, and through their mounts."""

import os
import pickle
import shutil
import stat
import subprocess
from dataclasses import dataclass, field

from tiltyard.core.dockerfile import Step

from . import trees
from .replaying import Replay
from .settings import ORIGINAL, SOURCE, STAGES, STATE, Container
from .trees import Changes, Entry, Tree


@dataclass
class State:
    """`built` and `mounted` are changes to the original source. `pending` are paths that a root lacks of its image."""

    built: Changes = field(default_factory=dict)
    mounted: Changes = field(default_factory=dict)
    unrepeatable: dict[str, set[Step]] = field(default_factory=dict)
    pending: dict[str, set[str]] = field(default_factory=dict)

    @classmethod
    def load(cls) -> "State":
        if not os.path.exists(STATE):
            return cls()
        with open(STATE, "rb") as file:
            state: State = pickle.load(file)
        return state

    def save(self) -> None:
        with open(f"{STATE}.new", "wb") as file:
            pickle.dump(self, file)
        os.replace(f"{STATE}.new", STATE)


def _image(container: Container) -> str:
    return f"{STAGES}/{container.name}/0"


def _listing(container: Container) -> set[tuple[str, tuple[int, ...]]]:
    return {
        (path, (s.st_mode, s.st_uid, s.st_gid, *(() if stat.S_ISDIR(s.st_mode) else (s.st_size, s.st_mtime_ns))))
        for path, s in trees.walk(_image(container), ("proc", "dev"))
    }


def _rebuild(container: Container, old: Tree, new: Tree, unrepeatable: set[Step]) -> list[Step]:
    """Returns the steps left out. Going back to the old source tells a step that the edit broke from such a one."""
    forward = Replay(container, old, new, unrepeatable)
    if not forward.failures:
        return forward.passed_over
    unrepeatable |= Replay(container, new, old, unrepeatable).failures.keys()
    for step, output in forward.failures.items():
        if step not in unrepeatable:
            raise ValueError(f"line {step.lines[0]} of {container.name}'s Dockerfile failed: {output}")
    return _rebuild(container, old, new, unrepeatable)


def build(containers: list[Container], state: State, original: Tree, new: Tree) -> list[str]:
    """Changes the images, and no running container. Raises ValueError with all of them as they were."""
    old, notes = trees.changed(original, state.built), []
    edited = [each for each in containers if each.spec["build"] and old != new]
    before = [_listing(container) for container in edited]
    for number, container in enumerate(edited):
        try:
            left_out = _rebuild(container, old, new, state.unrepeatable.setdefault(container.name, set()))
        except ValueError:
            for done in edited[:number]:
                Replay(done, new, old, state.unrepeatable[done.name])
            state.save()
            raise
        if lines := ", ".join(str(step.lines[0]) for step in left_out):
            notes.append(f"Left out of {container.name}'s Dockerfile, as failing here without your edit: line {lines}.")
    for container, listing in zip(edited, before, strict=True):
        state.pending.setdefault(container.name, set()).update(path for path, _ in listing ^ _listing(container))
    state.built = trees.changes(original, new)
    state.save()
    return notes


def _mounted(container: Container, source: Tree) -> Tree:
    found: Tree = {}
    for target, path in sorted(container.spec["mounts"].items()):
        found |= {target: source[path]} if path in source else {}
        found |= {f"{target}/{inner}": entry for inner, entry in trees.within(source, path).items()}
    return found


def refresh(containers: list[Container], state: State, original: Tree, source: Tree) -> None:
    """Brings each root up to date with its image and its mounts. What a container has made itself stays."""
    for container in containers:
        hidden = tuple(f"{path}/" for path in (*container.volumes, *container.spec["mounts"]))
        paths = sorted(path for path in state.pending.pop(container.name, ()) if not f"/{path}/".startswith(hidden))
        there = {
            path: f"{_image(container)}/{path}" for path in paths if os.path.lexists(f"{_image(container)}/{path}")
        }
        trees.write(container.root, ((path, None) for path in reversed(paths) if path not in there))
        trees.write(container.root, ((path, trees.entry_at(at, owned=True)) for path, at in there.items()))
        was = _mounted(container, trees.changed(original, state.mounted))
        trees.write(container.root, trees.changes(was, _mounted(container, source)).items())
    state.mounted = trees.changes(original, source)
    state.save()


def install(containers: list[Container], shared: dict[str, str]) -> None:
    """Run once, as the host's image is built. A mount hides what the container's image has there, but for a volume."""
    shutil.copytree(SOURCE, ORIGINAL, symlinks=True)
    source = trees.read(SOURCE)
    for container in containers:
        volumes = tuple(f"{path}/" for path in container.spec["volumes"] if path not in container.spec["mounts"])
        for target in container.spec["mounts"]:
            if os.path.isdir(folder := container.root + target) and os.path.realpath(folder) == folder:
                covered = sorted((f"{target}/{path}" for path, _ in trees.walk(folder)), reverse=True)
                trees.write(container.root, ((path, None) for path in covered if not f"{path}/".startswith(volumes)))
        folders = dict.fromkeys(container.volumes, Entry(stat.S_IFDIR | 0o755))
        trees.write(container.root, (_mounted(container, source) | folders).items())
    for target, volume in shared.items():
        if os.path.realpath(target) != target:
            raise ValueError(f"{target} is reached through a link. Give the volume's real path")
        if not os.path.isdir(volume) or not os.listdir(volume):
            os.makedirs(volume, exist_ok=True)
            subprocess.run(["cp", "-aT", target, volume], check=True)
