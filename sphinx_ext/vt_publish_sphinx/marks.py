"""Labels for the PDF that is made from Sphinx's LaTeX, as the marked points of `tracing.pdf`.

Only numbers stand in the text, since a title may be set in capitals. Labels go in the preamble.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from docutils import nodes

from vt_publish.pdf_labels import encode
from vt_publish_sphinx.nodes import vt_picture, vt_value

if TYPE_CHECKING:
    from sphinx.writers.latex import LaTeXTranslator

# The primitives are taken by expl3's names, since varwidth redefines them in a table's cells.
_PREAMBLE = r"""
\ExplSyntaxOn
\cs_new_protected:Npn \VTPoint #1
  {
    \sys_if_engine_xetex:TF { \tex_special:D { pdf:code ~ #1 } }
      {
        \sys_if_output_pdf:T
          {
            \sys_if_engine_luatex:TF { \tex_pdfextension:D literal ~ } { \tex_pdfliteral:D }
            page {#1}
          }
      }
  }
\ExplSyntaxOff
\protected\def\VTFrom#1#2{\ifcsname vt/#1/#2\endcsname\csname vt/#1/#2\endcsname
  \else\VTPoint{/VTFrom<</Span #2/Result #1>>DP}\fi}
\protected\def\VTTo{\VTPoint{/VTTo MP}}
\AtBeginDocument{\pdfstringdefDisableCommands{\def\VTFrom#1#2{}\def\VTTo{}}}
"""


@dataclass(slots=True)
class Marks:
    """Shared by the nodes that show one result."""

    label: dict[str, Any]
    raw: bool  # It has text that is not enclosed, and in which only numbers can be looked for.
    number: int = 0
    spans: int = 0

    def opening(self, writer: LaTeXTranslator) -> str:
        self.spans += 1
        if self.spans == 1:
            self._declare(writer.elements)
        return f"\\VTFrom{{{self.number}}}{{{self.spans}}}"

    def _declare(self, elements: dict[str, Any]) -> None:
        self.number = elements["vt_results"] = elements.get("vt_results", 0) + 1
        text, pieces = encode(self.label)
        lists = elements.setdefault("vt_lists", set())
        points = [
            "/VTList<</Name({})/Piece {}/Text({})>>DP".format(*piece)
            for piece in pieces
            if piece not in lists
        ]
        lists.update(pieces)
        raw = "/Raw true" * self.raw
        points.append(f"/VTFrom<</Span 1/Result {self.number}/Label({text}){raw}>>DP")
        body = "".join(f"%\n\\VTPoint{{{point}}}" for point in points)
        elements["preamble"] += _PREAMBLE * (self.number == 1)
        elements["preamble"] += (
            f"\\expandafter\\def\\csname vt/{self.number}/1\\endcsname{{{body}}}\n"
        )


def mark_block(written: Sequence[nodes.Node], marks: Marks) -> list[nodes.Node]:
    """Mark these pictures and tables. Returns what must stand before the result."""
    for top in written:
        for picture in top.findall(vt_picture):
            picture["marks"] = marks
        for cell in top.findall(nodes.entry):
            for paragraph in list(cell.findall(nodes.paragraph)):
                paragraph[:] = [vt_value("", paragraph.astext(), marks=marks)]
    return [vt_value(marks=marks, before=True)] * marks.raw


def visit_value(writer: LaTeXTranslator, node: vt_value) -> None:
    """Each word is enclosed by itself, since a page may end between any two."""
    marks = node.get("marks")
    if marks and node.get("before"):
        writer.body.append(f"\n{marks.opening(writer)}\\VTTo\\nobreak\n")
    elif marks and node.next_node(nodes.math):
        writer.body.append(f"\\leavevmode{marks.opening(writer)}\\VTTo{{}}")
    elif marks:
        words = map(writer.encode, filter(None, node.astext().replace("\n", " ").split(" ")))
        enclosed = (f"\\leavevmode{marks.opening(writer)}{word}\\VTTo{{}}" for word in words)
        writer.body.append(" ".join(enclosed))
        raise nodes.SkipNode
    raise nodes.SkipDeparture


def visit_picture(writer: LaTeXTranslator, node: vt_picture) -> None:
    start = len(writer.body)
    writer.visit_image(node)
    for at, latex in enumerate(writer.body[start:], start):
        if "marks" in node and r"\sphinxincludegraphics" in latex:
            writer.body[at] = f"\\leavevmode{node['marks'].opening(writer)}{latex}\\VTTo{{}}"
    raise nodes.SkipNode
