"""A laid-out grid as an image or an animation. The same page always gives the same bytes."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw

from vt_publish.images import on_white
from vt_publish.sweeps import lettering
from vt_publish.sweeps.layout import Label, Page, Picture

_USUAL_DPI = 150
_MOST_PIXELS = 30e6
_MOST_PIXELS_ACROSS = 16000
_MOST_PIXELS_IN_A_FILM = 300e6
_FRAME_MILLISECONDS = 500


def is_pdf(content: bytes) -> bool:
    return content.startswith(b"%PDF")


def measured(content: bytes, width: float | None, height: float | None) -> Picture | None:
    """With the proportions that the file really has. None if it is damaged."""
    if is_pdf(content):
        import pypdfium2

        try:
            with pypdfium2.PdfDocument(content) as document:
                across, down = document[0].get_size()
        except pypdfium2.PdfiumError:
            return None
        return Picture(content, across / 72, down / 72)
    try:
        with Image.open(io.BytesIO(content)) as image:
            across, down = image.size
            image.verify()
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return None
    width = width or (height * across / down if height else across / 100)
    return Picture(content, width, width * down / across)


def paint(page: Page, kind: str, scale: float = 1) -> bytes:
    """A "pdf", "png" or "jpg" file, which says that it is `scale` times the page's size."""
    if kind == "pdf":
        from vt_publish.sweeps.pdf import pdf

        return pdf([page], scale)
    dpi, file = _dpi(page, _MOST_PIXELS), io.BytesIO()
    options = {"format": "JPEG", "quality": 92} if kind == "jpg" else {"format": "PNG"}
    _raster(page, dpi).save(file, dpi=(dpi / scale, dpi / scale), **options)
    return file.getvalue()


def animation(pages: Sequence[Page], kind: str) -> bytes:
    """A "gif", "png" or "webp" file that loops."""
    pixels = min(_MOST_PIXELS / 4, _MOST_PIXELS_IN_A_FILM / len(pages))
    dpi = min(_dpi(page, pixels) for page in pages)
    first, *rest = (_raster(page, dpi) for page in pages)
    file = io.BytesIO()
    duration = max(min(_FRAME_MILLISECONDS, 10_000 // len(pages)), 50)
    first.save(file, kind, save_all=True, append_images=rest, duration=duration, loop=0)
    return file.getvalue()


def opaque(picture: Picture, dpi: float = _USUAL_DPI) -> Image.Image:
    """On white. `dpi` is for a PDF."""
    if is_pdf(picture.content):
        import pypdfium2

        with pypdfium2.PdfDocument(picture.content) as document:
            drawn: Image.Image = document[0].render(scale=dpi / 72).to_pil().convert("RGB")
        return drawn
    return on_white(Image.open(io.BytesIO(picture.content)))


def stencil(label: Label, dpi: float, *, plain: bool) -> Image.Image:
    """A label's ink, with its middle in the middle."""
    font = lettering.font(max(round(label.size * dpi), 1), plain=plain)
    mask = Image.new("L", (math.ceil(font.getlength(label.text)) + 4, math.ceil(font.size * 1.5)))
    ImageDraw.Draw(mask).text((mask.width / 2, mask.height / 2), label.text, 255, font, "mm")
    return mask if label.upright else mask.transpose(Image.Transpose.ROTATE_90)


def _dpi(page: Page, pixels: float) -> float:
    """That of its pictures, so that they are copied pixel for pixel, unless that is too large."""
    own = (
        Image.open(io.BytesIO(picture.content)).width / picture.width
        for _, picture in page.pictures
        if not is_pdf(picture.content)
    )
    return min(
        max(own, default=_USUAL_DPI),
        math.sqrt(pixels / page.width / page.height),
        _MOST_PIXELS_ACROSS / max(page.width, page.height),
    )


def _raster(page: Page, dpi: float) -> Image.Image:
    def pixels(width: float, height: float) -> tuple[int, int]:
        return max(round(width * dpi), 1), max(round(height * dpi), 1)

    canvas = Image.new("RGB", pixels(page.width, page.height), "white")
    for box, colour in page.panels:
        corner = round(box.x * dpi), round(box.y * dpi)
        canvas.paste(Image.new("RGB", pixels(box.width, box.height), colour), corner)
    for box, picture in page.pictures:
        image = opaque(picture, dpi).resize(pixels(box.width, box.height), Image.Resampling.LANCZOS)
        canvas.paste(image, (round(box.x * dpi), round(box.y * dpi)))
    plain = lettering.is_plain(label.text for label in page.labels)
    for label in page.labels:
        mask = stencil(label, dpi, plain=plain)
        corner = round(label.x * dpi - mask.width / 2), round(label.y * dpi - mask.height / 2)
        canvas.paste(label.colour, corner, mask)
    return canvas
