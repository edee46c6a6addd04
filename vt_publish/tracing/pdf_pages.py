"""What a PDF's pages really show between our marked points: text, pictures, and what covers them.

PDFium knows which objects lie in a marked sequence, so it gets a copy in which each pair of points
has become one.
"""

from __future__ import annotations

import ctypes
import functools
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdf
import pypdfium2 as pdfium
from PIL import ImageChops
from pypdf.generic import ContentStream, DictionaryObject, NameObject, RectangleObject
from pypdfium2 import raw

from vt_publish.tracing.found import Figure, Found
from vt_publish.tracing.pdf import POINT, entries
from vt_publish.tracing.pictures import render

Box = tuple[float, float, float, float]  # Left, bottom, right, top.

_DRAWN = re.compile(rb"(/[^\s/<>\[\]()]+)\s+Do\b")
_CLIPPED = re.compile(rb"[-\d.\sqcm]*(/Im\d+)\s+Do[-\d.\sQcm]*")  # pdfTeX wraps it in a form.
_END = re.compile(rb"/VTEnd\s+MP")
_STICKERS = (
    raw.FPDF_ANNOT_FREETEXT,
    raw.FPDF_ANNOT_SQUARE,
    raw.FPDF_ANNOT_STAMP,
    raw.FPDF_ANNOT_CIRCLE,
    raw.FPDF_ANNOT_POLYGON,
    raw.FPDF_ANNOT_WIDGET,
)


@dataclass(slots=True)
class _Span:
    owner: Found | None
    name: str  # A long table's heading has the same on each page.
    pictures: list[Figure] = field(default_factory=list)
    text: str = ""


def fill(
    results: dict[tuple[str, str], Found], document: pypdf.PdfReader, streams: list[bytes]
) -> None:
    copy = pypdf.PdfWriter(clone_from=document)
    spans = _mark(results, copy, streams)
    pages = pdfium.PdfDocument(_saved(copy))
    texts, loose = [], []
    for page, stream in zip(pages, streams, strict=True):
        letters = page.get_textpage()
        texts.append(letters.get_text_range())
        loose.append(_read_page(page, letters, spans) if stream else texts[-1])
        page.close()
    _hand_out(spans)
    onwards = functools.cache(lambda page, own: "\n".join((loose if own else texts)[page - 1 :]))
    for found in results.values():
        is_simple = found.label and found.label.shows != "output" and found.texts and not found.raw
        found.around = "" if is_simple and not found.pictures else onwards(found.page, found.raw)


def _hand_out(spans: list[_Span]) -> None:
    """A span that is repeated gives its text once, and each copy of its pictures."""
    copies: dict[object, list[list[Figure]]] = {}
    for span in spans:
        if span.owner is None:
            continue
        key = id(span.owner), span.name, span.text.strip().casefold(), len(span.pictures)
        if key not in copies:
            copies[key] = [[] for _ in span.pictures]
            span.owner.texts.append(span.text)
            span.owner.pictures += copies[key]
        for files, picture in zip(copies[key], span.pictures, strict=True):
            files += [picture] * (picture not in files)


def _mark(
    results: dict[tuple[str, str], Found], copy: pypdf.PdfWriter, streams: list[bytes]
) -> list[_Span]:
    """Give each span a marked sequence, named by its place in the list that is returned."""
    spans: list[_Span] = []
    owners = {number: found for (number, _), found in reversed(results.items())}
    for page, stream in zip(copy.pages, streams, strict=True):
        pieces, position, opened = [], 0, list[_Span]()
        for point in POINT.finditer(stream):
            pieces.append(between := stream[position : point.start()])
            position, given = point.end(), entries(point)
            if opened:
                opened[-1].pictures += (_picture(page, name) for name in _DRAWN.findall(between))
            if point[1] == b"From":
                number = given.get("Result", "")
                if found := results.get((number, given.get("Label", ""))):
                    owners[number] = found
                pieces.append(b" /VT%d BMC " % len(spans))
                spans.append(_Span(owners.get(number), given.get("Span", "")))
                opened.append(spans[-1])
            elif point[1] is None and opened:
                pieces.append(b" EMC ")
                opened.pop()
        if stream:
            content = b"".join([*pieces, stream[position:]])
            head, *tail = _END.split(content, maxsplit=1)
            _set_content(page, b"/VTOwn BMC %b EMC %b" % (head, *tail) if tail else content)
    return spans


def _set_content(page: pypdf.PageObject, content: bytes) -> None:
    stream = ContentStream(None, None)
    stream.set_data(content)
    page.replace_contents(stream)


def _saved(writer: pypdf.PdfWriter) -> bytes:
    writer.write(file := io.BytesIO())
    return file.getvalue()


def _picture(page: Any, name: bytes) -> Figure:
    """An embedded drawing as a PDF of its own, or a bitmap as an image file."""
    resources: Any = page["/Resources"]
    if name.decode("latin-1") not in resources.get("/XObject", DictionaryObject()).get_object():
        return Figure(None, problem="the page has lost its picture")
    embedded = resources["/XObject"][name.decode("latin-1")]
    is_bitmap = embedded["/Subtype"] == "/Image"
    if name.startswith(b"/Fm") and (inner := _CLIPPED.fullmatch(embedded.get_data())):
        return _picture(embedded, inner[1])
    if is_bitmap and embedded.get("/Filter") in ("/DCTDecode", ["/DCTDecode"]):
        return Figure(embedded.get_data())
    if is_bitmap:
        width, height = int(embedded["/Width"]), int(embedded["/Height"])
        corners = [(0.0, 0.0), (width, height)]
        content = b"%d 0 0 %d 0 0 cm /Picture Do" % (width, height)
    else:
        move = pypdf.Transformation(embedded.get("/Matrix", (1, 0, 0, 1, 0, 0)))
        left, bottom, right, top = map(float, embedded["/BBox"])
        corners = [move.apply_on((left, bottom)), move.apply_on((right, top))]
        content = b"/Picture Do"
    writer = pypdf.PdfWriter()
    alone = writer.add_blank_page(1, 1)
    alone.mediabox = RectangleObject((*corners[0], *corners[1]))
    own = embedded.clone(writer)
    if "/Group" in own:  # It was its page's. On a form, it makes PDFium smooth text otherwise.
        alone[NameObject("/Group")] = own.pop("/Group")
    listed = DictionaryObject({NameObject("/Picture"): own.indirect_reference})
    alone[NameObject("/Resources")] = DictionaryObject({NameObject("/XObject"): listed})
    _set_content(alone, content)
    if not is_bitmap:
        return Figure(_saved(writer))
    render(_saved(writer), scale=1).save(file := io.BytesIO(), "png", compress_level=1)
    return Figure(file.getvalue())


def _read_page(page: Any, letters: Any, spans: list[_Span]) -> str:
    """Give each span its text. Returns the rest, less the lettering of embedded drawings."""
    objects = [_Object.of(item, spans) for item in page.get_objects(max_depth=1)]
    marks = {_address(item.handle): item.span for item in objects}
    span, is_loose, loose = None, False, []
    for index in range(letters.count_chars()):
        char = chr(min(raw.FPDFText_GetUnicode(letters, index), 0x10FFFF))
        if not char.isspace():
            address = _address(raw.FPDFText_GetTextObject(letters, index))
            span = marks.get(address)
            is_loose = span is None and address in marks
        if span is not None:
            span.text += char
        loose.append(char if is_loose else "|")
    objects += (_Object(None, raw.FPDF_PAGEOBJ_UNKNOWN, box) for box in _stickers(page))
    _note_covers(page, objects)
    return "".join(loose)


def _address(handle: Any) -> int | None:
    return ctypes.cast(handle, ctypes.c_void_p).value


class _Object(NamedTuple):
    handle: Any  # None for an annotation.
    type: int
    box: Box
    span: _Span | None = None
    is_typeset: bool = False  # TeX drew it, and not an editor afterwards.

    @classmethod
    def of(cls, item: Any, spans: list[_Span]) -> _Object:
        names = list(_mark_names(item.raw))
        numbers = [int(name[2:]) for name in names if re.fullmatch("VT[0-9]+", name)]
        span = spans[numbers[-1]] if numbers and numbers[-1] < len(spans) else None
        return cls(item.raw, item.type, item.get_bounds(), span, "VTOwn" in names)


def _mark_names(handle: Any) -> Iterator[str]:
    name, length = (ctypes.c_ushort * 16)(), ctypes.c_ulong()
    for index in range(raw.FPDFPageObj_CountMarks(handle)):
        mark = raw.FPDFPageObj_GetMark(handle, index)
        raw.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), length)
        yield "".join(map(chr, name[: length.value // 2])).rstrip("\0")


def _overlaps(objects: list[_Object]) -> Iterator[tuple[Found, _Object, _Object, Box]]:
    """Each result with a piece of it, a later object that may hide that, and where."""
    foreign = [pair for pair in enumerate(objects) if pair[1].span is None]
    for index, item in enumerate(objects):
        if item.span is None or item.span.owner is None or item.type == raw.FPDF_PAGEOBJ_PATH:
            continue
        for cover in (other for later, other in foreign if later > index):
            (a, b, c, d), (e, f, g, h) = item.box, cover.box
            shared = max(a, e), max(b, f), min(c, g), min(d, h)
            if _area(shared) > min(_area(item.box), _area(cover.box)) / 2:
                yield item.span.owner, item, cover, shared


def _note_covers(page: Any, objects: list[_Object]) -> None:
    """An author may letter a figure or strike out a number. What an editor added is a fault."""
    if not (overlaps := list(_overlaps(objects))):
        return
    scale = min(2, 4000 / max(*page.get_size(), 1))
    whole = page.render(scale=scale)
    for _, _, cover, _ in overlaps:
        if cover.handle is not None:
            raw.FPDFPageObj_SetIsActive(cover.handle, False)
    bare = page.render(scale=scale, draw_annots=False)
    change = ImageChops.difference(*(image.to_pil().convert("L") for image in (whole, bare)))
    place = whole.get_posconv(page).to_bitmap
    for owner, item, cover, (left, bottom, right, top) in overlaps:
        xs, ys = (sorted(pair) for pair in zip(place(left, bottom), place(right, top), strict=True))
        if not any(change.crop((xs[0], ys[0], xs[1] + 1, ys[1] + 1)).histogram()[128:]):
            continue  # A faint watermark changes less.
        share = _area((left, bottom, right, top)) / (_area(item.box) or 1)
        hides = share > 0.9 and (cover.type != raw.FPDF_PAGEOBJ_PATH or _is_filled(cover.handle))
        if cover.is_typeset and not hides:
            owner.remarks[:] = ["the document draws over a part of it"]
        else:
            owner.faults[:] = ["something else is drawn over it"]


def _is_filled(path: Any) -> bool:
    mode = ctypes.c_int()
    return bool(raw.FPDFPath_GetDrawMode(path, mode, ctypes.c_int()) and mode.value)


def _stickers(page: Any) -> Iterator[Box]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note, box = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        if raw.FPDFAnnot_GetSubtype(note) in _STICKERS and raw.FPDFAnnot_GetRect(note, box):
            yield box.left, box.bottom, box.right, box.top
        raw.FPDFPage_CloseAnnot(note)


def _area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)
