"""Writing a figure's pixels as PNG, as a format for Pillow.

Pillow tries every filter on every row, which is a quarter of the time that a chart takes. But flat
colours pack better with no filter at all, so only what is more like a photograph is left to it.
"""

from __future__ import annotations

import functools
import struct
import sys
import zlib
from collections.abc import Iterator
from typing import Any

_SAMPLED_ROWS = 16  # One in so many.
_BAND_ROWS = 16
_LEAST_GAIN = 5
_WIDEST = 16_000  # Pixels. Pillow has no room to pad a longer row.
_LEVEL = 3
_INCHES_IN_A_METRE = 1 / 0.0254


def saving_options(figure: Any) -> dict[str, Any]:
    """For `savefig`. Only matplotlib's own Agg back end is known to hand them to Pillow."""
    if type(figure.canvas).__name__ not in ("FigureCanvasAgg", "FigureCanvasBase"):
        return {}
    return {"pil_kwargs": {"format": _registered()}}


@functools.cache
def _registered() -> str:
    sys.modules["PIL.Image"].register_save("VT-PNG", _save)
    return "VT-PNG"


def _save(image: Any, file: Any, _: object) -> None:
    from PIL.PngImagePlugin import putchunk

    dpi, text = image.encoderinfo["dpi"], image.encoderinfo["pnginfo"]
    # TeX copies an opaque image as it is, and takes ten times as long over one with alpha.
    width, height = image.size
    mode = "RGB" if image.getchannel("A").histogram()[255] == width * height else "RGBA"
    nearest = 0
    sample = image.resize((width, height // _SAMPLED_ROWS + 1), nearest).tobytes("raw", mode)
    if width > _WIDEST or len(zlib.compress(sample, 1)) * _LEAST_GAIN > len(sample):
        image.convert(mode).save(file, "PNG", dpi=dpi, pnginfo=text)
        return
    file.write(b"\x89PNG\r\n\x1a\n")
    colour_type = 2 if mode == "RGB" else 6
    putchunk(file, b"IHDR", struct.pack(">IIBBBBB", *image.size, 8, colour_type, 0, 0, 0))
    for name, content, *_flags in text.chunks:
        putchunk(file, name, content)
    density = (round(dots * _INCHES_IN_A_METRE) for dots in dpi)
    putchunk(file, b"pHYs", struct.pack(">IIB", *density, 1))
    putchunk(file, b"IDAT", *_packed(image, mode))
    putchunk(file, b"IEND")


def _packed(image: Any, mode: str) -> Iterator[bytes]:
    """In bands, so that little memory is touched. A zero before each row says "no filter"."""
    (width, height), packer = image.size, zlib.compressobj(_LEVEL)
    for top in range(0, height, _BAND_ROWS):
        band = image.crop((0, top, width, min(top + _BAND_ROWS, height)))
        padded = band.tobytes("raw", mode, width * len(mode) + 1)
        yield packer.compress(b"\0" + padded[:-1])
    yield packer.flush()
