"""Checking what has crossed the network, in either direction, before anything relies on it."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from vt_publish.errors import VtError
from vt_publish.project import PRIVATE_FOLDER, SETTINGS_FILE

FORMAT = 1

Sha256 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
Id = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]
Route = Annotated[str, msgspec.Meta(pattern=r"^(/[\w~-][\w.~-]*)*\Z", max_length=500)]

_RESERVED = (PRIVATE_FOLDER, ".git", SETTINGS_FILE)
_MOST_PATH = 1000
# There these name a stream of another file, the short form of another name, or a device.
_NOT_ON_WINDOWS = re.compile(r'(?i)[:*?"<>|]|~\d|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)')

T = TypeVar("T")


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """Whatever is wrong with the data becomes one clear error."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        fact = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        remedy = "Use the same release of vt-publish on both sides."
        raise VtError(f"{what} is malformed: {fact[:200]}", "request", remedy) from None


def check_format(data: Any) -> None:
    if data["format"] != FORMAT:
        raise ValueError(f"its format is not {FORMAT}")


def convert(data: Any, kind: type[T]) -> T:
    return msgspec.convert(data, kind, dec_hook=lambda _, text: Path(text))


def plain(value: object) -> Any:
    """Dataclasses, tuples, sets and paths as JSON holds them."""
    return msgspec.to_builtins(value, enc_hook=Path.as_posix, order="deterministic")


def check_fields(value: Any, *others: str) -> None:
    """That a dataclass holds what it says it does, apart from the fields named."""
    for name, kind in _hints(value.__class__).items():
        if name not in others:
            msgspec.convert(plain(getattr(value, name)), kind)


@functools.cache
def _hints(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def is_inside(path: str) -> bool:
    """Whether a path stays in a project on every system, and clear of what we and git keep."""
    parts = path.split("/")
    return (
        len(path.encode(errors="replace")) <= _MOST_PATH
        and not re.search(r"[\\\x00-\x1f\ud800-\udfff]|^[A-Za-z]:", path)
        and all(0 < len(part.encode()) < 256 and part.rstrip(". ") for part in parts)
        and not any(part.rstrip(". ").casefold() in _RESERVED for part in parts)
        and not (os.name == "nt" and any(map(_NOT_ON_WINDOWS.search, parts)))
    )


def check_paths(*paths: str) -> None:
    """They must also be able to exist together: none is a folder of another."""
    for path in paths:
        if len(path.encode(errors="replace")) > _MOST_PATH:
            message = f"the path {path[:60]!r}... is longer than {_MOST_PATH} bytes"
            raise VtError(message, "too-large", "Shorten the names of its folders.")
    folders = {path[: slash.start()] for path in paths for slash in re.finditer("/", path)}
    for path in paths:
        if not is_inside(path) or path in folders:
            raise ValueError(f"{path[:100]!r} is not a file's path inside a project")
