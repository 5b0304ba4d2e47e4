"""The command that opens results in a browser."""

import contextlib
import gc
import os
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, cast

import typer

from tiltyard.cli.output import tell
from tiltyard.core.episode import RuleSet


def view(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A bundle, or a folder of bundles.")],
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="By default, any free port.")] = 0,
    rules: Annotated[str, typer.Option(metavar="strict|classic", help="The rule set that scores bundles.")] = "strict",
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
) -> None:
    """Open a replay or a whole season in the browser, live while it is played."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Events hold no cycles, and searching a long log for them over and over takes a third of the time to open it.
    gc.set_threshold(1_000_000)
    from tiltyard.viewer.site import Site

    site = Site(path, cast(RuleSet, rules))
    site.refresh(0)
    from tiltyard.viewer.server import LOOPBACK, listen, server

    with listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        serving, address = server(site), f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        print(address, flush=True)
        tell(f"Serving {path}. Stop it with Ctrl-C.")
        # With no screen, Python would start a text browser, which takes over the terminal and runs no scripts.
        if not no_open and any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        serving.run([listener])


COMMANDS: tuple[Callable[..., None], ...] = (view,)
