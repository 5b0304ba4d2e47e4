"""The `tiltyard` command, and its exit statuses."""

import atexit
import gc
import io
import sys
from typing import NoReturn

from tiltyard.cli.commands import application


def main() -> None:
    # Imports make objects that live to the end. Searching them for garbage took a fifth of a short command.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks is spelled out, as it is on standard error.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        application(sys.argv[1:])(prog_name="tiltyard")
    except Exception as error:  # noqa: BLE001 - what is not ours is raised again
        _end(error)


def _end(error: Exception) -> NoReturn:
    """It imports what it needs, so that `--help` need not."""
    from tiltyard.cli.output import tell
    from tiltyard.cli.running import Interrupted
    from tiltyard.core.errors import BadInput, NotReady, TiltyardError

    if isinstance(error, Interrupted):
        tell("Interrupted.")
        sys.exit(error.status)
    if not isinstance(error, TiltyardError):
        raise error
    tell(str(error), "red")
    sys.exit(2 if isinstance(error, BadInput) else 3 if isinstance(error, NotReady) else 1)
