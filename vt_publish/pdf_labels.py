"""Labels in the form in which TeX writes them into a PDF's pages."""

from __future__ import annotations

import base64
from typing import Any

from vt_publish.labels import LISTS, as_text
from vt_publish.memo import per_object
from vt_publish.results import digest

_LONGEST = 3000  # Characters. TeX holds a page's labels in memory, and cannot read very long lines.


def encode(label: dict[str, Any]) -> tuple[str, list[tuple[str, str, str]]]:
    """The label, and the pieces of its lists if those are too long to repeat with each result.

    Each piece has the lists' name, its own number and its text.
    """
    pieces = _pieces(*(label[key] for key in LISTS))
    if len(pieces) == 1 and len(whole := _base64(label)) <= _LONGEST:
        return whole, []
    rest = {key: value for key, value in label.items() if key not in LISTS}
    return _base64({**rest, "lists": pieces[0][0]}), pieces


@per_object
def _pieces(*lists: Any) -> list[tuple[str, str, str]]:
    text = _base64(dict(zip(LISTS, lists, strict=True)))
    name, starts = digest(text), range(0, len(text), _LONGEST)
    return [(name, str(n), text[start : start + _LONGEST]) for n, start in enumerate(starts)]


def _base64(data: dict[str, Any]) -> str:
    return base64.b64encode(as_text(data).encode()).decode()
