"""Choosing among the forms that Jupyter offers for one output."""

from __future__ import annotations

import json
import re
from typing import Any

from vt_publish.kernels.transcript import clean
from vt_publish.outputs import Table, Text

IMAGE_TYPES = {
    "image/png": "png",
    "image/jpeg": "jpg",
    "image/svg+xml": "svg",
    "application/pdf": "pdf",
}

_STAND_IN = re.compile(r"[\[(]?<.*( at 0x[0-9a-fA-F]+| object)>.*", re.DOTALL)


def text_of(data: dict[str, Any]) -> str:
    """Markdown, else plain text, else converted HTML. Never an object's `<... at 0x...>`."""
    return _part(data, "text/markdown") or plain_of(data) or _markdown(_part(data, "text/html"))


def plain_of(data: dict[str, Any]) -> str:
    plain = _part(data, "text/plain")
    return "" if _STAND_IN.fullmatch(plain) else plain


def text_output(data: dict[str, Any], *, python: bool) -> Text | Table | None:
    """The best form of an output that is no picture. Other kernels always send every form."""
    plain, html = plain_of(data), _part(data, "text/html")
    if not python and (table := _html_table(html)):
        return table
    if markdown := _part(data, "text/markdown"):
        only_plain = not python and plain
        return (
            Text(type="plain", text=plain)
            if only_plain
            else Text(type="markdown", text=markdown, plain=plain)
        )
    if latex := _part(data, "text/latex"):
        return Text(type="latex", text=latex, plain=plain)
    if "application/json" in data:
        return Text(
            type="json", text=json.dumps(data["application/json"], indent=2, ensure_ascii=False)
        )
    if html:
        return Text(type="html", text=html, plain=text_of(data))
    return Text(type="plain", text=plain) if plain else None


def _part(data: dict[str, Any], name: str) -> str:
    value = data.get(name, "")
    return clean("".join(value) if isinstance(value, list) else str(value))


def _markdown(html: str) -> str:
    if not html:
        return ""
    from markdownify import markdownify

    return str(markdownify(html, heading_style="ATX")).strip()


def _html_table(html: str) -> Table | None:
    """A data frame as R shows it: a row of names, a row of types, and perhaps row names."""
    if not html.lstrip().startswith('<table class="dataframe"'):
        return None
    from lxml.html import fromstring

    rows = [[cell.text_content().strip() for cell in row] for row in fromstring(html).iter("tr")]
    names, *body = [row for row in rows if not all(re.fullmatch(r"(<.*>)?", text) for text in row)]
    columns = [
        {"labels": [name], "cells": [read_scalar(text) for text in texts], "shown": list(texts)}
        for name, *texts in zip(names, *body, strict=False)
    ]
    stubs = int(not names[0])
    numbered = all(type(cell) is int for cell in columns[0]["cells"])
    return Table(columns=tuple(columns[stubs:]), index=tuple(columns[:stubs]), numbered=numbered)


def read_scalar(text: str) -> Any:
    """The number that another language printed, if it is one."""
    is_number = re.fullmatch(r"-?(0|[1-9]\d{0,99})(\.\d+)?(e[-+]?\d{1,2})?", text)
    return json.loads(text) if is_number else None if text == "NA" else text
