"""The last clean answers of a site, for as long as the core's stamp vouches for them.

Most builds follow an edit of prose. They then neither import the client nor check each result.
"""

from __future__ import annotations

import contextlib
import os
import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from vt_publish.files import write_if_changed
from vt_publish.stamps import Stamp
from vt_publish_sphinx.batch import Entry, Resolved

if TYPE_CHECKING:
    from vt_publish_client import Build


class Memo:
    """`settings` are all that decides the answers, besides the entries, files and variables."""

    def __init__(
        self, project: str, pages: Mapping[str, Sequence[Entry]], *settings: object
    ) -> None:
        self._stamp = Stamp(project, "sphinx", *settings)
        self._path = Path(self._stamp.path).with_suffix(".pickle")
        self._asked = {
            page: [(entry, entry.reference.origin.file) for entry in entries]
            for page, entries in pages.items()
            if entries
        }

    def recall(self) -> Resolved | None:
        """The answers as they were. Their references may name lines from before the edit."""
        if (token := self._stamp.recall()) is None:
            return None
        try:
            with self._path.open("rb") as file:
                same = pickle.load(file) == (token, self._asked)
                return cast(Resolved, pickle.load(file)) if same else None
        except Exception:  # A damaged pickle can raise anything, and is only a cache.
            return None

    def keep(self, run: Build, resolved: Resolved) -> None:
        """Failures and warnings are never kept: they must be found, and said, in every build."""
        if run.always or any(answer.error or answer.warnings for answer in resolved):
            return
        token = os.urandom(8).hex()
        with contextlib.suppress(OSError, RecursionError):
            write_if_changed(
                self._path, pickle.dumps((token, self._asked)) + pickle.dumps(resolved)
            )
            self._stamp.keep(run.disk.watched, run.variables, token)
