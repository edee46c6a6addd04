"""Which files an archive takes, and their names there: plain, relative and in the exact case."""

from __future__ import annotations

import os
import re
import subprocess
import unicodedata
from collections.abc import Iterable
from itertools import count
from pathlib import Path, PurePosixPath

from vt_publish_latex import package
from vt_publish_latex.export.scanning import Site
from vt_publish_latex.toolchain import program

_SUFFIXES = ("", ".tex", ".pdf", ".png", ".jpg", ".jpeg", ".eps", ".sty", ".cls", ".bib", ".bst")
_FROM_ELSEWHERE = (*_SUFFIXES[1:], ".clo", ".cfg", ".def", ".tikz", ".pgf", ".csv", ".dat", ".txt")
_OF_THE_JOB = (".bbl", ".ind", ".gls", ".nls", ".acr")
_SUFFIX_OF = {
    **dict.fromkeys(("usepackage", "RequirePackage"), (".sty",)),
    **dict.fromkeys(("input", "include", "includeonly", "subfile"), (".tex", "")),
    "documentclass": (".cls",),
    "bibliography": (".bib", ""),
    "bibliographystyle": (".bst",),
}


class Layout:
    """`names` maps each of the author's files that TeX read to its name in the archive."""

    def __init__(self, document: Path, read: Iterable[Path]) -> None:
        self.document, self.names = document, dict[Path, str]()
        self.graphics_folders = [""]
        installed = _distribution(document)
        self._taken: set[str] = set()
        for path in sorted({document, *read}, key=lambda path: (path != document, path)):
            beside = document.parent in path.parents
            theirs = beside or (
                path.suffix.lower() in _FROM_ELSEWHERE and not installed.intersection(path.parents)
            )
            if theirs and path.is_file() and path.name not in package.STYLES:
                self.names[path] = self._name(path, beside)
        self._by_lower_case = {str(path).casefold(): path for path in self.names}

    @property
    def main(self) -> str:
        return self.names[self.document]

    def _name(self, path: Path, beside: bool) -> str:
        parts = path.relative_to(self.document.parent).parts if beside else (path.name,)
        if path.suffix in _OF_THE_JOB and path.stem == self.document.stem:
            return str(PurePosixPath(self.main).with_suffix(path.suffix))
        if path.suffix in (".sty", ".cls", ".clo", ".bst"):  # The search path may have found it.
            parts = parts[-1:]
        wanted = PurePosixPath(*map(_plain, parts))
        names = (wanted.with_stem(f"{wanted.stem}-{n}") if n > 1 else wanted for n in count(1))
        name = next(str(name) for name in names if str(name).casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name

    def renamed(self, site: Site, text: str) -> str | None:
        """The command at `site`, if a file that it names has another name in the archive."""
        if site.name == "graphicspath":
            self.graphics_folders += re.findall(r"\{([^{}]*)\}", site.argument)
            kept = (f for f in self.graphics_folders if f and not re.match(r"[/~]|\w:|\.\.", f))
            return "\\graphicspath{" + "".join(f"{{{folder}}}" for folder in kept) + "}"
        is_list = site.name in ("usepackage", "RequirePackage", "bibliography", "includeonly")
        given = (
            [name.strip() for name in site.argument.split(",")]
            if is_list
            else [site.argument.strip()]
        )
        names = [self._new_name(name, site.name) for name in given]
        if names == given:
            return None
        star = "*" * text.startswith("*", site.start + len(site.name) + 1)
        options = f"[{site.options}]" if site.options else ""
        return f"\\{site.name}{star}{options}{{{','.join(names)}}}"

    def _new_name(self, given: str, command: str) -> str:
        folders = self.graphics_folders if command == "includegraphics" else [""]
        suffixes = _SUFFIX_OF.get(command, ("", *_SUFFIXES[2:7]))
        for suffix in suffixes:
            for folder in folders:
                typed = folder + given.replace('"', "") + suffix
                path = os.path.normpath(self.document.parent / typed)
                if found := self._by_lower_case.get(path.casefold()):
                    name = self.names[found]
                    return (
                        given
                        if name == typed.removeprefix("./")
                        else name[: len(name) - len(suffix)]
                    )
        return given


def _plain(name: str) -> str:
    """With only the characters that arXiv accepts, and no leading dot."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
    )
    return re.sub(r"[^A-Za-z0-9_+.,=-]|^\.", "_", letters)


def _distribution(document: Path) -> set[Path]:
    """The folders of the TeX installation. The author's own texmf folder is not among them."""

    def folders(variable: str) -> set[Path]:
        arguments = [program("kpsewhich", document), f"-expand-path=${variable}"]
        found = subprocess.run(arguments, capture_output=True, check=False).stdout
        return {Path(name) for name in os.fsdecode(found).strip().split(os.pathsep) if name}

    return folders("TEXMF") - folders("TEXMFHOME")
