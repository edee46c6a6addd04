"""Noticing that a site was left half written.

Sphinx writes in place, only warns when a write fails, and later trusts any file that is new enough.
So a mark lies beside its doctrees until a build has written everything.
"""

from __future__ import annotations

import contextlib
import errno
import logging
from collections.abc import Iterator
from pathlib import Path

_MARK = "vt-publish-unfinished"
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def was_cut_short(doctrees: Path) -> bool:
    return (doctrees / _MARK).exists()


@contextlib.contextmanager
def writing_site(doctrees: Path) -> Iterator[None]:
    """Raises if Sphinx passed over a write for which there was no room."""
    mark, refusals, logger = doctrees / _MARK, _Refusals(), logging.getLogger("sphinx")
    with contextlib.suppress(OSError):  # A read-only site may need no writing.
        mark.touch()
    logger.addHandler(refusals)
    try:
        yield
    finally:
        logger.removeHandler(refusals)
    if refusals.first:
        raise refusals.first
    with contextlib.suppress(OSError):
        mark.unlink()


class _Refusals(logging.Handler):
    first: OSError | None = None

    def emit(self, record: logging.LogRecord) -> None:
        for item in record.args or ():
            if isinstance(item, OSError) and item.errno in _NO_ROOM:
                self.first = self.first or item
