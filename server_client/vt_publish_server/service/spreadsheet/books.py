"""Each token's sheets, as the page stores them. They hold what was asked for, never a result."""

from __future__ import annotations

import json
from typing import Any

from vt_publish_server.access import Refusal, Visitor
from vt_publish_server.registry import Registry

_MOST_BYTES = 4 << 20


class Books:
    def __init__(self, registry: Registry, *, local: bool) -> None:
        self._registry, self._local = registry, local

    def load(self, visitor: Visitor) -> dict[str, Any]:
        query = "SELECT revision, data FROM spreadsheets WHERE owner = ?"
        for revision, data in self._registry.query(query, self._owner(visitor)):
            return {"revision": revision, "book": json.loads(data)}
        return {"revision": 0, "book": None}

    def save(self, visitor: Visitor, revision: int, book: dict[str, Any]) -> int:
        """`revision` is the one that was changed, so one window cannot undo another's work."""
        owner, data = self._owner(visitor), json.dumps(book)
        if len(data) > _MOST_BYTES:
            message = f"the spreadsheet is larger than {_MOST_BYTES >> 20} MB"
            raise Refusal(413, message, "Delete a sheet.", "too-large")
        with self._registry.writing() as database:
            query = "SELECT coalesce(max(revision), 0) FROM spreadsheets WHERE owner = ?"
            if database.execute(query, (owner,)).fetchone()[0] != revision:
                message = "the spreadsheet was changed in another window"
                raise Refusal(409, message, "Load it again.", "changed")
            row = (owner, revision + 1, data)
            database.execute("INSERT OR REPLACE INTO spreadsheets VALUES (?, ?, ?)", row)
        return revision + 1

    def _owner(self, visitor: Visitor) -> str:
        visitor.require("read")
        return "" if self._local else visitor.name
