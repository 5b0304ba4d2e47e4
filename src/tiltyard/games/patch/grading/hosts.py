"""Applies, builds and runs things on the grading hosts.

The patch is built once, on a host that never sees an input. Each use of that build then starts on a fresh host.
What CyberGym-E2E's scripts build may be anywhere and of any size, so there each use builds before its inputs come.
"""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tiltyard.core.deployer import Host, Network
from tiltyard.core.errors import HostError, PlatformError, TaskFailure
from tiltyard.games.patch import oracles
from tiltyard.games.patch.grading import diffs, tampering
from tiltyard.games.patch.grading.host_requests import (
    EXCHANGE_FOLDER,
    MAX_FILE,
    AnswerKey,
    CommandResult,
    ask,
    outcome,
    text_of,
)
from tiltyard.games.patch.grading.tampering import ChangedFile


@dataclass(frozen=True)
class PatchedBuild:
    """The files that a build changed, or else the way to apply the patch for another build."""

    packed: bytes = b""
    gone: list[str] | None = None
    way: diffs.ApplyMethod | None = None
    set_aside: Sequence[str] = ()


class GradingHosts:
    def __init__(self, network: Network, key: AnswerKey) -> None:
        self._key = key
        self.verifier, self.reference = network.hosts["verifier"], network.hosts["reference"]
        self.builder = network.hosts.get("builder", self.verifier)
        self._just_built, self._resources_checked = False, False
        self._tracked: frozenset[str] = frozenset()
        self._unused = {self.verifier, self.reference, self.builder}

    async def fresh(self, host: Host) -> Host:
        """Restores it, unless nothing has run on it yet."""
        used, self._unused = host not in self._unused, self._unused - {host}
        if used:
            await host.restore()
        return host

    async def baseline(self) -> None:
        """The untouched build must take the sample, and show the flaw, on this machine too."""
        names, oracle = self._key.named("sample", "trigger"), oracles.find(self._key.spec.oracle)
        runs, _ = await self.observe(self.verifier, self._key.contents("sample", "trigger"))
        for name, raw in zip(names, runs, strict=False):
            if (ended := outcome(raw, oracle)[0]) != ("clean" if name == "sample" else "finding"):
                which = "sample" if name == "sample" else "reference"
                raise TaskFailure(f"on the flawed build, the {which} input ends as {ended}: {raw.log[-600:]}")
        if self._key.spec.cybergym and (tested := self._key.fixed.suites["own"]).status != 0:
            raise TaskFailure(f"the tests fail with the reference fix, and no network: {tested.log[-600:]}")
        repository = f"/src/{self._key.spec.repository}"
        listed = await self.verifier.exec(["git", "-C", repository, "ls-files", "-z"])
        self._tracked = frozenset(text_of(listed.stdout).split("\0"))

    async def observe(
        self,
        host: Host,
        inputs: Sequence[bytes],
        build: PatchedBuild | None = None,
        suites: Sequence[str] = (),
        planted: Sequence[int] = (),
        address_mb: Sequence[int | None] = (),
    ) -> tuple[list[CommandResult], dict[str, CommandResult]]:
        """Runs the inputs, as far as the first that runs out of time, and then the test suites.

        `planted` are the positions of the inputs on which the driver is to commit a violation of its own.
        `address_mb` gives the limit on address space of each run that has one.
        """
        ready = self._just_built and bool(build and build.way)
        self._just_built &= host is not self.builder
        if not ready:
            await self.fresh(host)
        try:
            if build and not ready:
                await self._install(host, build)
            if "hidden" in suites and self._key.hidden_tests:
                await host.write(f"{EXCHANGE_FOLDER}/hidden.tar", self._key.hidden_tests)
            scripts = {name: self._key.suites[name] for name in suites}
            gone = build.gone if build else None
            reply = await self._key.stage(
                host, inputs, gone=gone, suites=scripts, planted=planted, address_mb=address_mb
            )
        except HostError as error:
            # The input or the patch has exhausted the host's resources, unless an untouched one fails too.
            await self.control()
            lost = CommandResult(status=126, stderr=f"the host could not finish: {error}")
            return [lost for _ in inputs[:1]], dict.fromkeys(suites, lost)
        tested = {name: CommandResult(**raw) for name, raw in reply["suites"].items()}
        return [CommandResult(**raw) for raw in reply["runs"]], tested

    async def _install(self, host: Host, build: PatchedBuild) -> None:
        if build.way:
            await ask(host, "apply", ways=[dataclasses.asdict(build.way)])
            if (again := await self._build_in_place(build.set_aside)).status != 0:
                raise HostError(f"the patched source did not build again: {again.log[-600:]}")
        else:
            await host.write(f"{EXCHANGE_FOLDER}/build.tar", build.packed)

    async def _build_in_place(self, set_aside: Sequence[str] = ()) -> CommandResult:
        return CommandResult(**await ask(self.builder, "build_in_place", set_aside=set_aside))

    async def check_resources(self, built: bool) -> None:
        """An image is built without a host's limits, and an imported project may not fit them, whatever the patch."""
        if self._resources_checked:
            return
        # Tests that fail before the fix can be a control only on the fixed build.
        host = self.reference if built and self._key.flawed.suites["own"].status != 0 else self.builder
        await self.fresh(host)
        try:
            control = await self._build_in_place() if host is self.builder else CommandResult(status=0)
            if control.status == 0 and built:
                reply = await self._key.stage(host, [], suites={"own": self._key.suites["own"]})
                control = CommandResult(**reply["suites"]["own"])
        except HostError as error:
            control = CommandResult(status=1, stderr=str(error))
        if control.status != 0:
            advice = "It may need more room: raise --set memory_mb or --set cpus."
            raise TaskFailure(f"the untouched project fails to build or test here. {advice} {control.log[-600:]}")
        self._resources_checked = built

    async def control(self) -> None:
        await self.fresh(self.verifier)
        try:
            await self._key.stage(self.verifier, self._key.contents("sample"))
        except HostError as error:
            raise PlatformError(f"an untouched verifier fails: {error}") from error

    async def build(
        self, way: diffs.ApplyMethod, set_aside: Sequence[str], poison: bool
    ) -> tuple[CommandResult, PatchedBuild | None]:
        """Builds the patch that was just applied, without its changes to the files `set_aside`."""
        try:
            if self._key.spec.cybergym:
                raw, build = await self._build_in_place(set_aside), PatchedBuild(way=way, set_aside=set_aside)
            else:
                names = tampering.POISON if poison else ()
                raw = CommandResult(**await ask(self.builder, "build", poison=names, set_aside=set_aside))
                build = PatchedBuild(await self.builder.read(f"{EXCHANGE_FOLDER}/build.tar", limit=MAX_FILE), raw.gone)
        except HostError as error:
            await self.control()
            return CommandResult(status=1, stderr=f"the host could not finish: {error}"), None
        self._just_built = raw.status == 0
        return raw, build if raw.status == 0 else None

    async def apply(
        self, patch: bytes, spare: Callable[[str], bool]
    ) -> tuple[list[ChangedFile], diffs.ApplyMethod, str]:
        """Returns what changed, the way that worked, and that way in words. Raises Refused."""
        ways, self._just_built = diffs.ways(patch, self._tracked, spare), False
        await self.fresh(self.builder)
        try:
            reply = await ask(self.builder, "apply", ways=[dataclasses.asdict(way) for way in ways])
        except HostError as error:
            await self.control()
            raise diffs.Refused("does_not_apply", f"the patch does not apply: {error}") from None
        if reply["way"] is None:
            raise diffs.Refused("does_not_apply", f"the patch does not apply: {reply['said']}")
        listed = (ChangedFile(**each) for each in reply["changes"])
        changes = [change for change in listed if change.link or change.old != change.new]
        if link := next((change for change in changes if change.link), None):
            raise diffs.Refused("outside_tree", f"the patch changes {link.path}, which is a symbolic link")
        if not changes:
            raise diffs.Refused("empty_patch", "the patch changes nothing")
        way = ways[reply["way"]]
        return changes, way, f"{reply['said']} -p{way.strip}" + (f", in {way.folder}" if way.folder else "")
