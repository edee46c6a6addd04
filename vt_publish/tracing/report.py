"""The verdicts on a file as one HTML page, which loads nothing and runs nothing."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jinja2
from PIL import ImageChops

from vt_publish.images import data_address
from vt_publish.tracing import pictures
from vt_publish.tracing.comparing import STATUSES, Verdict

_LARGEST = (1400, 1400)


def tally(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(verdict.status for verdict in verdicts)
    return ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])


def report(name: str, verdicts: Sequence[Verdict]) -> str:
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
    worst_first = sorted(verdicts, key=lambda verdict: verdict.ok)
    return template.render(name=name, tally=tally(verdicts), verdicts=worst_first, views=_views)


def _views(shown: bytes | None, made: bytes) -> list[tuple[str, str]]:
    """The caption and address of each picture, and of where they differ."""
    images = [pictures.pixels(content) if content else None for content in (shown, made)]
    first, second = images
    if first and second and first.size == second.size and first != second:
        images.append(ImageChops.invert(ImageChops.difference(first, second).convert("L")))
    views = []
    captions = ("In the file", "Made again", "Where they differ")
    for caption, image, content in zip(captions, images, (shown, made, None), strict=False):
        kind = "svg+xml"
        if image is not None:
            image.thumbnail(_LARGEST)
            image.save(file := io.BytesIO(), "png")
            kind, content = "png", file.getvalue()
        address = content and data_address(kind, content)
        views.append((caption, address or ""))
    return views
