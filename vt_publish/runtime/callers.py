"""For the tracker's hooks: who is asking about a file, and what for, as the call stack tells."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import CodeType, FrameType

from . import imports

_HOOKS = (__name__, f"{__package__}.tracking")
_EXISTENCE = {"exists", "isfile", "is_file"}
_TIMES = {"st_mtime", "st_mtime_ns", "st_ctime"}


def frames() -> Iterator[FrameType]:
    """The callers, innermost first, without our own."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_globals.get("__name__") not in _HOOKS:
            yield frame
        frame = frame.f_back


def asked_by_author(plumbing: tuple[str, ...]) -> bool:
    for frame in frames():
        if frame.f_globals.get("__name__") not in plumbing:
            return imports.is_authors(frame.f_code.co_filename)
    return False


def asked_for() -> list[str]:
    """What the author's code wants of a file's status, going by the names that it uses."""
    names: list[str] = []
    for frame in frames():
        code = frame.f_code
        if imports.is_authors(code.co_filename):
            used = set(names or code.co_names)
            if used & _EXISTENCE and names:
                return ["asked"]
            return ["asked", "sizes", *(["times"] if used & _TIMES else [])]
        if code.co_name not in ("stat", "getsize", "getmtime", "getctime", "cmp", *_EXISTENCE):
            break
        names += [
            name
            for name in (code.co_name, *code.co_names)
            if name.startswith("st_") or name in _EXISTENCE
        ]
    return []


def asked_of_entries(code: CodeType) -> list[str]:
    """The entries that `os.scandir` gives tell their status without passing through `os.stat`."""
    codes, used = [code], set[str]()
    for part in codes:
        used.update(part.co_names)
        codes += [item for item in part.co_consts if isinstance(item, CodeType)]
    if "scandir" not in used:
        return []
    return ["sizes within"] * ("st_size" in used) + ["times within"] * bool(used & _TIMES)


def is_globbing(frame: FrameType | None) -> bool:
    """Whether the listing is for a pattern that we were told of, as we are not by `glob1`."""
    found = False
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("glob", "pathlib")):
        if imports.is_authors(frame.f_code.co_filename):
            break
        if frame.f_code.co_name == "glob1":
            return False
        found = found or frame.f_globals["__name__"] == "glob" or "select" in frame.f_code.co_name
        frame = frame.f_back
    return found


def called_from(*libraries: str) -> bool:
    """Whether one of these libraries, which run programs only to inspect the system, is asking."""
    for frame in frames():
        if imports.is_authors(frame.f_code.co_filename):
            break
        if frame.f_globals.get("__name__", "").startswith(libraries):
            return True
    return False
