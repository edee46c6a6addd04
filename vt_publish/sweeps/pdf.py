"""Laid-out grids as a PDF. Figures stay vector drawings, and labels are text in an embedded font.

That font has only ASCII. On a page with other letters the labels are sharp stencils instead.
"""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

from PIL import Image
from pypdf import PdfReader, PdfWriter
from pypdf.generic import (
    ArrayObject,
    BooleanObject,
    DecodedStreamObject,
    DictionaryObject,
    FloatObject,
    NameObject,
    NumberObject,
    PdfObject,
)

from vt_publish.sweeps import lettering
from vt_publish.sweeps.layout import Box, Colour, Label, Page, Picture
from vt_publish.sweeps.painting import is_pdf, opaque, stencil

_LARGEST_PAGE = 199  # Inches. Readers refuse more.
_STENCIL_PIXELS = 96  # To the height of a letter.
_EM = 1000
_CODES = range(32, 127)


def pdf(pages: Sequence[Page], scale: float = 1) -> bytes:
    writer = PdfWriter()
    writer.pdf_header, writer.metadata = "%PDF-1.4", None
    for page in pages:
        _Sheet(writer, page).draw(72 * min(scale, _LARGEST_PAGE / max(page.width, page.height)))
    writer.compress_identical_objects()  # The figures' fonts, mostly.
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


class _Sheet:
    def __init__(self, writer: PdfWriter, page: Page) -> None:
        self.writer, self.page = writer, page
        self.objects: dict[str, Any] = {}

    def draw(self, unit: float) -> None:
        """`unit` is the number of points to an inch of the layout."""
        page = self.page
        plain = lettering.is_plain(label.text for label in page.labels)
        operations = [
            *(f"{_fill(colour)} {self._onto(box)} 0 0 1 1 re f" for box, colour in page.panels),
            *(self._picture(box, picture) for box, picture in page.pictures),
            *map(self._text if plain else self._stencil, page.labels),
        ]
        content = "\n".join([f"{unit:f} 0 0 {unit:f} 0 0 cm", *(f"q {op} Q" for op in operations)])
        fonts = (
            {"Font": {"Labels": self.writer._add_object(_object(self._font()))}}
            if plain and page.labels
            else {}
        )
        made = self.writer.add_blank_page(page.width * unit, page.height * unit)
        made[NameObject("/Resources")] = _object({"XObject": self.objects, **fonts})
        made[NameObject("/Contents")] = self._stream(content.encode())

    def _onto(self, box: Box) -> str:
        """Maps the unit square onto the box."""
        bottom = self.page.height - box.y - box.height
        return f"{box.width:f} 0 0 {box.height:f} {box.x:f} {bottom:f} cm"

    def _picture(self, box: Box, picture: Picture) -> str:
        if not is_pdf(picture.content):
            return self._image(box, opaque(picture), ColorSpace="DeviceRGB", BitsPerComponent=8)
        source = PdfReader(io.BytesIO(picture.content)).pages[0]
        contents, bounds = source.get_contents(), source.mediabox
        across, down = 1 / bounds.width, 1 / bounds.height
        form = self._stream(
            contents.get_data() if contents is not None else b"",
            Subtype="Form",
            BBox=[float(edge) for edge in bounds],
            Resources=source.get("/Resources", DictionaryObject()).clone(self.writer),
        )
        fit = (
            f"{across:.10f} 0 0 {down:.10f} {-bounds.left * across:f} {-bounds.bottom * down:f} cm"
        )
        return f"{self._onto(box)} {fit} {self._use(form)}"

    def _image(self, box: Box, image: Image.Image, **entries: Any) -> str:
        size = {"Width": image.width, "Height": image.height}
        stream = self._stream(image.tobytes(), Subtype="Image", **size, **entries)
        return f"{self._onto(box)} {self._use(stream)}"

    def _use(self, stream: PdfObject) -> str:
        name = f"X{len(self.objects)}"
        self.objects[name] = stream
        return f"/{name} Do"

    def _text(self, label: Label) -> str:
        font = lettering.font(_EM, plain=True)
        back = sum(map(font.getlength, label.text)) / _EM / 2
        size, y = label.size, self.page.height - label.y
        turn = f"{size:f} 0 0 {size:f}" if label.upright else f"0 {size:f} {-size:f} 0"
        return (
            f"{_fill(label.colour)} BT /Labels 1 Tf {turn} {label.x:f} {y:f} Tm"
            f" {-back:f} -0.35 Td <{label.text.encode().hex()}> Tj ET"
        )

    def _stencil(self, label: Label) -> str:
        dpi = _STENCIL_PIXELS / label.size
        mask = stencil(label, dpi, plain=False).convert("1", dither=Image.Dither.NONE)
        width, height = mask.width / dpi, mask.height / dpi
        box = Box(label.x - width / 2, label.y - height / 2, width, height)
        return f"{_fill(label.colour)} {self._image(box, mask, ImageMask=True, Decode=[1, 0])}"

    def _font(self) -> dict[str, Any]:
        font = lettering.font(_EM, plain=True)
        name, (ascent, descent) = "-".join(map(str, font.getname())), font.getmetrics()
        descriptor = {
            "Type": "FontDescriptor",
            "FontName": name,
            "Flags": 32,
            "ItalicAngle": 0,
            "Ascent": ascent,
            "Descent": -descent,
            "CapHeight": 700,
            "StemV": 80,
            "FontBBox": [-200, -descent, 1200, ascent],
            "FontFile2": self._stream(font.font_bytes, Length1=len(font.font_bytes)),
        }
        return {
            "Type": "Font",
            "Subtype": "TrueType",
            "BaseFont": name,
            "Encoding": "WinAnsiEncoding",
            "FirstChar": _CODES[0],
            "LastChar": _CODES[-1],
            "Widths": [round(font.getlength(chr(code))) for code in _CODES],
            "FontDescriptor": self.writer._add_object(_object(descriptor)),
        }

    def _stream(self, content: bytes, **entries: Any) -> PdfObject:
        stream = DecodedStreamObject()
        stream.set_data(content)
        stream.update(_object(entries))
        return self.writer._add_object(stream.flate_encode())


def _object(value: Any) -> Any:
    """Plain data as pypdf wants it. A string is a name."""
    if isinstance(value, PdfObject):
        return value
    if isinstance(value, dict):
        return DictionaryObject({_object(key): _object(item) for key, item in value.items()})
    if isinstance(value, list):
        return ArrayObject(map(_object, value))
    if isinstance(value, str):
        return NameObject(f"/{value}")
    return {bool: BooleanObject, int: NumberObject, float: FloatObject}[type(value)](value)


def _fill(colour: Colour) -> str:
    return " ".join(f"{part / 255:.3f}" for part in colour) + " rg"
