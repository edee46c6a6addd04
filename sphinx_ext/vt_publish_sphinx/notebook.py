"""The `vt-notebook` directive: a notebook's Markdown, code and fresh outputs as part of a page."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from docutils import nodes
from sphinx import addnodes

from vt_publish import grammar
from vt_publish.errors import VtError, suggest
from vt_publish.files import read_text
from vt_publish.project import relative
from vt_publish.references import EVERYTHING
from vt_publish_sphinx.batch import Entry
from vt_publish_sphinx.directives import ResultDirective, make_entry, placeholder
from vt_publish_sphinx.listings import listing
from vt_publish_sphinx.parts import raw_html

if TYPE_CHECKING:  # The core's sources are imported late, since most builds read no notebook.
    from vt_publish.sources.notebook import Cell

_NOT_FOR_NOTEBOOKS = ("cell", "output", "caption", "name", "version", "tag", "wfid", "workflow")


class NotebookDirective(ResultDirective):
    has_content = False
    required_arguments = 1
    final_argument_whitespace = True

    def run(self) -> list[nodes.Node]:
        from vt_publish.sources.notebook import read_cells

        options = {"show": "both", **self.given, "filename": self.arguments[0]}
        chosen = options.pop("cells", None)
        entry = make_entry(self.env, self.place(), "source", options)
        if entry.error:
            return [placeholder(entry)]
        path = entry.reference.folder / (entry.reference.filename or "")
        self.env.note_dependency(str(path))
        try:
            for name in sorted(options.keys() & _NOT_FOR_NOTEBOOKS):
                remedy = "Choose cells with :cells:, or use the vistrail directive for one result."
                raise VtError(f"vt-notebook takes no :{name}:", "bad-option", remedy)
            if not path.is_file():
                remedy = "Paths start at the page's folder, or with / at the source folder."
                raise VtError(f"there is no file {self.arguments[0]}", "missing-file", remedy)
            cells = _choose(read_cells(path), chosen)
        except VtError as error:
            return [placeholder(self.mistake(entry, error))]
        earlier = self.env.temp_data.get("vt_notebooks") or []
        self.env.temp_data["vt_notebooks"] = [*earlier, os.path.normpath(path)]
        language = entry.reference.kernel or _language(path)
        body: list[nodes.Node] = []
        for cell in cells:
            if _is_tagged(cell, "remove-cell"):
                continue
            if cell.type == "markdown":
                body += self._markdown(cell, path.parent)
            elif cell.type == "code" and cell.source.strip():
                body += _folded(cell, "cell", self._code(cell, entry, language))
        return self._sections(body) if self.state_machine.match_titles else body

    def _code(self, cell: Cell, entry: Entry, language: str) -> list[nodes.Node]:
        from vt_publish.sources.notebook import runs

        reference, shown = entry.reference, []
        if reference.display.show in ("code", "both") and not _is_tagged(cell, "remove-input"):
            shown = _folded(cell, "input", [listing(cell.source.strip("\n"), language, "vt-code")])
        if (
            runs(cell)
            and reference.display.show in ("output", "both")
            and not _is_tagged(cell, "remove-output")
        ):
            reference = replace(
                reference,
                cell=str(cell.index),
                output=EVERYTHING,
                name=f"{reference.filename} cell {cell.index}",
                display=replace(reference.display, show="output"),
            )
            shown += _folded(cell, "output", [placeholder(Entry(reference))])
        return shown

    def _markdown(self, cell: Cell, folder: Path) -> list[nodes.Node]:
        from vt_publish_sphinx.markdown import from_markdown

        body = nodes.Element("", *from_markdown(cell.source))
        for node in list(body.findall(nodes.Element, include_self=False)):
            node["vt_prose"] = True
            node.source, node.line = self.get_source_info()
            if isinstance(node, nodes.image):
                node["uri"] = self._image_uri(node["uri"], folder, cell.attachments)
            elif isinstance(node, nodes.reference):
                self._relink(node, folder)
        return body.children

    def _relink(self, link: nodes.reference, folder: Path) -> None:
        """In the notebook it leads to a heading or a file; here, to where the site shows that."""
        address, _, heading = link["refuri"].partition("#")
        anchor = nodes.make_id(unquote(heading))
        if not address:
            link["refuri"] = f"#{anchor}"
        elif os.path.isfile(path := os.path.normpath(folder / unquote(address))):
            names = {"refdomain": "vt", "reftype": "file", "refdoc": self.env.docname}
            text = nodes.inline("", "", *link.children)
            link.replace_self(
                addnodes.pending_xref("", text, reftarget=path, anchor=anchor, **names)
            )

    def _image_uri(
        self, uri: str, folder: Path, attachments: Mapping[str, Mapping[str, str]]
    ) -> str:
        for kind, data in attachments.get(unquote(uri.removeprefix("attachment:")), {}).items():
            return f"data:{kind};base64,{''.join(''.join(data).split())}"
        return (
            uri if urlsplit(uri).scheme else "/" + relative(folder / unquote(uri), self.env.srcdir)
        )

    def _sections(self, body: Sequence[nodes.Node]) -> list[nodes.Node]:
        """Nest what follows each heading in a section, as deep as the headings say."""
        top = nodes.Element()
        stack: list[tuple[int, nodes.Element]] = [(0, top)]
        for node in body:
            if isinstance(node, nodes.rubric):
                while stack[-1][0] >= node["level"]:
                    stack.pop()
                section = nodes.section("", nodes.title("", "", *node.children, vt_prose=True))
                section["names"].append(nodes.fully_normalize_name(node.astext()))
                self.set_source_info(section)
                stack[-1][1].append(section)
                self.state.document.note_implicit_target(section, section)
                stack.append((node["level"], section))
            else:
                stack[-1][1].append(node)
        return top.children


def _choose(cells: Sequence[Cell], chosen: str | None) -> list[Cell]:
    """The cells named by tags, ids, numbers and ranges such as 2-5, in the notebook's order."""
    if chosen is None:
        return list(cells)
    indexes: set[int] = set()
    for item in map(grammar.unquote, grammar.split_list(grammar.unbrace(chosen))):
        found = {cell.index for cell in cells if item == cell.id or item in cell.tags}
        if not found and (span := re.fullmatch(r"(\d{1,9})(?:\s*([-–])\s*(\d{1,9})?)?", item)):
            last = int(span[3] or (len(cells) - 1 if span[2] else span[1]))
            if not int(span[1]) <= last < len(cells):
                remedy = f"Its cells are numbered from 0 to {len(cells) - 1}."
                raise VtError(f"the notebook has no cells {item}", "unknown-cell", remedy)
            found = set(range(int(span[1]), last + 1))
        if not found:
            tags = sorted({tag for cell in cells for tag in cell.tags})
            message = f'the notebook has no cell "{item}"'
            raise VtError(message, "unknown-cell", suggest(item, tags, "tags"))
        indexes |= found
    return [cell for cell in cells if cell.index in indexes]


def _language(path: Path) -> str:
    from vt_publish.sources.notebook import is_notebook, notebook_cells

    if not is_notebook(path):
        return path.suffix[1:]
    return str(notebook_cells(read_text(path), path)[1].get("language", "python"))


def _is_tagged(cell: Cell, tag: str) -> bool:
    """With one of Jupyter Book's and nbconvert's tags, in either spelling."""
    return tag in cell.tags or tag.replace("-", "_") in cell.tags


def _folded(cell: Cell, what: str, body: list[nodes.Node]) -> list[nodes.Node]:
    """A part that is tagged to be hidden opens on a click, in HTML."""
    if not body or not _is_tagged(cell, f"hide-{what}"):
        return body
    opening = f'<details class="vt-folded"><summary>Show the {what}</summary>'
    return [raw_html(opening), *body, raw_html("</details>")]
