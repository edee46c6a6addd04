"""After an edit, TeX is started at once, and the adapter loads and checks results while it runs.

The command is the one that the last build left in its memory. The pass counts only if this build
comes to the very same command; otherwise it is as if the author had run TeX themselves.
"""

from __future__ import annotations

import contextlib
import json
import os
import zlib

from vt_publish import __version__
from vt_publish.project import PRIVATE_FOLDER
from vt_publish.stamps import unchanged
from vt_publish_latex.launch import Begun, SparePdf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, TypedDict

    from vt_publish.stamps import Signature
    from vt_publish_latex.launch import Command

    class Opening(TypedDict):
        """How the next build begins, if a file that TeX reads has changed."""

        engine: str | None  # As the option gave it,
        settings: dict[str, Signature]  # and the files that chose the rest of the command.
        command: Command
        pdf: str
        carried: list[str]


_FORMAT = 2


class HeadStart:
    def __init__(self, opening: Opening) -> None:
        self._spare = SparePdf(opening["pdf"])
        self._is_taken = False
        try:
            self.begun = Begun(opening["command"], opening["carried"])
        except BaseException:
            self._spare.discard()
            raise

    def take(self) -> SparePdf:
        """From now on it is for the caller to keep the new PDF or to restore the old."""
        self._is_taken = True
        return self._spare

    def close(self) -> None:
        self.begun.launch.close()
        if not self._is_taken:
            self._spare.restore()


@contextlib.contextmanager
def head_start(project: str, document: str, engine: str | None) -> Iterator[HeadStart | None]:
    """For a build that typesets, is not frozen, and has its turn."""
    ahead = None
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):  # The build will say.
        memory = read_memory(project, document)
        opening = memory["opening"]
        if (
            opening
            and opening["engine"] == engine
            and not unchanged(memory["whole"]["sources"])
            and unchanged(opening["settings"])
            and os.path.isdir(os.path.dirname(opening["pdf"]))
        ):
            ahead = HeadStart(opening)
    try:
        yield ahead
    finally:
        if ahead:
            ahead.close()


def memory_file(project: str | os.PathLike[str], document: str) -> str:
    name = f"{zlib.crc32(ascii(document).encode()):08x}.json"
    return os.path.join(project, PRIVATE_FOLDER, "cache", "latex", name)


def memory_heading(document: str) -> list[object]:
    return [_FORMAT, __version__, document]


def read_memory(project: str | os.PathLike[str], document: str) -> dict[str, Any]:
    with open(memory_file(project, document), "rb") as file:
        heading, memory = json.load(file)
    return dict(memory) if heading == memory_heading(document) else {}
