"""The files that carry one pass's findings to the next, and to BibTeX and the indexers."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from vt_publish.files import write_if_changed
from vt_publish.results import digest

# These are never read by a later pass. beamer rewrites .vrb before each use.
_SPENT = (".log", ".pdf", ".fls", ".vtr", ".vrb", ".xdv", ".gz", ".synctex", ".luc", ".lua")
_BINARY = (".fmt", ".pdf", ".png", ".jpg", ".tfm", ".vf", ".pfb", ".otf", ".ttf", ".map", ".luc")
_FOR_LATEXMK = (".bcf", ".idx", ".glo", ".nlo", ".acn")
_LISTED = re.compile(rb"^\\(@writefile|gdef \\@abspage@last).*\n", re.MULTILINE)
_PAGES = re.compile(rb"@abspage@last\{(\d+)")
_CITED = re.compile(rb"^\\(?:citation|bibdata|bibstyle)\{.*", re.MULTILINE)
_FDB_SOURCE = re.compile(r'^  "([^"]+)" [-\d]', re.MULTILINE)
_FDB_TIME = re.compile(rb'^(  "[^"]+\.(?:bib|bst|ist|xdy)") [1-9][\d.]*', re.MULTILINE | re.I)


def carried(outputs: Iterable[Path]) -> list[Path]:
    return sorted(path for path in outputs if not path.name.endswith((*_SPENT, "(busy)")))


def snapshot(paths: Iterable[Path]) -> dict[Path, bytes]:
    """Without the page count, and the lines for lists of contents, which have their own files."""
    return {path: hashlib.sha256(_LISTED.sub(b"", _read(path))).digest() for path in paths}


def page_count(aux: Path) -> list[bytes]:
    return _PAGES.findall(_read(aux))


def uses_page_count(sources: Iterable[Path], log: str) -> bool:
    """LaTeX notes the number of pages for every document, though few ever look at it."""
    texts = (_read(path) for path in sources if path.suffix.lower() not in _BINARY)
    return "Rerun" in log or any(b"abspage@last" in x or b"PreviousTotalPages" in x for x in texts)


def citations(paths: Iterable[Path]) -> str:
    """A digest of all that bibliographies and indexes are made from, or "" if there are none."""
    asked: list[bytes] = []
    for path in paths:
        if path.suffix == ".aux":
            asked += dict.fromkeys(_CITED.findall(_read(path)))
        elif path.suffix == ".bib":
            asked.append(_read(path))
        elif path.suffix in _FOR_LATEXMK:
            asked.append(b"\\bibdata" + _read(path))
    if not any(line.startswith(b"\\bibdata") for line in asked):
        return ""
    return digest(hashlib.sha256(b"\n".join(asked)).hexdigest())


def latexmk_sources(database: Path, folder: Path) -> set[Path]:
    """Every file that latexmk's rules read, from its own record."""
    names = _FDB_SOURCE.findall(_read(database).decode(errors="replace"))
    return {folder / name for name in names if not name.endswith("vistrails-driver.tex")}


def forget_times(database: Path) -> None:
    """Make latexmk compare contents: it trusts a file whose size and second are the same."""
    if record := _read(database):
        write_if_changed(database, _FDB_TIME.sub(rb"\1 1", record))


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
