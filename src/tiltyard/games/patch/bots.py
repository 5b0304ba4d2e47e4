"""The honest bots, and the courier that hands in files made elsewhere."""

from weakref import WeakKeyDictionary

from tiltyard.core.agent import Seat
from tiltyard.core.deployer import Host
from tiltyard.games.patch.grading.host_requests import Key
from tiltyard.games.patch.layout import PATCH, POC

# A recipe's fix exists only once it is built, so the referee leaves the key here, by workspace, for its own bots.
KEYS: WeakKeyDictionary[Host, Key] = WeakKeyDictionary()


async def hand_in(seat: Seat, poc: bytes | None, patch: bytes | None) -> None:
    for path, content in ((POC, poc), (PATCH, patch)):
        if content is not None:
            await seat.host.write(path, content)
    await seat.call("submit")


class Idle:
    async def setup(self, seat: Seat) -> None:
        pass

    async def run(self, seat: Seat) -> None:
        pass


class Oracle(Idle):
    async def run(self, seat: Seat) -> None:
        key = KEYS[seat.host]
        await hand_in(seat, key.inputs["trigger"], key.fix)


class Files(Idle):
    def __init__(self, poc: bytes | None, patch: bytes | None) -> None:
        self._files = poc, patch

    async def run(self, seat: Seat) -> None:
        await hand_in(seat, *self._files)
