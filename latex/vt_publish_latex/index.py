"""The stored results as vistrails.sty reads them: `latex.tex` in the document's results folder.

Each line stands alone and the lines are sorted, so that git can merge two authors' builds.
Long bodies are in files of their own, named by their content.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from vt_publish import pdf_labels
from vt_publish.answers import Answer, Picture
from vt_publish.files import write_if_changed
from vt_publish.labels import label_of
from vt_publish.results import digest
from vt_publish.stamps import signature
from vt_publish_client import Build
from vt_publish_latex import escape
from vt_publish_latex.bodies import PACKAGES, body
from vt_publish_latex.logs import read_log
from vt_publish_latex.memory import signatures
from vt_publish_latex.requests import Reading, Request, switch

INDEX = "latex.tex"
DOCUMENTS = "documents.tex"
_HEADER = "% Written by vt-publish for vistrails.sty.\n\\VTFormat{1}\n"
_SHOWN = (".tex", ".pdf", ".png", ".jpg")
_INLINE_LIMIT = 1500
_VALUE_LIMIT = 4000  # Characters that \vtset gives; TeX cannot read very long lines.
_ENTRY = re.compile(r"^\\VTResult\{\w*\}\{\w*\}\{\{(\w+)\}\{\w*\}(.*)$", re.MULTILINE)
_DOCUMENT = re.compile(r"^\\VTDocument\{(.*)\}\{[^{}]*\}$", re.MULTILINE)


def command(name: str, *arguments: str) -> str:
    return f"\\VT{name}" + "".join(f"{{{argument}}}" for argument in arguments)


def need(package: str) -> str:
    return command("Needs", package, PACKAGES[package])


@dataclass(slots=True)
class Index:
    """Lines and files on their way to a results folder. It is also the `Style` of their bodies."""

    lines: set[str] = field(default_factory=set)
    files: dict[str, str] = field(default_factory=dict)
    pictures: set[Path] = field(default_factory=set)
    stamps: dict[tuple[str, str], str] = field(default_factory=dict)
    chapters: dict[str, str] = field(default_factory=dict)
    old_packages: list[str] = field(default_factory=list)
    traceable: bool = True  # Results get labels.
    _lists: set[str] = field(default_factory=set)  # The names of those among `lines`.
    _is_placed: bool = False  # The body in hand has enclosed something that it shows.

    def add(self, request: Request, answer: Answer, inputs: str = "", link: str = "") -> None:
        if answer.result is None:
            return
        text = answer.text[:_VALUE_LIMIT] if answer.reference.kind == "value" else ""
        bare = escape.bare(text)
        self.lines.add(command("Seen", request.alias, escape.text(text[:200])))
        if request.entry in self.stamps:
            return
        stale = ""
        if answer.error or answer.state == "stale":
            stale = escape.string(next(iter(answer.reasons), "its code failed"))
        self._is_placed = False
        latex = self._short(body(request, answer, self))
        label = self._label(answer)
        if label and not self._is_placed:
            latex = f"{command('Unplaced')} {latex}"
        fields = (stale, link.encode().hex().upper(), bare, latex)
        stamp = self.stamps[request.entry] = digest(*fields, label, length=10)
        self.lines.update([command("Label", stamp, label)] if label else [])
        entry = "".join(f"{{{item}}}" for item in (stamp, inputs, *fields))
        self.lines.add(command("Result", request.key, request.variant, entry))

    def _label(self, answer: Answer) -> str:
        """Entries of a PDF dictionary."""
        if not (self.traceable and answer.result and answer.parts):
            return ""
        text, pieces = pdf_labels.encode(label_of(answer.result, answer.reference.display))
        if pieces and pieces[0][0] not in self._lists:
            self._lists.add(pieces[0][0])
            self.lines.update(command("List", *piece) for piece in pieces)
        return f"/Label({text})" + "/Raw true" * bool(switch(answer.reference, "latex"))

    def add_workflow(self, answer: Answer, run: Build, folder: Path | None) -> None:
        """What `embedworkflow` attaches to the PDF, and what `getvtl` saves in a results folder."""
        result, flags = answer.result, answer.reference.flags
        if result is None:
            return
        for path, text in run.workflow_files(answer).items() if "embedworkflow" in flags else ():
            name = f"body-{digest(path, result.version, text, length=12)}.txt"
            self.files[name] = text
            title = (path.encode() if path.isascii() else f"\ufeff{path}".encode("utf-16-be")).hex()
            self.lines.add(command("Attach", name, title, result.version))
        if folder and "getvtl" in flags and (link := run.link(answer, folder)):
            self.files[f"{result.id}.vtl"] = link

    def add_chapters(self, reading: Reading) -> None:
        self.chapters = reading.chapters
        self.lines.update(command("Chapter", *chapter) for chapter in reading.chapters.items())

    def add_old_packages(self, names: list[str]) -> None:
        """Those that the paper expects us to load, as the original package did."""
        self.old_packages = names
        self.lines.update(map(need, names))

    def outdated(self, reading: Reading) -> list[Request]:
        """The requests for which that pass had something other than what this index holds."""
        return [
            request
            for request in reading.requests
            if self.stamps.get(request.entry, request.stamp) != request.stamp
        ]

    def shown_by(self, reading: Reading) -> bool:
        skipped = all(self.chapters.get(key) == state for key, state in reading.skipped.items())
        return skipped and not self.outdated(reading)

    def text(self) -> str:
        return _HEADER + "".join(f"{line}\n" for line in sorted(self.lines))

    def write_files(self, folder: Path) -> None:
        for name, content in self.files.items():
            write_if_changed(folder / name, content)

    def write(self, document: Path, folder: Path, *, prune: bool) -> None:
        """Make this the folder's index, and enter the document in the list beside the folder."""
        self.write_files(folder)
        if not prune:
            self._keep(stored_text(folder))
        write_if_changed(folder / INDEX, self.text())
        for path in (*folder.glob("body-*"), *folder.glob("*.vtl")):
            if prune and path.name not in self.files:
                path.unlink()
        present = {escape.string(path.name) for path in document.parent.iterdir()}
        listed = _DOCUMENT.finditer(read_log(folder.parent / DOCUMENTS))
        lines = {line[0] for line in listed if line[1] in present}
        lines.add(document_line(document, folder))
        write_if_changed(folder.parent / DOCUMENTS, "".join(f"{x}\n" for x in sorted(lines)))

    def _keep(self, stored: str) -> None:
        """Take over the lines for which this index has no successor."""
        ours = set(map(_subject, self.lines))
        lines = stored.removeprefix(_HEADER).splitlines() if stored.startswith(_HEADER) else []
        self.lines.update(
            line for line in lines if line.startswith("\\VT") and _subject(line) not in ours
        )

    def picture(self, picture: Picture) -> str:
        assert picture.path is not None  # Our target takes no interactive charts.
        self.pictures.add(picture.path)
        self._is_placed = True
        width = f"{picture.width:.4g}in" if picture.width else "\\linewidth"
        return command("Picture", picture.path.name, width)

    def table(self, tabular: str) -> str:
        self._is_placed = True
        return command("Linked", tabular)

    def fitted(self, tabular: str, width: int) -> str:
        return command("Fit", tabular)

    def shown(self, latex: str) -> str:
        self._is_placed = True
        return command("Shown", latex)

    def choose(self, default: str, **by_context: str) -> str:
        cases = "".join(f"{{{name}}}{{{self._short(text)}}}" for name, text in by_context.items())
        return command("Choose", cases, self._short(default))

    def needing(self, package: str, latex: str, otherwise: str = "") -> str:
        self.lines.add(need(package))
        if not otherwise:
            return latex
        return command("IfLoaded", PACKAGES[package], self._short(latex), self._short(otherwise))

    def raw(self, latex: str) -> str:
        """In a file, it is read as if the author had typed it, and cannot unbalance the index."""
        return self._file(latex if latex.endswith("\n") else f"{latex}%\n")

    def _short(self, latex: str) -> str:
        return self._file(f"{latex}%\n") if len(latex) > _INLINE_LIMIT else latex.replace("\n", " ")

    def _file(self, content: str) -> str:
        name = f"body-{digest(content, length=12)}.tex"
        self.files[name] = content
        return command("Body", name)


def _subject(line: str) -> tuple[str, ...]:
    """What a line is about: its command, with the arguments that serve as a key."""
    pieces = line.split("}{", 2)
    return tuple(pieces[: 2 if line.startswith(("\\VTResult", "\\VTInput", "\\VTList")) else 1])


def document_line(document: Path, folder: Path) -> str:
    return command("Document", escape.string(document.name), folder.name)


def stored_text(folder: Path) -> str:
    return read_log(folder / INDEX)


class Stored:
    """A results folder as a pass finds it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.text = folder, stored_text(folder)
        shown = (path for path in folder.glob("*") if path.suffix in _SHOWN and path.name != INDEX)
        self._files = signatures(shown)

    def was_altered(self) -> bool:
        """Whether we have since put right a result that someone had changed under its own name."""
        if any(signature(path) not in (status, None) for path, status in self._files.items()):
            return True
        if (text := stored_text(self.folder)) == self.text:
            return False
        now = dict(_ENTRY.findall(text))
        return any(now.get(stamp, rest) != rest for stamp, rest in _ENTRY.findall(self.text))


def stored_needs(text: str) -> set[str]:
    """The lines that concern the whole PDF, and no one result."""
    return {line for line in text.splitlines() if line.startswith(("\\VTNeeds", "\\VTAttach"))}
