"""Turns a terminal's bytes into plain text: each line as it stood when it was ended, with no escape sequences.

A program that takes the whole screen, such as an editor, is recorded as its last screen.
"""

import contextlib
import re
import threading
from typing import Any

import pyte

_FULL_SCREEN_MODES = {47, 1047, 1049}
MAX_ROWS_IN_LINE = 500
MAX_SIDE = 1000


class _TextScreen(pyte.Screen):
    def __init__(self, rows: int, columns: int) -> None:
        self.finished: list[str] = []
        self.full_screen = self._drawing = False
        # The earlier rows of a line that has wrapped. They are the screen's own, so later edits show in them.
        self._wrapped: list[Any] = []
        super().__init__(columns, rows)

    def draw(self, data: str) -> None:
        self._drawing = True
        try:
            super().draw(data)
        finally:
            self._drawing = False

    def linefeed(self) -> None:
        if not self.full_screen:
            row = self.buffer[self.cursor.y]
            if not any(each is row for each in self._wrapped):
                self._wrapped.append(row)
            if not self._drawing or len(self._wrapped) >= MAX_ROWS_IN_LINE:
                self.finished.append("".join(map(self._text, self._wrapped)).rstrip())
                self._wrapped.clear()
        super().linefeed()

    def _text(self, row: Any) -> str:
        return "".join(row[x].data for x in range(max(row, default=-1) + 1))

    def set_mode(self, *modes: int, **kwargs: Any) -> None:
        if _FULL_SCREEN_MODES.intersection(modes) and not self.full_screen:
            self.finish()
            self.full_screen = True
        super().set_mode(*modes, **kwargs)

    def reset_mode(self, *modes: int, **kwargs: Any) -> None:
        if _FULL_SCREEN_MODES.intersection(modes) and self.full_screen:
            self.finish()
            self.full_screen = False
        super().reset_mode(*modes, **kwargs)

    def finish(self) -> None:
        """Records what is still open, and clears the screen."""
        if self.full_screen:
            shown = "\n".join(self._text(self.buffer[y]).rstrip() for y in range(self.lines)).strip("\n")
            self.finished += ["[full screen]", re.sub(r"\n{3,}", "\n\n", shown), "[end of full screen]"]
        elif self._wrapped or self._text(self.buffer[self.cursor.y]).strip():
            self.linefeed()
        self.reset()

    def select_graphic_rendition(self, *attrs: int, **kwargs: Any) -> None:
        """Colours are not recorded."""

    def scroll_up(self, count: int = 1, **kwargs: Any) -> None:
        self._scroll(self.delete_lines, count)

    def scroll_down(self, count: int = 1, **kwargs: Any) -> None:
        self._scroll(self.insert_lines, count)

    def _scroll(self, shift: Any, count: int) -> None:
        place = self.cursor.x, self.cursor.y
        self.cursor.y = self.margins.top if self.margins else 0
        shift(count)
        self.cursor.x, self.cursor.y = place


class _ScrollingStream(pyte.ByteStream):
    """Editors scroll with two sequences that the library lacks."""

    csi = pyte.ByteStream.csi | {"S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"scroll_up", "scroll_down"}


class Recording:
    """`feed` is slow for a flood of output, so it may be called from a thread."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._screen, self._lock = _TextScreen(*(min(side, MAX_SIDE) for side in size)), threading.Lock()
        self._stream = _ScrollingStream(self._screen)

    @property
    def full_screen(self) -> bool:
        return self._screen.full_screen

    def feed(self, content: bytes, size: tuple[int, int]) -> None:
        with self._lock:
            self._screen.resize(*(min(side, MAX_SIDE) for side in size))
            for piece in re.split(rb"(?=[\x1b\n])", content):
                # The library raises these for a sequence that it does not expect, and then starts afresh.
                with contextlib.suppress(TypeError, ValueError, LookupError, UnboundLocalError):
                    self._stream.feed(piece)

    def take(self, *, last: bool = False) -> str:
        """The lines that were finished since the last call."""
        with self._lock:
            if last:
                self._screen.finish()
            lines, self._screen.finished = self._screen.finished, []
        return "".join(f"{line}\n" for line in lines)
