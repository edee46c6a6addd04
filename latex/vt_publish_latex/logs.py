"""The first cause in a TeX or BibTeX log, as an error with the author's file and line."""

from __future__ import annotations

import re
from pathlib import Path

from vt_publish.errors import Location, VtError

_ERROR = re.compile(r"^(?:! |!(?=pdfTeX|LuaTeX)|([^\s(][^\n]*?\.\w+):(\d+): )(.+)$", re.MULTILINE)
_CONTEXT = re.compile(r"^l\.(\d+) (.*)\n(.*)$", re.MULTILINE)
_CONTINUED = re.compile(r"(?:\n\(\w+\) {2,}.*)*")
_BIBTEX = re.compile(r"^(?:(.*)\n)?(.*)---line (\d+) of file (.+)$", re.MULTILINE)
# Biber blames a temporary copy of the file that it named last.
_BIBER = re.compile(
    r"Found BibTeX data source '(.+)'\n(?:(?!.*Found BibTeX data).*\n)*?"
    r".*ERROR - BibTeX subsystem: .*?, line (\d+), (.+)"
)
_REMEDIES = {
    r"(before|use of) \\vt(value|set) ": "Close its braces, and write \\% for a percent sign.",
    r"^the document never ends": "Finish it with \\end{document}.",
    r"sequence \\(vistrail|vtvalue|vtset)$|Environment vt(cell|figure) undefined": (
        "Put \\usepackage{vistrails} in the preamble."
    ),
    r"(?i)(requires?|needs) .{0,12}xe(la)?tex|xe(la)?tex is required": (
        "Begin the paper with the line: % !TeX program = xelatex"
    ),
    r"(?i)(requires?|needs) lua(la)?tex|lua(la)?tex is required|\\directlua$": (
        "Begin the paper with the line: % !TeX program = lualatex"
    ),
    r"system call .* did NOT result": (
        "TikZ needs shell escape, and \\tikzexternaldisable before a picture that shows a result."
    ),
    r"-shell-escape": "Put this line in latexmkrc: set_tex_cmds('-shell-escape %O %S');",
}
_MEND_BIBLIOGRAPHY = "Correct the bibliography, and build again."


def read_log(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return ""


def first_error(log: str, document: Path, log_path: Path | None = None) -> VtError | None:
    errors = [found for found in _ERROR.finditer(log) if _is_error(found, log, document)]
    if not errors:
        return None
    first = errors[0]
    if "Document Class:" not in log and "\\document" not in read_log(document):
        remedy = "Name the paper's main file, or begin this one with: % !TeX root = paper.tex"
        return VtError("the file has no \\documentclass", "tex", remedy, Location(str(document)))
    # A missing file is announced without a place; the stop that follows has one.
    placed = next((found for found in errors[:2] if found[1]), None)
    location = Location(str(document))
    if placed is not None:
        location = Location(str(document.parent / placed[1]), int(placed[2]))
    if "\\__vt_code_line:" in first[3]:
        remedy = "End it with \\end{vtcell} or \\end{vtfigure} at the start of a line."
        return VtError("a code environment is never closed", "tex", remedy, location)
    continued = _CONTINUED.match(log, first.end())
    message = first[3] + re.sub(r"\n\(\w+\) +", " ", continued[0] if continued else "")
    end = errors[2].start() if len(errors) > 2 else len(log)
    context = _CONTEXT.search(log, first.end(), end)
    detail = f"{context[2]} <-- {context[3].strip()}".strip() if context and context[2] else ""
    remedy = f"The whole log is in {log_path.name}." if log_path else ""
    if "no legal \\end found" in log and message.startswith("Emergency stop"):
        message = "the document never ends"
    culprit = re.match(r"\n.*(\\[a-zA-Z@_:]+) ?\n", log[first.end() : end])
    if culprit and message.startswith("Undefined control sequence"):
        message = f"Undefined control sequence {culprit[1]}"
    remedy = next((text for cause, text in _REMEDIES.items() if re.search(cause, message)), remedy)
    return VtError(message.strip().removesuffix("."), "tex", remedy, location, detail)


def _is_error(found: re.Match[str], log: str, document: Path) -> bool:
    """The text of an overfull box may look like an error, but names no file and has no context."""
    if found[1]:
        return (document.parent / found[1]).exists()
    return "\n[]" not in log[found.start() - 1 : found.start() + 2] and not found[3].endswith("[]")


def missing_file(error: VtError | None) -> str | None:
    found = re.search(r"Error: File `(.+?)' not found", str(error))
    return found[1] if found else None


def bibliography_error(log: str, document: Path) -> VtError | None:
    """From the log of BibTeX or Biber, and what latexmk printed."""
    if found := re.search(r"don't find the following files:\n +(.+)", log):
        remedy = "Correct its name in the paper."
        return VtError(f"there is no {found[1]}", "missing-file", remedy, Location(str(document)))
    if found := _BIBTEX.search(log):
        in_bib = found[4].endswith(".bib")
        place = Location(str(document.parent / found[4]), int(found[3]))
        message = f"BibTeX: {found[2] or found[1]}"
        where = place if in_bib else Location(str(document))
        return VtError(message, "tex", _MEND_BIBLIOGRAPHY, where)
    if found := _BIBER.search(log):
        place = Location(str(document.parent / found[1]), int(found[2]))
        return VtError(f"Biber: {found[3]}", "tex", _MEND_BIBLIOGRAPHY, place)
    if found := re.search(r"ERROR - (.+)", log):
        return VtError(f"Biber: {found[1]}", "tex", "", Location(str(document)))
    return None


def notes(log: str) -> list[str]:
    """What the finished PDF shows as a question mark or a code."""
    names = re.findall(r"Warning: (Citation|Reference) [`'](.+?)' on page .*?undefined", log)
    glyphs = sorted(set(re.findall(r"vistrails Warning: The font has no (U\+\w+)", log)))
    found = [f'{kind.lower()} "{name}" is undefined' for kind, name in dict.fromkeys(names)]
    return found + [f"the font has no {', '.join(glyphs[:8])}, which a result holds"] * bool(glyphs)
