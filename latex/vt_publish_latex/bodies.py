"""An answer as LaTeX. The stored results and the plain export differ only in their `Style`."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Protocol

from vt_publish.answers import Answer, Grid, Part, Picture
from vt_publish.errors import VtError
from vt_publish.labels import TYPESET
from vt_publish.outputs import Text
from vt_publish_latex import escape, listings, tables
from vt_publish_latex.requests import Request, switch

# What a result or an old paper may need, each with a command that shows it to be loaded already.
PACKAGES = {
    "booktabs": "midrule",
    "longtable": "endhead",
    "amsmath": "operatorname",
    "amsfonts": "mathbb",
    "hyperref": "href",
    "url": "url",
    "ifthen": "ifthenelse",
}


class Style(Protocol):
    def picture(self, picture: Picture) -> str: ...

    def table(self, tabular: str) -> str:
        """A table that fits in one box."""

    def fitted(self, tabular: str, width: int) -> str:
        """Shrunk if it is too wide for the line. `width` is in characters."""

    def shown(self, latex: str) -> str:
        """A word, a line or a table's row, which `verify` is to find again on its page."""

    def choose(self, default: str, **by_context: str) -> str:
        """One of several forms, by where it stands: page, column, box or math."""

    def needing(self, package: str, latex: str, otherwise: str = "") -> str:
        """LaTeX that relies on one of PACKAGES."""

    def raw(self, latex: str) -> str:
        """LaTeX that the author's code wrote."""


@dataclass(frozen=True, slots=True)
class _Writer:
    request: Request
    answer: Answer
    style: Style

    def value(self) -> str:
        part = self.answer.parts[0] if self.answer.parts else None
        if switch(self.answer.reference, "latex"):
            return self.style.raw(self.answer.text.strip())
        if isinstance(part, Text) and part.type == "latex":
            return self.formula(f"\\ensuremath{{{part.text.strip('$')}}}", part.plain)
        text = self.words(self.answer.text)
        if escape.is_number(self.answer.text.strip()):
            return text
        return self.style.choose(text, math=f"\\textnormal{{{text}}}")

    def words(self, text: str) -> str:
        """A page may end between any two."""
        words = re.findall(r"[^ \t\r\n]+", text)
        typeset = escape.value if len(words) == 1 else escape.text
        return escape.folded(" ".join(self.style.shown(typeset(word)) for word in words))

    def block(self) -> str:
        reference, result = self.answer.reference, self.answer.result
        parts = [self.part(part) for part in self.answer.parts]
        if reference.kind == "cell":
            parts = list(map(self.displayed, self.answer.parts, parts))
        if reference.display.show in ("code", "both") and result is not None:
            code = reference.code or self.answer.code
            language = result.records[-1].language if result.records else "python"
            parts.insert(0, listings.highlighted(code, language))
        return "\n".join(parts)

    def displayed(self, part: Part, latex: str) -> str:
        """A cell stands between paragraphs, where a figure stands like one picture in a line."""
        if isinstance(part, Text) or (isinstance(part, Grid) and self.is_long(part)):
            return latex
        return f"\\begin{{center}}{latex}\\end{{center}}"

    def part(self, part: Part) -> str:
        if isinstance(part, Picture):
            return self.style.picture(part)
        if isinstance(part, Grid):
            return self.style.needing("booktabs", self.grid(part))
        if part.type == "latex":
            return self.formula(part.text, part.plain)
        if switch(self.answer.reference, "latex") and part.type in ("printed", "plain"):
            return self.style.raw(part.text)
        if part.type == "markdown":
            paragraphs = map(escape.text, re.split(r"\n\s*\n", part.text))
            return "\\par\n".join(map(escape.folded, paragraphs)) + "\\par"
        if part.type == "plain" and self.request.kind == "source" and "\n" not in part.text:
            return self.words(part.text)
        mark = str if part.type in TYPESET else self.style.shown
        return listings.verbatim(part.plain or part.text, mark)

    def is_long(self, grid: Grid) -> bool:
        chosen = switch(self.answer.reference, "long")
        return len(grid.rows) > tables.LONG if chosen is None else chosen

    def grid(self, grid: Grid) -> str:
        width = tables.width(grid)
        whole = self.style.table(self.style.fitted(tables.tabular(grid), width))
        if not self.is_long(grid):
            return whole
        short = (self.style.fitted(piece, width) for piece in tables.pieces(grid, self.style.shown))
        broken = pieces = "\\begin{center}\n" + "\\par\\medskip\n".join(short) + "\n\\end{center}"
        if self.request.context == "page" and width <= tables.WIDE:
            long = tables.longtable(grid, self.style.shown)
            broken = self.style.needing("longtable", long, pieces)
        return self.style.choose(whole, page=broken, column=pieces)

    def formula(self, latex: str, plain: str) -> str:
        """Typeset output, as from SymPy, which writes for the AMS packages."""
        body = self.style.raw(latex)
        for package, pattern in _AMS.items():
            if re.search(pattern, latex):
                body = self.style.needing(package, body, escape.text(plain))
        if latex.startswith("$\\displaystyle"):
            return f"\\begin{{center}}{body}\\end{{center}}"
        return body


_AMS = {
    "amsmath": r"\\(operatorname|text|[dtc]frac|binom|substack|ii+nt|begin\{(?!array))",
    "amsfonts": r"\\math(bb|frak)",
}


def fit_for_tex(answer: Answer) -> Answer:
    """The answer, or an error in place of what TeX could not set."""
    if all(
        tables.width(part) <= tables.MOST_WIDTH for part in answer.parts if isinstance(part, Grid)
    ):
        return answer
    error = VtError(
        f"the table is more than {tables.MOST_WIDTH:,} characters wide, which TeX cannot set",
        "too-large",
        "Choose some columns with columns=, or shorten the longest cells.",
        answer.reference.origin,
    )
    return replace(answer, state="stale", parts=(), error=answer.error or error)


def body(request: Request, answer: Answer, style: Style) -> str:
    writer = _Writer(request, answer, style)
    return writer.value() if answer.reference.kind == "value" else writer.block()
