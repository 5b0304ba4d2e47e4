"""Finds installed fonts for the letters that Matplotlib's own font lacks."""

import contextlib
from functools import cache
from typing import NamedTuple

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

FAMILY = "DejaVu Sans"


class Lettering(NamedTuple):
    """`families` are tried in order, and none of them has the letters that are `missing`."""

    families: list[str]
    missing: str
    truetype: bool


def lettering(text: str) -> Lettering:
    own = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[FAMILY])))
    wanted = sorted(each for each in set(text) if each.isprintable() and not own.get_char_index(ord(each)))
    fonts = {letter: _font_with(letter) for letter in wanted}
    found = list(dict.fromkeys(filter(None, fonts.values())))
    missing = "".join(letter for letter, font in fonts.items() if font is None)
    return Lettering([FAMILY, *map(_family, found)], missing, all(path.lower().endswith(".ttf") for path in found))


@cache
def _installed() -> dict[str, FT2Font]:
    """Upright sans-serif fonts come first. Matplotlib's list of fonts is not used, since it misses new ones."""
    fonts = {}
    for path in sorted(font_manager.findSystemFonts()):
        with contextlib.suppress(OSError, RuntimeError):
            if (font := FT2Font(path)).scalable and "Emoji" not in font.family_name:
                fonts[path] = font
    return dict(sorted(fonts.items(), key=lambda at: (at[1].style_name != "Regular", "Sans" not in at[1].family_name)))


@cache
def _font_with(letter: str) -> str | None:
    return next((path for path, font in _installed().items() if font.get_char_index(ord(letter))), None)


@cache
def _family(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return _installed()[path].family_name
