"""What a PDF's pages really show between our marked points: text, pictures, and what covers them.

PDFium knows which objects lie in a marked sequence, so it gets a copy in which each pair of points
has become one.
"""

from __future__ import annotations

import ctypes
import functools
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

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
_STICKERS = (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_STAMP)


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
    texts = []
    for page, stream in zip(pages, streams, strict=True):
        letters = page.get_textpage()
        texts.append(letters.get_text_range())
        if stream:
            _read_page(page, letters, spans)
        page.close()
    seen = set()
    for span in spans:
        if span.owner and (key := (id(span.owner), span.name, span.text.strip())) not in seen:
            seen.add(key)
            span.owner.texts.append(span.text)
            span.owner.pictures += ([picture] for picture in span.pictures)
    onwards = functools.cache(lambda page: "\n".join(texts[page - 1 :]))
    for found in results.values():
        is_simple = found.label and found.label.shows != "output" and found.texts and not found.raw
        found.around = onwards(found.page) if not is_simple or found.pictures else ""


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
            _set_content(page, b"".join([*pieces, stream[position:]]))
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


def _read_page(page: Any, letters: Any, spans: list[_Span]) -> None:
    objects = list(page.get_objects(max_depth=1))
    marks = {_address(item.raw): _span_of(item.raw, spans) for item in objects}
    span = None
    for index in range(letters.count_chars()):
        char = chr(min(raw.FPDFText_GetUnicode(letters, index), 0x10FFFF))
        if not char.isspace():
            span = marks.get(_address(raw.FPDFText_GetTextObject(letters, index)))
        if span is not None:
            span.text += char
    for owner in _covered(page, objects, [marks[_address(item.raw)] for item in objects]):
        owner.faults.append("something else is drawn over it")


def _address(handle: Any) -> int | None:
    return ctypes.cast(handle, ctypes.c_void_p).value


def _span_of(handle: Any, spans: list[_Span]) -> _Span | None:
    name, length = (ctypes.c_ushort * 16)(), ctypes.c_ulong()
    for index in reversed(range(raw.FPDFPageObj_CountMarks(handle))):
        mark = raw.FPDFPageObj_GetMark(handle, index)
        raw.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), length)
        found = re.fullmatch(r"VT([0-9]+)\0", "".join(map(chr, name[: length.value // 2])))
        if found and int(found[1]) < len(spans):
            return spans[int(found[1])]
    return None


def _covered(page: Any, objects: list[Any], spans: list[_Span | None]) -> Iterator[Found]:
    """The results that look different because of something drawn later, as by a PDF editor."""
    boxes = [item.get_bounds() for item in objects]
    foreign = [(index, boxes[index]) for index, span in enumerate(spans) if span is None]
    foreign += [(len(objects), box) for box in _stickers(page)]
    suspects: dict[int, list[tuple[Found, Box]]] = defaultdict(list)
    for index, (item, span) in enumerate(zip(objects, spans, strict=True)):
        if span is None or span.owner is None or item.type == raw.FPDF_PAGEOBJ_PATH:
            continue
        own = _area(boxes[index])
        for later, box in (pair for pair in foreign if pair[0] > index):
            (left, bottom, right, top), other = boxes[index], box
            shared = (
                max(left, other[0]),
                max(bottom, other[1]),
                min(right, other[2]),
                min(top, other[3]),
            )
            least = min(own, _area(box)) / 2 if item.type == raw.FPDF_PAGEOBJ_TEXT else own / 20
            if _area(shared) > least:
                suspects[later].append((span.owner, shared))
    if not suspects:
        return
    scale = min(2, 4000 / max(*page.get_size(), 1))
    whole = page.render(scale=scale)
    for index in suspects.keys() - {len(objects)}:
        raw.FPDFPageObj_SetIsActive(objects[index].raw, False)
    change = ImageChops.difference(
        whole.to_pil().convert("L"),
        page.render(scale=scale, draw_annots=False).to_pil().convert("L"),
    )
    place = whole.get_posconv(page).to_bitmap
    covered = {}
    for owner, (left, bottom, right, top) in (
        pair for found in suspects.values() for pair in found
    ):
        xs, ys = (sorted(pair) for pair in zip(place(left, bottom), place(right, top), strict=True))
        if any(change.crop((xs[0], ys[0], xs[1] + 1, ys[1] + 1)).histogram()[128:]):
            covered[id(owner)] = owner  # A faint watermark changes less.
    yield from covered.values()


def _stickers(page: Any) -> Iterator[Box]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note, box = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        if raw.FPDFAnnot_GetSubtype(note) in _STICKERS and raw.FPDFAnnot_GetRect(note, box):
            yield box.left, box.bottom, box.right, box.top
        raw.FPDFPage_CloseAnnot(note)


def _area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)
