"""From what a point gave to what its cell of a grid shows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from vt_publish import display
from vt_publish.outputs import Image, Output, Table, Text, Value
from vt_publish.references import Display

if TYPE_CHECKING:
    from vt_publish.sweeps.layout import Cell


def cell(
    outputs: Sequence[Output], rendition: str, read: Callable[[str, str], bytes | None]
) -> Cell:
    """`read` gives the file with a rendition and a hash."""
    from vt_publish.sweeps.layout import Cell  # These load Pillow, which a fresh grid does without.
    from vt_publish.sweeps.painting import measured

    pictures = []
    for image in (output for output in outputs if isinstance(output, Image)):
        name = nearest(image, rendition)
        content = read(name, image.files[name]) if name else None
        if content is None:
            return Cell(text="its figure is no PNG, JPEG or PDF", failed=True)
        if (picture := measured(content, image.width, image.height)) is None:
            return Cell(text="its figure cannot be read", failed=True)
        pictures.append(picture)
    return Cell(pictures=tuple(pictures), text="\n".join(map(text_of, outputs)).strip())


def nearest(image: Image, rendition: str) -> str | None:
    """That rendition, or else another that can be placed."""
    kinds = (rendition.partition("@")[0], "png", "jpg", "pdf")
    others = (name for kind in kinds for name in sorted(image.files) if name.startswith(kind))
    return rendition if rendition in image.files else next(others, None)


def text_of(output: Output) -> str:
    if isinstance(output, Table):
        grid = display.lay_out(output, Display())
        header = ([heading.text for heading in row] for row in grid.header)
        return "\n".join(" | ".join(row) for row in (*header, *grid.rows))
    if isinstance(output, Value):
        return f"{output.scalar:.6g}" if isinstance(output.scalar, float) else output.text
    return output.plain or output.text if isinstance(output, Text) else ""
