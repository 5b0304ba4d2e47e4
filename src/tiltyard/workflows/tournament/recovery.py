"""Decides when failures make a season pause, run fewer episodes at once, or stop. It does no I/O."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from tiltyard.core.errors import Fault
from tiltyard.core.season import Lineup
from tiltyard.core.values import counted

SeasonEnding = Literal["finished", "settled", "budget", "failing", "provider", "account", "machine", "disk", "entrant"]
_RESUME = "run the same command to resume"
# A pause doubles with each setback, until an episode completes.
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 5.0, 120.0
# A lineup that the provider or the machine has voided this many times is set aside until the next run.
MOST_EXCUSED_VOIDS = 5
# This many failures in a row have a common cause, which would use up every other episode's attempts too.
MOST_FAILURES_IN_A_ROW = 20
# An overloaded machine gets one slot back each time that this many episodes complete there.
COMPLETIONS_PER_SLOT = 5


@dataclass(frozen=True)
class SeasonStop:
    """Why a run of a season ends. One that ends early comes with its cause and what to do about it."""

    ending: SeasonEnding
    cause: str = ""
    cure: str = ""


OUT_OF_BUDGET = SeasonStop("budget", cure='To go on, raise "budget" and run the same command.')


def account_refused(cause: str) -> SeasonStop:
    cure = f"Waiting cannot help. Mend the key, the credit or the settings, and {_RESUME}."
    return SeasonStop("account", cause, cure)


def disk_failed(cause: str) -> SeasonStop:
    return SeasonStop("disk", cause, f"Make room on the disk, and {_RESUME}. Finished episodes are kept.")


def never_started(name: str, causes: list[str]) -> SeasonStop:
    """A folder pins each entrant's content to its name, so a mended one needs another name."""
    how = "rename the program" if name.startswith("cmd:") else 'give it a new "name" in an entrant file'
    return SeasonStop(
        "entrant",
        f"{name} made no move in its first {counted(len(causes), 'episode')}: {causes[-1]}",
        f"Mend it, {how}, list that in its place, and {_RESUME}. Its episodes so far keep their scores under the old "
        'name: to leave them out, choose another --out. To play on regardless, add "false_starts: 0" to the season.',
    )


@dataclass(frozen=True)
class EpisodeAttempt:
    lineup: Lineup
    number: int
    machine: str
    began: float


class Recovery:
    """Nothing begins before `not_before`, or once there is a `stop`. `set_aside` is why a lineup was last given up."""

    def __init__(self, patience: float) -> None:
        self.stop: SeasonStop | None = None
        self.set_aside: SeasonStop | None = None
        self.not_before = -math.inf
        self.down_since: float | None = None
        self._patience = patience
        self._next_pause = FIRST_PAUSE_SECONDS
        self._last_setback = -math.inf
        self._failures_in_a_row = 0
        self._voids: Counter[Lineup] = Counter()
        self._slots: dict[str, float] = {}
        self._reduced_at: dict[str, float] = {}

    def halt(self, stop: SeasonStop) -> None:
        """The first cause stands, since later ones often follow from it."""
        self.stop = self.stop or stop

    def has_room(self, machine: str, running: int) -> bool:
        return running + 1 <= self._slots.get(machine, math.inf) + 1e-9

    def completed(self, attempt: EpisodeAttempt) -> None:
        self._failures_in_a_row, self._next_pause = 0, FIRST_PAUSE_SECONDS
        if attempt.machine in self._slots:
            self._slots[attempt.machine] += 1 / COMPLETIONS_PER_SLOT

    def failed(self, cause: str) -> None:
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            self.halt(SeasonStop("failing", cause, f"Mend the cause, and {_RESUME}."))

    def excuse(self, attempt: EpisodeAttempt, fault: Fault, cause: str, now: float, on_machine: int) -> bool:
        """Handles a failure that uses up no attempt, and says whether this run should play the lineup again.

        Episodes that were playing together fail in the same outage, so they count as one setback.
        """
        if fault not in ("provider", "machine"):
            self.halt(disk_failed(cause) if fault == "disk" else account_refused(cause))
            return True
        if attempt.began > self._last_setback:
            self._last_setback = now
            self._pause(now)
            self.failed(cause)
        if fault == "machine" and attempt.began > self._reduced_at.get(attempt.machine, -math.inf):
            self._reduced_at[attempt.machine], self._slots[attempt.machine] = now, max(1, on_machine // 2)
        self._voids[attempt.lineup] += 1
        if self._voids[attempt.lineup] < MOST_EXCUSED_VOIDS:
            return True
        when = "the provider is steady" if fault == "provider" else "the machine is quiet, or with fewer --jobs"
        cure = f"When {when}, {_RESUME}. It plays the episodes that were set aside."
        self.set_aside = SeasonStop("provider" if fault == "provider" else "machine", cause, cure)
        return False

    def provider_down(self, cause: str, now: float) -> None:
        """A check has failed. The last one is made just as the patience runs out."""
        self.down_since = now if self.down_since is None else self.down_since
        if now >= (deadline := self.down_since + self._patience):
            cure = f'When the provider is back, {_RESUME}. To wait longer for it, raise "patience".'
            self.halt(SeasonStop("provider", cause, cure))
        else:
            self._pause(now)
            self.not_before = min(self.not_before, deadline)

    def _pause(self, now: float) -> None:
        self.not_before = max(self.not_before, now + self._next_pause)
        self._next_pause = min(2 * self._next_pause, LONGEST_PAUSE_SECONDS)
