"""The files that carry one pass's findings to the next, and to BibTeX and the indexers."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from vt_publish.files import write_if_changed
from vt_publish.results import digest
from vt_publish_latex.launch import DRIVER, content

# These are never read by a later pass. beamer rewrites .vrb before each use.
_SPENT = (".log", ".pdf", ".fls", ".vtr", ".vrb", ".xdv", ".gz", ".synctex", ".luc", ".lua")
_BINARY = (".fmt", ".pdf", ".png", ".jpg", ".tfm", ".vf", ".pfb", ".otf", ".ttf", ".map", ".luc")
_FOR_LATEXMK = (".bcf", ".idx", ".glo", ".nlo")
_GLOSSARY = re.compile(rb"^\\@newglossary\{.*\}\{([\w-]+)\}\{([\w-]+)\}\s*$", re.MULTILINE)
_LISTED = re.compile(rb"^\\(@writefile|gdef \\@abspage@last).*\n", re.MULTILINE)
_PAGES = re.compile(rb"@abspage@last\{(\d+)")
_CITED = re.compile(rb"^\\(?:citation|bibdata|bibstyle)\{.*", re.MULTILINE)
_FDB_SOURCE = re.compile(r'^  "([^"]+)" [-\d]', re.MULTILINE)
_FDB_TIME = re.compile(rb'^(  "[^"]+\.(?:bib|bst|ist|xdy)") [1-9][\d.]*', re.MULTILINE | re.I)


def carried(outputs: Iterable[Path]) -> list[Path]:
    return sorted(path for path in outputs if not path.name.endswith((*_SPENT, "(busy)")))


def as_before(paths: Iterable[Path], before: dict[str, bytes]) -> bool:
    """But for the page count, and the lines for lists of contents, which have their own files."""
    return all(
        str(path) in before
        and _LISTED.sub(b"", content(path)) == _LISTED.sub(b"", before[str(path)])
        for path in paths
    )


def has_other_page_count(aux: Path, before: dict[str, bytes]) -> bool:
    return _PAGES.findall(content(aux)) != _PAGES.findall(before.get(str(aux), b""))


def uses_page_count(sources: Iterable[Path], log: str) -> bool:
    """LaTeX notes the number of pages for every document, though few ever look at it."""
    texts = (content(path) for path in sources if path.suffix.lower() not in _BINARY)
    return "Rerun" in log or any(b"abspage@last" in x or b"PreviousTotalPages" in x for x in texts)


def glossaries(aux: Path) -> dict[str, str]:
    """The suffix of each glossary's entries, with that of the list made from them."""
    return {read.decode(): made.decode() for made, read in _GLOSSARY.findall(content(aux))}


def citations(paths: Iterable[Path], aux: Path) -> str:
    """A digest of all that bibliographies and indexes are made from, or "" if there are none."""
    asked: list[bytes] = []
    entries = {*_FOR_LATEXMK, *(f".{suffix}" for suffix in glossaries(aux))}
    for path in paths:
        if path.suffix == ".aux":
            asked += dict.fromkeys(_CITED.findall(content(path)))
        elif path.suffix == ".bib":
            asked.append(content(path))
        elif path.suffix in entries:
            asked.append(b"\\bibdata" + content(path))
    if not any(line.startswith(b"\\bibdata") for line in asked):
        return ""
    return digest(hashlib.sha256(b"\n".join(asked)).hexdigest())


def latexmk_sources(database: Path, folder: Path) -> set[Path]:
    """Every file that latexmk's rules read, from its own record."""
    names = _FDB_SOURCE.findall(content(database).decode(errors="replace"))
    return {folder / name for name in names if not name.endswith(DRIVER)}


def forget_times(database: Path) -> None:
    """Make latexmk compare contents: it trusts a file whose size and second are the same."""
    if record := content(database):
        write_if_changed(database, _FDB_TIME.sub(rb"\1 1", record))
