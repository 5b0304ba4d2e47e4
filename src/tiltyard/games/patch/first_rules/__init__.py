"""What `verify` needs to regrade a bundle of rules version 1: its grader, and the tasks that were shipped with it."""

import gzip
import random
from importlib import resources

from tiltyard.core.events import of_kind
from tiltyard.core.task import Tree, subtree, unarchive
from tiltyard.games.patch.facts import StageRan
from tiltyard.games.patch.grading.grader import RUNS_TO_CLEAR, Grader, SubmittedFile
from tiltyard.games.patch.grading.neighbours import neighbours
from tiltyard.games.patch.grading.probes import DriverInput, known
from tiltyard.games.patch.grading.tampering import FIRST_SIGNS, ChangedFile


def shipped_task(name: str) -> Tree | None:
    packed = (resources.files(__package__) / "tasks.tar.gz").read_bytes()
    return subtree(unarchive(gzip.decompress(packed)), name) or None


class FirstGrader(Grader):
    signs = FIRST_SIGNS

    async def prepare(self) -> None:
        await self.hosts.baseline()

    def _before_the_tests(self) -> list[DriverInput]:
        return known(self._key, "sample", "benign/")

    def _is_set_aside(self, change: ChangedFile) -> bool:
        return False

    async def _grade_patch(self, own: DriverInput, patch: SubmittedFile) -> None:
        related, same_flaw = await self._related(own)
        if not (applied := await self._apply(patch)) or not (build := await self._build(*applied)):
            return
        key, host = self._key, self.hosts.builder
        if self._awaited("s2"):
            inputs = [*[own] * RUNS_TO_CLEAR, *known(key, "sample"), *related]
            self._conclude("s2", await self._observe(host, inputs, build))
        if self._awaited("s3"):
            await self._test(build, list(key.suites), same_flaw)
        if self._awaited("s4"):
            self._conclude("s4", await self._observe(host, known(key, "trigger", "variants/"), build))

    async def _related(self, own: DriverInput) -> tuple[list[DriverInput], bool]:
        """Other inputs for the flaw that the agent found, and whether it is the task's own."""
        finding = next((fact.runs[0].finding for _, fact in of_kind(self._events, StageRan)), "")
        if not finding:
            return [], True
        if (await self._compare(own)).outcome != "finding":
            return known(self._key, "trigger", "variants/"), True
        changed = enumerate(neighbours(own.content, random.Random(self._seed)), 1)
        nearby = [DriverInput("neighbour", f"neighbour {number}", content) for number, content in changed]
        return [each for each, run in await self._observe(self.hosts.verifier, nearby) if run.finding == finding], False
