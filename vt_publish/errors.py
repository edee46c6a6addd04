"""The one error that users see: a place, a fact and a remedy."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Location:
    """A place in the author's files."""

    file: str
    line: int | None = None
    place: str = ""  # For files without lines: 'slide 4, shape "Tides"'.

    def __str__(self) -> str:
        text = shorten(self.file)
        if self.line is not None:
            text += f":{self.line}"
        return f"{text}: {self.place}" if self.place else text


class VtError(Exception):
    """Something that the author can put right. Each host presents it in its own way."""

    def __init__(
        self,
        message: str,
        code: str = "error",
        remedy: str = "",
        location: Location | None = None,
        detail: str = "",
    ) -> None:
        super().__init__(message, code, remedy, location, detail)
        self.message = message
        self.code = code
        self.remedy = remedy
        self.location = location
        self.detail = detail  # A traceback of the author's code, or a program's own words.

    def at(self, location: Location | None) -> VtError:
        """This error, placed at `location` unless it already has a place."""
        return VtError(self.message, self.code, self.remedy, self.location or location, self.detail)

    def describe(self) -> str:
        """Everything but the place, for hosts that print the place themselves."""
        rest = [*self.detail.splitlines(), *self.remedy.splitlines()]
        return "\n  ".join([f"{self.message} [{self.code}]", *rest])

    def __str__(self) -> str:
        return f"{self.location or 'vt-publish'}: error: {self.describe()}"

    def to_json(self) -> dict[str, Any]:
        where = self.location
        return {
            "message": self.message,
            "code": self.code,
            "remedy": self.remedy,
            "location": where and {"file": where.file, "line": where.line, "place": where.place},
            "detail": self.detail,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> VtError:
        return cls(**{**data, "location": data["location"] and Location(**data["location"])})


def as_vt_error(error: VtError | OSError) -> VtError:
    """Ours as it is, or what the system refused, such as a write to a full disk."""
    if isinstance(error, VtError):
        return error
    place = (
        Location(os.fsdecode(error.filename))
        if isinstance(error.filename, str | os.PathLike)
        else None
    )
    remedy = "Check the path, its permissions and the disk's free space."
    return VtError(error.strerror or str(error), "system", remedy, place)


def suggest(name: str, known: Iterable[str], noun: str = "choices") -> str:
    """A remedy for a mistyped name: the nearest match, or else what there is."""
    from difflib import get_close_matches

    names = {item.casefold(): item for item in known}
    if close := get_close_matches(name.casefold(), names, n=1):
        return f'Did you mean "{names[close[0]]}"?'
    if not names:
        return f"There are no {noun}."
    listed = list(names.values())
    return f"The {noun} are: {', '.join(listed[:20])}{', ...' if len(listed) > 20 else ''}."


def shorten(path: str | os.PathLike[str]) -> str:
    """A path as the user would type it here: relative if it is under the working folder."""
    return os.fspath(path).removeprefix(os.getcwd().rstrip(os.sep) + os.sep)
