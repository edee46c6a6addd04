"""The font of a grid's labels, and making text fit. Sizes and widths share any one unit."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
from collections.abc import Iterable

from PIL import ImageFont

_UNICODE_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "segoeui.ttf", "arial.ttf")
_EM = 1000
_LONGEST = 400  # Characters. More would never fit.


def is_plain(texts: Iterable[str]) -> bool:
    """Whether Pillow's own font, which is the same everywhere, has all their letters."""
    return all(text.isascii() for text in texts)


@functools.lru_cache(maxsize=64)
def font(size: float, *, plain: bool) -> ImageFont.FreeTypeFont:
    for name in () if plain else _unicode_fonts():
        with contextlib.suppress(OSError):
            return ImageFont.truetype(name, size)
    own = ImageFont.load_default(size)
    assert isinstance(own, ImageFont.FreeTypeFont)
    return own


def width(text: str, size: float) -> float:
    """A little wide, since the font is chosen only when all the labels are known."""
    return 1.1 * size * font(_EM, plain=text.isascii()).getlength(text[:_LONGEST]) / _EM


def fitted(text: str, size: float, room: float) -> str:
    """One line that fits. The middle goes first, since values tend to differ at an end."""
    text = "".join(char if char.isprintable() else " " for char in text)
    if width(text, size) <= room * 1.001:
        return text
    half = min(len(text), _LONGEST) // 2
    while half > 1 and width(f"{text[:half]}...{text[-half:]}", size) > room:
        half -= 1 + half // 10
    return f"{text[:half]}...{text[-half:]}"


def _unicode_fonts() -> list[str]:
    library = importlib.util.find_spec("matplotlib")
    if library is None or library.origin is None:
        return [*_UNICODE_FONTS]
    folder = os.path.join(os.path.dirname(library.origin), "mpl-data", "fonts", "ttf")
    return [os.path.join(folder, _UNICODE_FONTS[0]), *_UNICODE_FONTS]
