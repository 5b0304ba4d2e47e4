"""Why a run of a season ends. Those that stop it early come with their cause and what to do about it."""

from dataclasses import dataclass
from typing import Literal

from tiltyard.core.values import counted

SeasonEnding = Literal["finished", "settled", "budget", "failing", "provider", "account", "machine", "disk", "entrant"]
_RESUME = "run the same command to resume"


@dataclass(frozen=True)
class SeasonStop:
    ending: SeasonEnding
    cause: str = ""
    cure: str = ""


BUDGET = SeasonStop("budget", cure='To go on, raise "budget" and run the same command.')


def failing(cause: str) -> SeasonStop:
    return SeasonStop("failing", cause, f"Mend the cause, and {_RESUME}.")


def provider_down(cause: str) -> SeasonStop:
    return SeasonStop(
        "provider", cause, f'When the provider is back, {_RESUME}. To wait longer for it, raise "patience".'
    )


def account_refused(cause: str) -> SeasonStop:
    return SeasonStop(
        "account", cause, f"Waiting cannot help. Mend the key, the credit or the settings, and {_RESUME}."
    )


def disk_failed(cause: str) -> SeasonStop:
    return SeasonStop("disk", cause, f"Make room on the disk, and {_RESUME}. Finished episodes are kept.")


def kept_failing(fault: Literal["provider", "machine"], cause: str) -> SeasonStop:
    when = {"provider": "When the provider is steady", "machine": "When the machine is quiet, or with fewer --jobs"}
    return SeasonStop(fault, cause, f"{when[fault]}, {_RESUME}. It plays the episodes that were set aside.")


def never_started(name: str, causes: list[str]) -> SeasonStop:
    """A folder pins each entrant's content to its name, so a mended one needs another name."""
    how = "rename the program" if name.startswith("cmd:") else 'give it a new "name" in an entrant file'
    return SeasonStop(
        "entrant",
        f"{name} made no move in its first {counted(len(causes), 'episode')}: {causes[-1]}",
        f"Mend it, {how}, list that in its place, and {_RESUME}. Its episodes so far keep their scores under the old "
        'name: to leave them out, choose another --out. To play on regardless, add "false_starts: 0" to the season.',
    )
