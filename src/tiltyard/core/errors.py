"""Failures, sorted by whose fault they are."""

import difflib
import errno
from collections.abc import Iterable
from typing import ClassVar, Literal

from tiltyard.core.values import storable

# Whose failure made an episode void. It is never an entrant's.
Fault = Literal["provider", "account", "machine", "disk", "task", "platform"]
# These say nothing about a task, or about whoever wrote it.
OUTSIDE_FAULTS: tuple[Fault, ...] = ("provider", "account", "machine", "disk")


class TiltyardError(Exception):
    """A failure whose message is fit to show to the user without a traceback."""


class BadInput(TiltyardError):
    """The user must correct an argument or a file."""


class NotReady(TiltyardError):
    """The machine cannot run hosts. The message holds the cure."""


class DamagedBundle(TiltyardError):
    """A bundle is not as the referee wrote it."""


class PlatformError(TiltyardError):
    """The platform failed in a way that no player could have caused. It voids an episode."""

    fault: ClassVar[Fault] = "platform"


class ProviderFailure(PlatformError):
    """A model's provider is down, overloaded or silent. Waiting may help."""

    fault = "provider"


class AccountFailure(PlatformError):
    """A provider refuses the key, the account, the model or its settings. Waiting cannot help."""

    fault = "account"


class MachineFailure(PlatformError):
    """This machine was paused or overloaded, for long enough to move a result."""

    fault = "machine"


class DiskFailure(PlatformError):
    """The record cannot be written, as when the disk is full."""

    fault = "disk"


class TaskFailure(PlatformError):
    """The task's own service or checker fails where no player has touched it."""

    fault = "task"


class HostError(TiltyardError):
    """One host could not do what was asked. Whoever controls that host may be the cause."""


class ToolError(TiltyardError):
    """A tool refuses a call. The agent gets the message."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Words an unknown name, with the nearest known one or else the whole list."""
    choices = sorted(known)
    message = f'unknown {kind} "{name[:80]}".'
    if near := difflib.get_close_matches(name[:80].lower(), choices, n=1):
        return f'{message} Did you mean "{near[0]}"?'
    return f"{message} Choose from: {', '.join(choices)}." if choices else message


def leaves(error: BaseException) -> list[BaseException]:
    """The errors inside however many task groups wrapped them."""
    if isinstance(error, BaseExceptionGroup):
        return [leaf for inner in error.exceptions for leaf in leaves(inner)]
    return [error]


def unwrapped(error: Exception) -> BaseException:
    """The first of Tiltyard's own errors, if a task group holds nothing else."""
    return leaves(error)[0] if all(isinstance(leaf, TiltyardError) for leaf in leaves(error)) else error


def fault_of(error: BaseException) -> Fault:
    first = leaves(error)[0]
    # A host's own full disk arrives as a HostError, so this one is the referee's.
    if isinstance(first, OSError) and first.errno in (errno.ENOSPC, errno.EDQUOT):
        return "disk"
    return first.fault if isinstance(first, PlatformError) else "platform"


def explain(error: BaseException) -> str:
    first = leaves(error)[0]
    return storable(str(first) if isinstance(first, TiltyardError) else f"{type(first).__name__}: {first}")[:4000]
