"""Graphviz's drawings for visitors. Each takes a process, and anyone may ask for one."""

from __future__ import annotations

import threading
from collections import OrderedDict

from vt_publish.provenance.graphviz import LiveDrawing, draw
from vt_publish_server.access import Visitor
from vt_publish_server.service.rates import turn

_MOST_KEPT = 64


class Drawing:
    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, str], bytes] = OrderedDict()
        self._live, self._workers = LiveDrawing(), threading.Semaphore(2)

    def file(self, visitor: Visitor, dot: str, format: str) -> bytes:
        if (content := self._kept.get((dot, format))) is None:
            with turn(visitor, self._workers):
                content = self._kept.get((dot, format)) or draw(dot, [format])[0][format]
            self._kept[dot, format] = content
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        return content

    def element(self, visitor: Visitor, dot: str) -> str:
        """SVG to stand within a page."""
        with turn(visitor, self._workers):
            return self._live.svg(dot)
