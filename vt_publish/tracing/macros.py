"""Macros that \\vtset defined: whether a paper prints one, and whether its text has that number.

TeX cannot mark the places where an expandable macro is used, so only the paper's source can tell
a number that was edited out of the PDF from one that was never in it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Literal

from vt_publish.project import within

_COMMENT = re.compile(r"(?<!\\)%.*")
_INCLUDED = re.compile(r"\\(?:input|include|subfile)\s*\{([^{}]+)\}")
_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_UNPRINTED = re.compile(  # What defines a macro, computes with it, or draws by it.
    r"\\vtset\s*\{?\\[A-Za-z@]+"
    rf"|\\(?:(?:re)?newcommand\*?|[egx]?def)\s*\{{?\\[A-Za-z@]+\}}?(?:\[\d\]|#\d)*\s*{_GROUP}"
    rf"|\\(?:\w*eval|pgfmath\w+|FP\w+|ifthenelse|setlength|setcounter)(?:\s*(?:{_GROUP}|\\\w+))+"
    r"|\\(?:if(?:num|dim|x)|(?:num|dim)expr)\b.*"
    r"|(?s:\\iffalse\b.*?\\fi\b|\\begin\{(tikzpicture|comment)\}.*?\\end\{\1\})"
)
_ROUNDING = re.compile(r"round-|\\npround|\\pgfmathprintnumber")
_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?"
_PRINTED = [  # With siunitx's groups of digits, and without: a space may also part two numbers.
    re.compile(rf"(-\s?)?({digits})(?:\s*[×·]\s*10\s*(-?\d{{1,3}}))?")
    for digits in (
        r"\d+(?:\.\d+)?",
        r"\d+(?:[ ,\u2009]\d{3})*(?:\.(?:\d{3}[ ,\u2009](?=\d))*\d+)?",
    )
]


def defines(macro: str, made: str) -> bool:
    """TeX's form of other text than a number is not compared."""
    ours, theirs = (re.findall(_NUMBER, text.replace(",", "")) for text in (made, macro))
    if re.fullmatch("[A-Za-z ]*", made):
        return macro.split() == made.split()
    return ours == theirs or (not made.isascii() and set(ours) <= set(theirs))


def occurs(macro: str, text: str, *, rounded: bool) -> bool:
    """Whether the text has this number as siunitx may set it: grouped, rounded, with a comma."""
    if not (number := re.fullmatch(rf"({_NUMBER})\s*(\\%\s*)?", macro)):
        return all(digits in text for digits in re.findall(r"\d+", re.sub(r"\\\S*", "", macro)))
    value = Decimal(number[1])
    printed = (
        Decimal(re.sub(r"[^\d.]", "", digits)[:100] + f"e{power or 0}")
        for form in (text, text.replace(",", "."))
        for pattern in _PRINTED
        for sign, digits, power in pattern.findall(form)
        if sign or value >= 0
    )
    if rounded:
        return any(_rounds_to(abs(value), item) for item in printed)
    return any(item.as_tuple() == abs(value).as_tuple() for item in printed)


def _rounds_to(value: Decimal, printed: Decimal) -> bool:
    """The zeros that end a whole number may be no figures of it."""
    place = int((printed if "." in str(printed) else printed.normalize()).as_tuple().exponent)
    has_figure = place < 0 or printed == value or value >= Decimal(f"1e{place}")
    return has_figure and abs(printed - value) <= Decimal(f"5e{place - 1}")


def use_of(name: str, papers: Iterable[Path], project: Path) -> Literal["", "printed", "rounded"]:
    """Empty unless the papers that define this macro all use it as text."""
    macro = rf"\\{re.escape(name)}(?![A-Za-z@])"
    sources = (_source(paper, paper.parent, project, set()) for paper in papers)
    own = [text for text in sources if re.search(rf"\\vtset\s*\{{?{macro}", text)]
    if not (own and all(re.search(macro, _UNPRINTED.sub(" ", text)) for text in own)):
        return ""
    others = re.compile(rf"\\(?:num|qty|SI)\[[^\]]*\]\{{(?![^{{}}]*{macro})")
    return "rounded" if any(_ROUNDING.search(others.sub("", text)) for text in own) else "printed"


def _source(path: Path, folder: Path, project: Path, seen: set[Path]) -> str:
    """With the files that it includes, and without comments."""
    if path in seen or not within(os.path.realpath(path), str(project)) or not path.is_file():
        return ""
    seen.add(path)
    text = _COMMENT.sub("", path.read_text(encoding="utf-8", errors="replace"))
    text = text.partition(r"\end{document}")[0]
    names = (name.strip().removesuffix(".tex") for name in _INCLUDED.findall(text))
    return "\n".join([text, *(_source(folder / f"{n}.tex", folder, project, seen) for n in names)])
