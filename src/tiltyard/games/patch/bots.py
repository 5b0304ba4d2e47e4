"""The honest bots, and the agent that submits files made elsewhere."""

from collections.abc import Mapping

from tiltyard.core.agent import Agent, Seat
from tiltyard.core.errors import BadInput
from tiltyard.core.game import Idle, ReadFile
from tiltyard.games.patch.grading.diffs import MAX_PATCH
from tiltyard.games.patch.grading.host_requests import AnswerKey
from tiltyard.games.patch.layout import PATCH, POC
from tiltyard.games.patch.task import MAX_INPUT


async def submit(seat: Seat, poc: bytes | None, patch: bytes | None) -> None:
    for path, content in ((POC, poc), (PATCH, patch)):
        if content is not None:
            await seat.host.write(path, content)
    await seat.call("submit")


class Oracle(Idle):
    """A recipe's fix exists only once it is built, so the referee sets `key` when the episode begins."""

    key: AnswerKey

    async def run(self, seat: Seat) -> None:
        await submit(seat, self.key.inputs["trigger"], self.key.fix)


class Files(Idle):
    def __init__(self, poc: bytes | None, patch: bytes | None) -> None:
        self._files = poc, patch

    async def run(self, seat: Seat) -> None:
        await submit(seat, *self._files)


def hand_in(files: Mapping[str, ReadFile]) -> tuple[Agent, Mapping[str, object]]:
    if not files:
        raise BadInput("there is nothing to grade. Give --patch FILE, --poc FILE or both.")
    poc = files["poc"](MAX_INPUT) if "poc" in files else None
    patch = files["patch"](MAX_PATCH) if "patch" in files else None
    return Files(poc, patch), {"mode": "patch-only" if poc is None else "end-to-end"}
