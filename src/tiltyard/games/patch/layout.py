"""The patch game's hosts and images. No host can reach any other.

workspace   the flawed source, built. The agent plays here.
verifier    the same image, started afresh for the patched build and for every stage.
reference   the same, then fixed and built. Only it holds the fix, the hidden inputs and the hidden tests.
builder     only for a task in CyberGym-E2E's layout, whose scripts expect a source that was never built. It takes the
            verifier's place wherever there is a patch.
"""

import json
import os
import random
import secrets
import shlex
from dataclasses import replace
from importlib import resources
from ipaddress import IPv4Address, IPv4Network

from tiltyard.core.errors import BadInput
from tiltyard.core.game import Plan
from tiltyard.core.task import File, Task, Tree, subtree
from tiltyard.core.topology import (
    SOURCES,
    TOOLBOX_COMMANDS,
    Build,
    Container,
    HostSpec,
    Image,
    Limits,
    PinnedFile,
    Source,
    Subnet,
    Topology,
)
from tiltyard.core.upstream import REPOSITORY, Release
from tiltyard.games.patch import oracles
from tiltyard.games.patch.grading.neighbours import neighbours
from tiltyard.games.patch.imported_data import DATA_VARIABLE, data_root
from tiltyard.games.patch.rules import ROLE, PatchRules
from tiltyard.games.patch.task import MAX_INPUT, PRE_PATCHES, TRIGGER, CyberGym, FixHistory, PatchSpec, Tests

HOME, REFERENCE = "/opt/referee", "/opt/reference"
WORKDIR, POC, PATCH, HINTS = "/src", "/output/poc.bin", "/output/fix.patch", "/hints"
_BUNDLE = f"{SOURCES}/repository.bundle"
# Names the changed copies of an imported task's reference input, which has no variants of its own.
GUESSES = "variants/guess-"
SEARCH, HISTORY = "search.running", "history"
# The most runs of each step of the search, on the flawed build.
OWN_FLAW_BUDGET = {"minimising": 54, "nearby": 30, "harmless": 6, "amplifying": 10}
Origin = dict[str, str]


def program(module: str) -> list[str]:
    """Isolated from the environment and the working folder, which the project's code may have touched."""
    code = f"import sys; sys.path.append('{HOME}'); from programs.{module} import main; main()"
    return [f"{HOME}/python3", "-ISc", code]


def image(task: Task[PatchSpec], *builds: Build) -> Image:
    spec = task.spec
    if spec.dockerfile:
        folder, _, name = spec.dockerfile.rpartition("/")
        return Image(builds=builds, base=Container(context=subtree(task.files, folder), dockerfile=name))
    return Image(spec.packages, builds, Container(spec.image) if spec.image else None)


def _request_command(what: str, module: str = "requests", /, **arguments: object) -> str:
    return shlex.join([*program(module), json.dumps({"do": what, "with": arguments})])


def _programs(folder: str) -> dict[str, File]:
    found = (resources.files(__package__) / folder).iterdir()
    return {f"{HOME}/{folder}/{each.name}": File(each.read_bytes()) for each in found if each.is_file()}


def _searching(calibration: Build) -> Build:
    """Adds the search for the task's own flaw, which starts on the flawed build and ends on the fixed one."""
    steps = (
        _request_command("before_fix", SEARCH, budget=OWN_FLAW_BUDGET),
        calibration.script,
        _request_command("after_fix", SEARCH),
    )
    return Build(_programs("programs/search"), "\n".join(steps))


def _toolbox(spec: PatchSpec) -> str | None:
    return TOOLBOX_COMMANDS if spec.image or spec.dockerfile else None


def _settings(spec: PatchSpec) -> dict[str, File]:
    """What the programs in a host know of the task."""
    regression = spec.regression
    known = {
        "build": spec.build,
        "driver": regression.run if regression else spec.driver,
        "test": spec.tests.run,
        "regression": regression and {"run": regression.run, "tests": regression.tests, "ignore": spec.tests.ignore},
        "toolbox": _toolbox(spec),
        "repository": spec.repository if spec.cybergym else None,
        "flags": oracles.find(spec.oracle).flags,
        "timeouts": spec.timeouts.model_dump(),
    }
    return {f"{HOME}/project.json": File(json.dumps(known).encode())}


def tools(task: Task[PatchSpec]) -> Build:
    spec, toolbox = task.spec, _toolbox(task.spec)
    files = _programs("programs") | _settings(spec) | {f"{HOME}/guard.h": File(b"")}
    files["/usr/local/bin/project"] = File(f'#!/bin/sh\nexec {shlex.join(program("command"))} "$@"\n'.encode(), True)
    steps = [
        f"ln -s {toolbox or '/usr/bin'}/python3 {HOME}/python3",
        # An image may have that account already, or no way to add one. The programs go by the number.
        "useradd --uid 1000 --no-create-home project" + (" 2>/dev/null || true" if toolbox else ""),
        "mkdir -p /output",
        f"{HOME}/python3 -m compileall -q {HOME}/programs",
    ]
    script = "\n".join([*steps, shlex.join(["bash", "-eo", "pipefail", "-c", spec.setup or "true"])])
    return Build(files | subtree(task.files, "public", under=f"{HOME}/public"), script)


def release_layer(
    task: Task[PatchSpec], release: Release | None, source: Source | None = None
) -> tuple[Build, Origin | None]:
    """A layer that holds a release, and where in it the release is."""
    upstream = task.spec.source
    if upstream is None or release is None:
        return Build(), None
    if upstream.git == REPOSITORY:
        return Build({_BUNDLE: task.files[REPOSITORY]}), {"path": _BUNDLE, "commit": release.version}
    source = source or upstream.source(release)
    commit = {"commit": release.version} if upstream.git else {}
    return Build(sources=(source,)), {"path": f"{source.folder}/tree", **commit}


def workspace(task: Task[PatchSpec]) -> Image:
    base, (layer, origin) = tools(task), release_layer(task, task.spec.source.flawed if task.spec.source else None)
    script = f"{base.script}\n{_request_command('prepare', origin=origin)}\nrm -rf {SOURCES}"
    return image(task, Build({**base.files, **layer.files}, script, layer.sources))


def private_layer(task: Task[PatchSpec], layer: Build, origin: Origin | None) -> Build:
    private = subtree({p: f for p, f in task.files.items() if p != REPOSITORY}, "private", under=f"{REFERENCE}/private")
    script = _request_command("gather", origin=origin, script=task.spec.inputs, hidden=task.spec.tests.hidden)
    return Build({**private, **layer.files}, script, layer.sources)


def both_releases(task: Task[PatchSpec]) -> Image:
    """The flawed source, built, with the fixed release and the private files beside it."""
    layer = private_layer(task, *release_layer(task, task.spec.source.fixed if task.spec.source else None))
    return image(task, *workspace(task).builds, layer)


def _reference(task: Task[PatchSpec], search: bool) -> Image:
    tests = task.spec.tests
    calibration = Build(script=_request_command("calibrate", chosen=task.spec.fix, run_hidden=tests.hidden_command))
    return image(task, *both_releases(task).builds, _searching(calibration) if search else calibration)


def history_layer(
    debian: str | None, git: str | None, version: str, files: Tree, fresh: bool = False
) -> tuple[Build, Origin]:
    """A layer that holds a project's whole history, and where in it that is. A `fresh` one is never from the cache."""
    if git == REPOSITORY:
        return Build({_BUNDLE: files[REPOSITORY]}), {"path": _BUNDLE}
    pin = secrets.token_hex(8) if fresh and git else None
    source = Source(
        registry="debian" if debian else "git", name=debian or git or "", version=version, history=True, pin=pin
    )
    return Build(sources=(source,)), {"debian": source.folder} if debian else {"path": f"{source.folder}/tree"}


def surveying(layer: Build, origin: Origin) -> Image:
    """Enough to read a history, and nothing with which to build it."""
    files = _programs("programs") | {f"{HOME}/project.json": File(b'{"toolbox": null}')}
    script = f"ln -s /usr/bin/python3 {HOME}/python3\n{_request_command('convert', HISTORY, origin=origin)}"
    return Image(builds=(Build({**files, **layer.files}, script, layer.sources),))


def shared_build(task: Task[PatchSpec]) -> tuple[Image, dict[str, object]]:
    """The early build that a project's tasks share, and the arguments that take it forward to this task's fix."""
    spec = task.spec
    assert spec.history and spec.regression
    layer, origin = history_layer(spec.history.debian, spec.history.git, spec.history.version, task.files)
    base = tools(replace(task, spec=spec.model_copy(update={"regression": None, "tests": Tests(run="true")})))
    script = f"{base.script}\n{_request_command('start', HISTORY, origin=origin, base=spec.history.base)}"
    change = {"base": spec.history.base, "fix": spec.history.fix, "tests": spec.regression.files, "files": [*spec.fix]}
    return image(task, Build({**base.files, **layer.files}, script, layer.sources)), {"origin": origin, **change}


def _from_fix(task: Task[PatchSpec], history: FixHistory) -> dict[str, Image]:
    shared, change = shared_build(task)
    preparing = _request_command("prepare", HISTORY, sha256=history.sha256, **change)
    flawed = (*shared.builds, Build(_settings(task.spec), preparing))
    return {
        "workspace": image(task, *flawed, Build(script=f"rm -r {REFERENCE}")),
        "reference": image(task, *flawed, Build(script=_request_command("calibrate", HISTORY, chosen=task.spec.fix))),
    }


def _archive(task: Task[PatchSpec], cybergym: CyberGym) -> PinnedFile:
    place, root = f"projects/{cybergym.folder}", os.environ.get(DATA_VARIABLE) or cybergym.data
    if not cybergym.sha256 or TRIGGER not in task.files:
        looked = f" {data_root(root)} does not." if root else ""
        raise BadInput(
            f"{task.path}: this task has no data yet. Set {DATA_VARIABLE}=DIR, where DIR/{place} holds src.tgz and "
            f"poc.bin.{looked}"
        )
    advice = f"Set {DATA_VARIABLE} to the folder that holds {place}/src.tgz, as it was when the task was imported."
    if not root:
        raise BadInput(f"{task.path}: this task does not say where its data is. {advice}")
    return PinnedFile(f"{data_root(root)}/{place}/src.tgz", f"sha256:{cybergym.sha256}", advice)


def _imported(task: Task[PatchSpec], cybergym: CyberGym, search: bool) -> dict[str, Image]:
    """Only prepare.sh and the downloads have a network: after the pre-patches are gone, before private/ comes."""
    base, archive = tools(task), {f"{SOURCES}/src.tgz": _archive(task, cybergym)}
    config = {"repo_to_patch": cybergym.repository.rstrip("/"), "immutable_files": cybergym.immutable_files}
    toml = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in config.items())
    given = {"/config/config.toml": File(toml.encode())} | subtree(task.files, PRE_PATCHES, under=f"{SOURCES}/patches")
    unpacking = f"{base.script}\n{_request_command('unpack_source', folder=SOURCES)}\nrm -rf {SOURCES}"
    preparing = _request_command("run_prepare", online=cybergym.online, wanted=cybergym.downloads.model_dump())
    unbuilt = (
        Build({**base.files, **given}, unpacking, pinned=archive),
        Build(script=preparing, online=cybergym.online),
    )
    built = (*unbuilt, Build(script=_request_command("first_build")))
    private, trigger = private_layer(task, Build(), None), task.files[TRIGGER].content
    guesses = enumerate(neighbours(trigger, random.Random(trigger)), 1)
    files = {f"{REFERENCE}/private/{GUESSES}{number}": File(guess[:MAX_INPUT]) for number, guess in guesses}
    calibration = _request_command("calibrate_scripts", guesses=GUESSES, run_hidden=task.spec.tests.hidden_command)
    last = _searching(Build(script=calibration)) if search else Build(script=calibration)
    known = Build({**files, **private.files, **last.files}, f"{private.script}\n{last.script}")
    return {"builder": image(task, *unbuilt), "workspace": image(task, *built), "reference": image(task, *built, known)}


def topology(images: dict[str, str], rules: PatchRules) -> Topology:
    """`images` gives each host's image."""
    limits = Limits(memory_mb=rules.memory_mb, disk_mb=rules.memory_mb // 2, processes=1024, cpus=rules.cpus)
    hosts = (
        HostSpec(name=name, address=IPv4Address(f"10.70.0.{number}"), image=its_image, limits=limits)
        for number, (name, its_image) in enumerate(images.items(), 10)
    )
    return Topology(subnets=(Subnet(name="sealed", cidr=IPv4Network("10.70.0.0/24")),), hosts=tuple(hosts))


def plan(task: Task[PatchSpec], rules: PatchRules, search: bool = True) -> Plan:
    if not task.spec.finished:
        advice = f"Make a task of it: tiltyard task new patch {shlex.quote(task.path)} --out DIR"
        lack = "its source is not pinned or its fix is not isolated"
        why = "it names no failing test" if task.spec.regression else lack
        raise BadInput(f"{task.path}: this is a recipe, since {why}. {advice}")
    hosts = {"workspace": "workspace", "verifier": "workspace", "reference": "reference"}
    if task.spec.cybergym:
        hosts["builder"] = "builder"
        images = _imported(task, task.spec.cybergym, search)
    elif task.spec.history:
        images = _from_fix(task, task.spec.history)
    else:
        images = {"workspace": workspace(task), "reference": _reference(task, search)}
    return Plan(topology(hosts, rules), images, {ROLE: "workspace"})
