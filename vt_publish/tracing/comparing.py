"""What a file shows in a result's place, against what the code has just given."""

from __future__ import annotations

import html
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from vt_publish import image_labels
from vt_publish.answers import Grid, Part, Picture
from vt_publish.labels import TYPESET
from vt_publish.outputs import Text
from vt_publish.tracing import macros, pictures
from vt_publish.tracing.found import Figure, Found, Macro

IDENTICAL, EQUAL, DIFFERENT, NOT_REPRODUCIBLE = STATUSES = (
    "identical",
    "equal",
    "different",
    "not reproducible",
)
_WORST_FIRST = (DIFFERENT, NOT_REPRODUCIBLE, EQUAL, IDENTICAL)
_NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
_MARKUP = re.compile(  # Digits that lay text out, and are not shown.
    r"(?s:<(style|script).*?</\1>)|<[^<>]*>|\]\([^()]*\)|(?m:^\s*\d+\.\s)"
    r"|\\(multicolumn|multirow|cline|cmidrule|label|ref|color)(\(\w*\))?\{[^{}]*\}"
    r"|\\(re)?newcommand\S*|#\d|[\d.]+\s*(\\\w+width|(pt|em|ex|cm|mm|in)\b)"
)
_PLAIN_SIGNS = str.maketrans(
    {**dict.fromkeys("\u2212\u2013\u2014\x02\ufffe", "-"), "ı": "i", "\u2217": "*"}
)
_SIGNS = ".,:+-<>%=/*()≤≥±"
_KEPT = ("Ll", "Lu", "Lo", "Nd")  # Unicode's categories for letters and digits.
_SVG_TOLERANCE = 1e-5


@dataclass(slots=True)
class Verdict:
    found: Found
    status: str = IDENTICAL
    reasons: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # How this run's circumstances were other.
    pictures: list[tuple[bytes | None, bytes]] = field(default_factory=list)  # Shown, and made.
    texts: tuple[str, str] = ("", "")

    def add(self, status: str, reason: str) -> Verdict:
        self.status = min(self.status, status, key=_WORST_FIRST.index)
        self.reasons += [reason] * (reason not in self.reasons)
        return self

    @property
    def ok(self) -> bool:
        return self.status in (IDENTICAL, EQUAL)


def compare(verdict: Verdict, parts: Sequence[Part], tolerance: float) -> None:
    """`tolerance` is relative, for numbers in text."""
    found = verdict.found
    own = _own_parts(found, parts)
    for fault in found.faults:
        verdict.add(DIFFERENT, fault)
    for remark in found.remarks:
        verdict.add(EQUAL, remark)
    made = [part for part in own if isinstance(part, Picture) and part.path]
    if len(made) != len(found.pictures):
        counts = f"the file shows {len(found.pictures)}, and the code gives {len(made)}"
        verdict.add(DIFFERENT, f"the number of pictures differs: {counts}")
    for files, picture in zip(found.pictures, made, strict=False):
        for figure in files:
            _compare_picture(verdict, figure, picture)
    if any(isinstance(part, Picture) and part.html for part in own):
        verdict.add(EQUAL, "the interactive form of its chart was not compared")
    typeset = [
        part
        for part in own
        if isinstance(part, Text)
        and (found.raw or (found.around is not None and part.type in TYPESET))
    ]
    is_value = bool(found.label and found.label.shows == "value")
    for part in typeset:
        if found.macro:
            _compare_macro(verdict, found.macro, part.text.strip(), tolerance)
        else:
            _compare_typeset(verdict, part)
    if not (typeset and is_value):
        literal = [part for part in own if not any(part is other for other in typeset)]
        _compare_texts(verdict, list(_texts(literal)), tolerance)


def _own_parts(found: Found, parts: Sequence[Part]) -> list[Part]:
    """Office numbers a table's caption as a part, and Sphinx may give it the author's instead."""
    if found.host == "image":
        number = (found.label and found.label.picture) or 0
        return [part for part in parts if isinstance(part, Picture)][number : number + 1]  # type: ignore[return-value]
    listed: list[Part] = []
    for part in parts:
        if isinstance(part, Grid) and part.caption and found.host != "web":
            listed.append(Text(type="caption", text=part.caption))
        listed.append(part)
    return [part for n, part in enumerate(listed) if found.parts is None or n in found.parts]


def _compare_picture(verdict: Verdict, figure: Figure, picture: Picture) -> None:
    path = picture.others.get(figure.rendition) or picture.path
    assert path is not None
    made = image_labels.take(path.read_bytes())[0]
    shown = figure.content and image_labels.take(figure.content)[0]
    verdict.pictures.append((shown, made))
    if shown is None:
        verdict.add(NOT_REPRODUCIBLE, figure.problem)
    elif shown != made:
        ours, theirs = pictures.pixels(made), pictures.pixels(shown)
        if ours and theirs:
            is_close, words = pictures.difference(
                theirs, ours, rendered=verdict.found.host == "pdf"
            )
        else:
            is_close = _close(_drawing(shown), _drawing(made), _SVG_TOLERANCE)
            same = f"its drawing is the same to {_SVG_TOLERANCE:g}"
            words = same if is_close else "it is another picture"
        if words:
            verdict.add(EQUAL if is_close else DIFFERENT, words)


def _drawing(svg: bytes) -> str:
    """Without the part that names the program which wrote it."""
    start, _, rest = svg.decode(errors="replace").partition("<metadata>")
    return " ".join((start + rest.partition("</metadata>")[2]).split())


def _texts(parts: Sequence[Part]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Grid):
            yield from (heading.text for row in part.header for heading in row)
            yield from (cell for row in part.rows for cell in row)
        elif isinstance(part, Text) and (text := part.plain or part.text).strip():
            yield text


def _compare_texts(verdict: Verdict, made: list[str], tolerance: float) -> None:
    shown = verdict.found.texts
    verdict.texts = (" | ".join(shown).strip(), " | ".join(made).strip())
    if verdict.found.host == "pdf":  # It has neither cells nor, reliably, spaces.
        shown, made = _as_printed(" ".join(shown), " ".join(made))
        if "".join(shown) == "".join(made):
            return
    for theirs, ours in zip_longest(map(_tidy, shown), map(_tidy, made), fillvalue=""):
        if theirs == ours:
            continue
        is_close = _close(theirs, ours, tolerance)
        theirs, ours = _differing(theirs, ours)
        words = f'the file shows "{theirs}", and the code gives "{ours}"'
        if is_close:
            verdict.add(EQUAL, f"numbers agree to a relative tolerance of {tolerance:g}")
        else:
            verdict.add(DIFFERENT, words)
            if len(shown) != len(made) or len(verdict.reasons) > 4:
                return


def _tidy(text: str) -> str:
    return " ".join("".join(filter(str.isprintable, word)) for word in text.split())


def _differing(first: str, second: str) -> tuple[str, str]:
    """A little of each, from just before where they part."""
    same = next((n for n, (a, b) in enumerate(zip_longest(first, second)) if a != b), 0)
    start = max(same - 30, 0)
    return first[start : same + 30], second[start : same + 30]


def _as_printed(shown: str, made: str) -> tuple[list[str], list[str]]:
    """The words of both, in the characters that survive TeX's fonts and a PDF's way back to text.

    Those are letters without accents, digits, and the signs that belong to numbers.
    """
    shown = re.sub(r"\[\s*U\+[0-9A-F]{4,6}\s*\]", "", shown, flags=re.IGNORECASE)
    texts = []
    for text in (shown, made):
        text = unicodedata.normalize("NFKD", text.translate(_PLAIN_SIGNS)).casefold()
        text = "".join(
            char
            for char in text
            if char in _SIGNS or char.isspace() or unicodedata.category(char)[:2] in _KEPT
        )
        text = re.sub("-+", "-", text)  # Some fonts join them into one dash.
        texts.append(re.sub(r"(?<=[^\W\d])-(?=\s*[^\W\d])", "", text))  # It may be hyphenation.
    lost = {char for char in set(texts[1]) - set(texts[0]) if not char.isascii()}
    if set(texts[0]) <= {*texts[1], *" \r\n"}:  # The font lacked them.
        texts[1] = "".join(char for char in texts[1] if char not in lost)
    return texts[0].split(), texts[1].split()


def _close(first: str, second: str, tolerance: float) -> bool:
    """Whether they differ only in numbers with decimals, and in those by little."""
    one, other = _NUMBER.split(first), _NUMBER.split(second)
    return one[::2] == other[::2] and all(
        a == b or (not a.isdigit() and math.isclose(float(a), float(b), rel_tol=tolerance))
        for a, b in zip(one[1::2], other[1::2], strict=True)
    )


def _compare_macro(verdict: Verdict, macro: Macro, made: str, tolerance: float) -> None:
    verdict.texts = (macro.text, made)
    made, around = (text.translate(_PLAIN_SIGNS) for text in (made, verdict.found.around or ""))
    if not (macros.defines(macro.text, made) or _close(macro.text, made, tolerance)):
        words = f'its macro is "{macro.text[:60]}", and the code gives "{made[:60]}"'
        verdict.add(DIFFERENT, words)
    elif not macro.use:
        verdict.add(EQUAL, "its macro has this value, and is not known to be printed")
    elif macros.occurs(macro.text, around, rounded=macro.use == "rounded"):
        verdict.add(EQUAL, f"its macro has this value, which the text has as {macro.use} by TeX")
    else:
        verdict.add(DIFFERENT, f"the code gives {made[:60]}, which is not in the file's text")


def _compare_typeset(verdict: Verdict, part: Text) -> None:
    """All that can be checked is that its numbers are there. siunitx sets thin spaces in them."""
    around = (verdict.found.around or "").translate(_PLAIN_SIGNS).replace(",", "")
    verdict.texts = (around[:2000], part.text)

    def is_shown(sign: str, number: str) -> bool:
        """In a formula, a whole number may touch others: as an exponent, or in a fraction."""
        pattern = r"\s?".join(map(re.escape, number))
        if "." in number:
            pattern = (r"-\s*" if sign else r"(?<!\d)") + rf"{pattern}(?!\d)"
        return bool(re.search(pattern, around))

    lacking = []
    for source in filter(None, (part.text, part.plain)):
        text = html.unescape(_MARKUP.sub(" ", source)).replace(",", "")
        if numbers := re.findall(r"(-?)(\d+(?:\.\d+)?)", text):
            lacking.append(["".join(number) for number in numbers if not is_shown(*number)])
    if lacking and all(lacking):
        verdict.add(DIFFERENT, f"the code gives {lacking[0][0]}, which is not in the file's text")
    else:
        verdict.add(EQUAL, "its text is set by the host, so only its numbers were looked for")
