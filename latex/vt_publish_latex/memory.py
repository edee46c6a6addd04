"""What we remember of a document between builds, to spare passes. It is always safe to lose."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from vt_publish.files import write_if_changed
from vt_publish.project import RESULTS_FOLDER, private_folder
from vt_publish.stamps import Signature, signature, unchanged
from vt_publish_latex.head_start import memory_file, memory_heading, read_memory

if TYPE_CHECKING:
    from vt_publish_latex.head_start import Opening

_SEARCHED = re.compile(
    r"\.(tex|sty|cls|cfg|def|bib|bst|tikz|pgf|pdf|png|jpe?g|eps)$", re.IGNORECASE
)
_NAMED_FOLDER = re.compile(r"[{,=]\s*((?:[\w.][\w. -]{0,80}/){1,12})")

Signatures = dict[str, Signature]


def signatures(paths: Iterable[str | Path]) -> Signatures:
    return {str(path): signature(str(path)) for path in paths}


def neighbours(folders: Iterable[str]) -> dict[str, list[str]]:
    """The files that TeX might look for. It keeps no record of those that it did not find."""
    found = {}
    for folder in folders:
        names = set(os.listdir(folder)) if os.path.isdir(folder) else set()
        built = {f"{name[:-4]}.pdf" for name in names if name.endswith(".tex")}
        found[folder] = sorted(filter(_SEARCHED.search, names - built))
    return found


def named_folders(sources: Iterable[Path], base: Path) -> set[str]:
    """Those that the text seems to name. TeX may have looked there, though it read nothing."""
    files = (path for path in sources if path.suffix in (".tex", ".ltx", ".cls", ".sty"))
    texts = (path.read_text("utf-8", errors="replace") for path in files if path.is_file())
    names = {name for text in texts for name in _NAMED_FOLDER.findall(text)}
    return {os.path.normpath(base / name) for name in names if RESULTS_FOLDER not in name}


@dataclass(kw_only=True)
class Seen:
    """A pass's report, with what TeX read to make it."""

    report: str = ""
    how: str = ""  # The engine and all else that can make TeX read the same files differently.
    sources: Signatures = field(default_factory=dict)
    folders: dict[str, list[str]] = field(default_factory=dict)

    def holds(self, how: str) -> bool:
        same = self.how == how and unchanged(self.sources)
        return same and neighbours(self.folders) == self.folders


@dataclass(kw_only=True)
class Memory:
    whole: Seen = field(default_factory=Seen)  # The last pass that skipped no chapter.
    typeset: Seen = field(default_factory=Seen)  # The pass that finished the PDF.
    products: Signatures = field(default_factory=dict)  # The PDF, and the bibliography's files.
    auxiliary: list[str] = field(default_factory=list)
    citations: str = ""  # What latexmk was last asked for,
    bibliographies: Signatures = field(default_factory=dict)  # and what it made that from.
    needs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    engine: str = ""
    habits: dict[str, object] = field(default_factory=dict)
    rc: Signatures = field(default_factory=dict)
    opening: Opening | None = None

    def save(self, project: Path, document: Path) -> None:
        with contextlib.suppress(OSError):
            private_folder(project, "cache", "latex")
            text = json.dumps([memory_heading(str(document)), self], default=vars)
            write_if_changed(Path(memory_file(project, str(document))), text)


def recall(project: Path, document: Path) -> Memory:
    try:
        data = read_memory(project, str(document))
        return Memory(
            **{**data, "whole": Seen(**data["whole"]), "typeset": Seen(**data["typeset"])}
        )
    except (OSError, ValueError, TypeError, KeyError):
        return Memory()
