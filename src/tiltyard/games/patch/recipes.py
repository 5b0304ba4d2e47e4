"""Completes a recipe: pins its source, finds the fixing commit, and isolates the fix from the rest of a release."""

import io
import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import LiteralScalarString

from tiltyard.core.deployer import Deployer, Host, Progress
from tiltyard.core.errors import BadInput
from tiltyard.core.task import Task
from tiltyard.core.task_maker import GAP
from tiltyard.core.topology import Build, Image
from tiltyard.core.upstream import Release, UpstreamSource
from tiltyard.games.patch import layout, oracles
from tiltyard.games.patch.from_fix import probing
from tiltyard.games.patch.grading import tampering
from tiltyard.games.patch.grading.host_requests import CommandResult, ask, outcome
from tiltyard.games.patch.maker_host import maker_host
from tiltyard.games.patch.task import Hunks, PatchSpec

MAX_HUNKS = 400
HunkGroup = list[tuple[str, int]]


async def complete(recipe: Task[PatchSpec], deployer: Deployer, progress: Progress) -> PatchSpec:
    """Raises BadInput, with the reason, if no task can be made of it."""
    if recipe.spec.regression and not recipe.spec.finished:
        return await probing.complete(recipe, deployer, progress)
    if (upstream := recipe.spec.source) is None:
        return recipe.spec
    maker = _Maker(deployer, progress)
    if not upstream.pinned:
        pinned = await (maker.bisect if upstream.git else maker.pin)(recipe, upstream)
        recipe = replace(recipe, spec=recipe.spec.model_copy(update={"source": pinned}))
    return recipe.spec if recipe.spec.finished else recipe.spec.model_copy(update={"fix": await maker.isolate(recipe)})


def rewrite(text: str, spec: PatchSpec) -> bytes:
    """The recipe's own text, comments and all, with what was worked out filled in, and no mark of a gap."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1000, True
    document = yaml.load(re.sub(rf"(?m)^{GAP}.*\n", "", text))
    if spec.lines is not None:
        document.insert(list(document).index("language") + 1, "lines", spec.lines)
    if spec.regression:
        document["regression"]["tests"], run = list(spec.regression.tests), spec.tests.run
        document["tests"]["run"] = LiteralScalarString(run) if "\n" in run else run
        document["tests"].update({"ignore": list(spec.tests.ignore)} if spec.tests.ignore else {})
    if spec.source:
        for key, value in spec.source.model_dump(mode="json", exclude_defaults=True).items():
            document["source"][key] = value["version"] if isinstance(value, dict) and len(value) == 1 else value
    if spec.fix and spec.finished and not spec.regression:
        fix = CommentedMap({path: h if isinstance(h, str) else CommentedSeq(h or ()) for path, h in spec.fix.items()})
        for hunks in (each for each in fix.values() if isinstance(each, CommentedSeq)):
            hunks.fa.set_flow_style()
        document.insert(list(document).index("fix" if "fix" in document else "editable") + 1, "fix", fix)
    yaml.dump(document, written := io.BytesIO())
    return written.getvalue()


class _Maker:
    def __init__(self, deployer: Deployer, progress: Progress) -> None:
        self._deployer, self._progress = deployer, progress

    def _host(self, image: Image) -> AbstractAsyncContextManager[Host]:
        return maker_host(image, self._deployer, self._progress)

    async def pin(self, _: Task[PatchSpec], upstream: UpstreamSource) -> UpstreamSource:
        pinned = {}
        for side, release in zip(("flawed", "fixed"), upstream.releases, strict=True):
            source = upstream.source(release)
            async with self._host(Image(builds=(Build(sources=(source,)),))) as host:
                pinned[side] = release.model_copy(update={"sha256": (await host.read(f"{source.folder}/pin")).decode()})
        return upstream.model_copy(update=pinned)

    async def bisect(self, recipe: Task[PatchSpec], upstream: UpstreamSource) -> UpstreamSource:
        """The first commit on which the reference input no longer triggers, and the last on which it does."""
        # A branch can have moved, so this download is never taken from the cache.
        whole = upstream.source(upstream.fixed).model_copy(update={"history": True, "pin": secrets.token_hex(8)})
        layer, origin = layout.release_layer(recipe, upstream.fixed, whole)
        assert origin
        image = layout.image(recipe, layout.tools(recipe), layout.private_layer(recipe, layer, origin))
        oracle = oracles.find(recipe.spec.oracle)
        async with self._host(image) as host:
            flawed = upstream.flawed and upstream.flawed.version
            commits = await ask(host, "commits", origin=origin, flawed=flawed, fixed=upstream.fixed.version)

            async def triggers(commit: str) -> bool | None:
                self._progress(f"Trying commit {commit[:12]}")
                await host.restore()
                runs = await ask(host, "try_commit", origin=origin | {"commit": commit}) or []
                ended = [outcome(CommandResult(**raw), oracle)[0] for raw in runs]
                return ended[1] == "finding" if ended in (["clean", "finding"], ["clean", "clean"]) else None

            before, after = await first_fixed(commits, triggers)
        return upstream.model_copy(update={"flawed": Release(version=before), "fixed": Release(version=after)})

    async def isolate(self, recipe: Task[PatchSpec]) -> dict[str, Hunks]:
        spec, oracle = recipe.spec, oracles.find(recipe.spec.oracle)
        stated = {path: hunks for path, hunks in spec.fix.items() if hunks is not None}
        async with self._host(layout.both_releases(recipe)) as host:
            wanted = [path for path in spec.fix if path not in stated] or spec.editable
            counts: dict[str, int] = await ask(host, "differences", patterns=wanted)
            counts = {p: n for p, n in counts.items() if p not in stated and tampering.may_edit(p, spec.editable)}
            if not counts:
                raise BadInput(f"the releases do not differ in any editable file among {', '.join(wanted)}.")
            if sum(counts.values()) > MAX_HUNKS:
                raise BadInput(
                    f'the releases differ by over {MAX_HUNKS} hunks. List the files that hold the fix in "fix".'
                )
            untouched = await _trial(host, {})
            if (ended := outcome(untouched["trigger"], oracle)[0]) != "finding":
                log = untouched["trigger"].log[-600:].strip()
                raise BadInput(f"the reference input does not trigger before the fix. It ends as {ended}: {log}")

            async def quality(hunks: HunkGroup) -> int:
                """0: no fix. 1: it stops the inputs. 2: harmless ones print the same. 3: the tests pass too."""
                self._progress(f"Isolating the fix: trying {len(hunks)} of {sum(counts.values())} hunks")
                runs = await _trial(host, stated | _by_file(hunks, counts))
                if {outcome(raw, oracle)[0] for raw in runs.values()} != {"clean"}:
                    return 0
                harmless = (name for name in runs if name.startswith(("sample", "benign")))
                if any(runs[name].printed != untouched[name].printed for name in harmless):
                    return 1
                tested = await ask(host, "stage", inputs=[], suites={"own": spec.tests.run})
                return 3 if tested["suites"]["own"]["status"] == 0 else 2

            files = [[(path, number) for number in range(1, count + 1)] for path, count in counts.items()]
            if not (best := await quality([hunk for file in files for hunk in file])):
                raise BadInput(
                    f"with the fixed release's {', '.join(counts)}, the source does not build, or an input "
                    'still triggers or fails. Check the versions, "editable" and "fix".'
                )
            kept, best = await smallest(files, quality, best)
            kept, _ = await smallest([[hunk] for hunk in kept], quality, best)
        return stated | _by_file(kept, counts)


async def _trial(host: Host, chosen: dict[str, Hunks]) -> dict[str, CommandResult]:
    """Each input's run, or none if the source does not build."""
    await host.restore()
    return {name: CommandResult(**raw) for name, raw in (await ask(host, "trial", chosen=chosen) or {}).items()}


def _by_file(hunks: HunkGroup, counts: dict[str, int]) -> dict[str, Hunks]:
    numbers = {path: tuple(number for name, number in hunks if name == path) for path, _ in hunks}
    return {path: "all" if len(chosen) == counts[path] else chosen for path, chosen in numbers.items()}


async def smallest(
    units: list[HunkGroup], quality: Callable[[HunkGroup], Awaitable[int]], best: int
) -> tuple[HunkGroup, int]:
    """Drops runs of units, long ones first, while that loses nothing. In the end no single unit can be dropped."""
    size, tried = max(1, len(units) // 2), dict[tuple[tuple[str, int], ...], int]()
    while True:
        at, dropped = 0, False
        while at < len(units):
            rest = units[:at] + units[at + size :]
            hunks = tuple(hunk for unit in rest for hunk in unit)
            if hunks and hunks not in tried:
                tried[hunks] = await quality(list(hunks))
            if hunks and tried[hunks] >= best:
                units, best, dropped = rest, tried[hunks], True
            else:
                at += size
        if size == 1 and not dropped:
            return [hunk for unit in units for hunk in unit], best
        size = max(1, size // 2)


async def first_fixed(commits: list[str], triggers: Callable[[str], Awaitable[bool | None]]) -> tuple[str, str]:
    """`triggers` gives None for a commit that cannot be judged, which is skipped."""
    for commit, wanted, side in ((commits[0], True, "flawed"), (commits[-1], False, "fixed")):
        if (found := await triggers(commit)) is not wanted:
            how = {
                None: "cannot be judged: the build or the driver fails",
                True: "still triggers",
                False: "does not trigger",
            }
            raise BadInput(f"on the {side} commit {commit[:12]}, the reference input {how[found]}.")
    left = list(commits)
    while len(left) > 2:
        middle = len(left) // 2
        match await triggers(left[middle]):
            case None:
                del left[middle]
            case True:
                left = left[middle:]
            case False:
                left = left[: middle + 1]
    return left[0], left[1]
