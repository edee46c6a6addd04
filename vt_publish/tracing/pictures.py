"""Whether two image files look the same."""

from __future__ import annotations

import io
import warnings
from typing import NamedTuple

from PIL import Image, ImageChops, ImageFilter, ImageStat

from vt_publish.image_labels import format_of
from vt_publish.images import on_white

_DPI = 150
_MOST_PIXELS = 150_000_000


class Tolerance(NamedTuple):
    """In levels of 255, for the worst patch of 3 by 3 pixels and for the mean."""

    worst: int
    mean: float


SAME_SIZE = Tolerance(16, 0.5)
RESAMPLED = Tolerance(64, 3)  # An editor has compressed the picture.


def render(pdf: bytes, scale: float = _DPI / 72) -> Image.Image:
    import pypdfium2

    page = pypdfium2.PdfDocument(pdf)[0]
    width, height = page.get_size()
    scale = min(scale, (_MOST_PIXELS / max(width * height, 1)) ** 0.5)
    # A size that is a hair above a whole number must not gain a row of pixels.
    image: Image.Image = page.render(scale=scale * (1 - 1e-6)).to_pil().convert("RGB")
    return image


def pixels(content: bytes) -> Image.Image | None:
    """On white. None for SVG, and for what is no image."""
    try:
        if format_of(content) == "pdf":
            return render(content)
        with warnings.catch_warnings(action="ignore"):
            formats = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")
            image = Image.open(io.BytesIO(content), formats=formats).convert("RGBA")
    except (OSError, ValueError, RuntimeError, SyntaxError, Image.DecompressionBombError):
        return None
    return on_white(image)


def difference(shown: Image.Image, made: Image.Image, *, rendered: bool) -> tuple[bool, str]:
    """Whether they are equal within a tolerance, and in words how far apart. "" if not at all.

    A picture that was `rendered` from inside a PDF may be off by one level, from rounding.
    """
    tolerance, remark = SAME_SIZE, ""
    if shown.size != made.size:
        if abs(shown.width * made.height / made.width - shown.height) > 2 or min(shown.size) < 100:
            sizes = (f"{image.width} by {image.height}" for image in (shown, made))
            return False, "the picture is {} pixels, and the code gives {}".format(*sizes)
        size = min(shown.size, made.size)
        shown, made = (image.resize(size, Image.Resampling.LANCZOS) for image in (shown, made))
        tolerance, remark = RESAMPLED, "it was resampled, and "
    elif ImageChops.difference(shown, made).getbbox() is None:
        return True, ""
    change = ImageChops.difference(*(item.filter(ImageFilter.BoxBlur(1)) for item in (shown, made)))
    statistics = ImageStat.Stat(change)
    worst, mean = max(high for _, high in statistics.extrema), max(statistics.mean)
    if rendered and worst <= 1 and not remark:
        return True, ""
    words = f"{remark}its pixels differ by at most {worst} of 255, and by {mean:.2f} on average"
    words += f" (tolerance: {tolerance.worst} and {tolerance.mean})"
    return worst <= tolerance.worst and mean <= tolerance.mean, words
