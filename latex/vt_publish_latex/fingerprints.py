"""The MD5 sums by which TeX, with no Python at hand, notices that an input has changed."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from vt_publish.answers import Answer
from vt_publish.project import relative
from vt_publish.results import Input, digest
from vt_publish_client import Build
from vt_publish_latex import escape
from vt_publish_latex.index import Index, command

# The data files that TeX compares: a thousand take it about half a second, in every pass.
MOST_COMPARED = 2_000  # For one result,
MOST_LISTED = 20_000  # and for all of a paper's together.

CHANGED = "changed"  # In place of the sums: it matches no file.
_INPUT = re.compile(r"^\\VTInput\{\w+\}\{(.*)\}\{(\w*)\}\{([\w,]+)\}$", re.MULTILINE)


class InputLists:
    """Enters in an index the files that TeX should compare, each list of them once.

    Sums are taken over from the `stored` index where the recorded hash is the same. That spares
    reading large files again, and keeps the sums of those that this machine does not have.
    """

    def __init__(self, index: Index, document: Path, run: Build, stored: str) -> None:
        self.index, self.document, self.run = index, document, run
        self.earlier = {(path, sha256): sums for path, sha256, sums in _INPUT.findall(stored)}
        self._rows: dict[tuple[Input, bool], tuple[str, str, str]] = {}
        self._names: dict[tuple[object, ...], str] = {}
        self._listed: dict[str, int] = {}  # How many data files each list has.

    def name(self, answer: Answer) -> str:
        result = answer.result
        if result is None or result.wfid is not None:  # A server's inputs are not our files.
            return ""
        pinned = answer.pinned  # To code as it once was.
        usable = answer.error is None and answer.state != "stale"
        known = (tuple(step.id for step in result.records), result.workflow, usable, pinned)
        if known not in self._names:
            code = [item for item in result.files if item.kind == "module" and not pinned]
            if not result.inline and not pinned:
                code.append(Input("module", result.workflow, result.version))
            data = [item for item in result.files if item.kind == "file"]
            self._names[known] = self._enter(data, code, usable)
        return self._names[known]

    def _enter(self, data: list[Input], code: list[Input], usable: bool) -> str:
        room = min(MOST_COMPARED, MOST_LISTED - sum(self._listed.values()))
        left_out = [len(data) - room] if len(data) > room else []
        rows = [row for item in (*data[:room], *code) if (row := self._row(item, usable))[2]]
        name = digest([row[:2] for row in rows], *left_out, length=8)
        self._listed[name] = len(data[:room])
        self.index.lines.update(command("Input", name, *row) for row in rows)
        self.index.lines.update(command("Unchecked", name, str(count)) for count in left_out)
        return name

    def _row(self, item: Input, usable: bool) -> tuple[str, str, str]:
        if (item, usable) not in self._rows:
            path, sha256 = self.run.settings.project / item.path, item.sha256[:16]
            name = escape.string(relative(path, self.document.parent))
            sums = self.earlier.get((name, sha256))
            if usable and (sums in (None, CHANGED) or item.kind == "module"):
                sums = fingerprints(path, item) or sums
            self._rows[item, usable] = name, sha256, sums or ""
        return self._rows[item, usable]


def fingerprints(path: Path, recorded: Input, *, block_size: int = 1 << 20) -> str | None:
    """The sums of the file as it is, with Unix line ends and with Windows line ends.

    None if it is absent. A data file that is no longer the recorded one gets a sum that matches
    nothing. Code may differ from its record in comments, and whether it does is the core's to say.
    """
    raw = [hashlib.md5(usedforsecurity=False), hashlib.sha256()]
    unix = raw  # Until the first Windows line end, they are one.
    windows = hashlib.md5(usedforsecurity=False)
    is_text = True
    try:
        with path.open("rb") as file:
            while block := file.read(block_size):
                while block.endswith(b"\r") and (following := file.read(1)):
                    block += following
                if is_text := is_text and b"\0" not in block:
                    plain = block.replace(b"\r\n", b"\n") if b"\r" in block else block
                    if unix is raw and plain != block:
                        unix = [item.copy() for item in raw]
                    for item in () if unix is raw else unix:
                        item.update(plain)
                    windows.update(plain.replace(b"\n", b"\r\n"))
                for item in raw:
                    item.update(block)
    except OSError:
        return None
    known = {recorded.sha256, recorded.detail}
    if recorded.kind == "file" and not known & {raw[1].hexdigest(), unix[1].hexdigest()}:
        return CHANGED
    sums = (raw[0], unix[0], windows) if is_text else (raw[0],)
    return ",".join(sorted({item.hexdigest().upper() for item in sums}))
