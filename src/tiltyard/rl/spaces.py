"""The space of commands and of what they print."""

import multiprocessing
from collections.abc import Sequence
from typing import Any

from gymnasium.spaces import Text
from gymnasium.vector import utils

OBSERVATION_CHARACTERS = 64 << 10
# Linux takes 128 KiB in one argument.
ACTION_CHARACTERS = 120_000
_SAMPLE_CHARACTERS = 16
_LENGTH_BYTES, _BYTES_PER_CHARACTER = 4, 4


class UnicodeText(Text):
    """Any text up to a length. A sample is a short word of letters and digits."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        if mask is None and probability is None:
            mask = int(self.np_random.integers(1, _SAMPLE_CHARACTERS + 1)), None
        return super().sample(mask) if probability is None else super().sample(mask, probability)

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"UnicodeText({self.max_length})"


class _SharedTexts(Sequence[str]):
    """AsyncVectorEnv reads its shared memory once, expects a live view, and returns deep copies of that."""

    def __init__(self, buffers: Sequence[Any]) -> None:
        self._buffers = buffers

    def __len__(self) -> int:
        return len(self._buffers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        buffer = self._buffers[index]
        return buffer[_LENGTH_BYTES : _LENGTH_BYTES + int.from_bytes(buffer[:_LENGTH_BYTES])].decode()

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)


@utils.create_shared_memory.register(UnicodeText)
def _create(space: UnicodeText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return [ctx.RawArray("c", _LENGTH_BYTES + _BYTES_PER_CHARACTER * space.max_length) for _ in range(n)]


@utils.read_from_shared_memory.register(UnicodeText)
def _read(space: UnicodeText, shared_memory: Any, n: int = 1) -> Any:
    return _SharedTexts(shared_memory)


@utils.write_to_shared_memory.register(UnicodeText)
def _write(space: UnicodeText, index: int, value: str, shared_memory: Any) -> None:
    encoded = value.encode()
    shared_memory[index].raw = len(encoded).to_bytes(_LENGTH_BYTES) + encoded
