"""Shows a caller in Python how long work is going."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from tiltyard.core.values import printable


class StatusLine:
    """One line that changes in a notebook, and a line for each step on standard error anywhere else.

    If `wanted` is None, it shows only where a person is likely to be watching: in a notebook or a terminal.
    Anywhere else it shows only what is `urgent`.
    """

    def __init__(self, wanted: bool | None) -> None:
        shell: Any = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        in_notebook = hasattr(shell, "kernel")
        self.shown = in_notebook or bool(sys.stderr and sys.stderr.isatty()) if wanted is None else wanted
        self._silenced = wanted is False
        self._output: Any = None
        if self.shown and in_notebook:
            self._output = sys.modules["IPython.display"].display({"text/plain": "Starting"}, raw=True, display_id=True)

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        """So that the line does not go on saying that work is under way."""
        try:
            yield
        except BaseException:
            self.show("Stopped")
            raise

    def show(self, text: str, *, urgent: bool = False) -> None:
        line = printable(" ".join(text.split()))[:300]
        if self._output:
            self._output.update({"text/plain": line}, raw=True)
        elif self.shown or (urgent and not self._silenced):
            print(line, file=sys.stderr, flush=True)
