"""Finding `{{vistrail: ...}}` and `{{vtvalue: ...}}` in text, and reading them as references.

Word processors change text while it is typed. The grammar forgives curly quotes; the rest of their
typography is undone here.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path, PureWindowsPath

from vt_publish import grammar
from vt_publish.errors import Location, VtError
from vt_publish.references import Reference, make_reference
from vt_publish_office import sizes
from vt_publish_office.anchors import Anchor

OBJECT = "\ufffc"  # In scanned text: a picture, a note mark, or another result.

_INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"
_GAP = f"[{_INVISIBLE}]*+"
_SPACE = rf"[\s{_INVISIBLE}]*+"
_OPENING = re.compile(
    rf"\{{{_GAP}\{{{_SPACE}({_GAP.join('vistrail')}|{_GAP.join('vtvalue')}){_SPACE}[:\uff1a]"
    # Or a slip, which would otherwise stay in the finished document without a word.
    r"|(?P<slip>[{\uff5b]\s?[{\uff5b]?\s{0,3}(?:vt|vis ?t)[\w -]{1,12}?[\s:;,.\[\uff1a\uff3b]{1,6})"
    r"(?=(?:filename|wfid|vtid)\s*=)",
    re.IGNORECASE,
)
_CLOSING = re.compile(rf"(?=(\}}{_GAP}\}}))")
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-") | {"\u2014": "--"})
_MINUS = re.compile(r"(^|[=,:\[({]|[0-9][eE])(\s*)[\u2010-\u2014\u2212]\s?(?=\.?[0-9])")
_DATE = re.compile(r"\b[0-9]{4}([\u2010-\u2013])[0-9]{2}\1[0-9]{2}\b")
_QUOTED = re.compile("(\"[^\"]*\"|'[^']*')")
_GUILLEMETS = re.compile(r"([=,:\[({] ?«) ([^«»]*) »")
_FRACTION = re.compile(r"[0-9]+ ?([a-z]{2}|%)")
_BARE_FILE = re.compile(r"[^=,]+\.(py|ipynb|vt|vtl|xml)\s*(?=,|$)", re.IGNORECASE)
_EXAMPLES = {
    "vistrail": "Write it like {{vistrail: filename=plots.py}}",
    "vtvalue": "Write it like {{vtvalue: [filename=stats.py] mean:.2f}}",
}
_NAMES = ("wfid", "vtid", "cell", "workflow", "version", "tag", "output", "name", "formats")


@dataclass(frozen=True, slots=True)
class Placeholder:
    start: int
    end: int
    anchor: Anchor
    error: VtError | None = None


def has_brace(text: str | None) -> bool:
    """Whether a placeholder could start in this text."""
    return text is not None and ("{" in text or "\uff5b" in text)


def find_placeholders(text: str) -> Iterator[Placeholder]:
    openings = list(_OPENING.finditer(text))
    for opening, following in zip(openings, [*openings[1:], None], strict=False):
        keyword = "vtvalue" if "val" in tidy(opening[0]).lower() else "vistrail"
        stop = following.start() if following else len(text)
        rest = text[opening.end() : stop].partition(OBJECT)[0]
        if opening["slip"]:
            message = f'"{tidy(opening[0] + rest)[:60]}" does not start as a placeholder must'
            error = VtError(message, "syntax", _EXAMPLES[keyword])
            yield Placeholder(opening.start(), opening.end(), Anchor(keyword=keyword), error)
        elif closing := _closing(rest):
            anchor = Anchor(keyword=keyword, text=tidy(rest[: closing.start()]))
            yield Placeholder(opening.start(), opening.end() + closing.end(1), anchor)
        else:
            error = VtError(
                f'the placeholder "{{{{{keyword}: {tidy(rest)[:60]}" is not closed',
                "syntax",
                "End it with }} in the same paragraph.",
            )
            yield Placeholder(opening.start(), opening.end(), Anchor(keyword=keyword), error)


def _closing(text: str) -> re.Match[str] | None:
    """The first `}}` outside the reference's own braces and quotes, or failing that the first."""
    candidates = list(islice(_CLOSING.finditer(text), grammar.MAX_DEPTH))
    for candidate in candidates:
        try:
            grammar.split_list(text[: candidate.start()])
        except VtError:
            continue
        return candidate
    return candidates[0] if candidates else None


def tidy(text: str) -> str:
    """Text without invisible characters, and with every kind of space as a plain one."""
    text = re.sub(r"\s", " ", text)
    return "".join(char for char in text if char.isprintable()).strip()


def split(anchor: Anchor) -> tuple[dict[str, str], str]:
    """A reference's options and, for a value, its expression with the format."""
    text = _GUILLEMETS.sub(r"\1\2»", anchor.text)  # French puts a space inside these, and before %.
    if anchor.keyword == "vtvalue":
        return grammar.split_source(grammar.straighten(re.sub(r"(?<=[0-9]) %$", "%", text)))
    options = grammar.split_options(text)
    for key, following in pairwise(list(options)):
        if key in ("width", "height") and _FRACTION.fullmatch(following):  # As in 7,5cm.
            options[key] += f".{following}{options.pop(following)}"
    return options, ""


def reworded(anchor: Anchor, options: Mapping[str, str], expression: str) -> Anchor:
    listed = ", ".join(f"{key}={value}" if value else key for key, value in options.items())
    return replace(anchor, text=f"[{listed}] {expression}" if expression else listed)


def to_reference(anchor: Anchor, origin: Location, folder: Path) -> Reference:
    """Check a placeholder's text, whose paths start from `folder`."""
    try:
        options, expression = split(anchor)
        if anchor.keyword == "vtvalue" and not options:
            message = "a value must start with its source, in square brackets"
            raise VtError(message, "no-source", _EXAMPLES["vtvalue"])
        if bare := not expression and _BARE_FILE.match(anchor.text):
            raise VtError("the reference names no source", "no-source", f"Write filename={bare[0]}")
        for key, value in options.items():
            options[key] = _without_long_dashes(key, value, folder)
        if expression:
            expression = _outside_quotes(expression.replace("\u2011", "-"))
        reference = make_reference(
            options,
            origin=origin,
            folder=folder,
            kind="value" if anchor.keyword == "vtvalue" else "source",
            code=expression,
            trusted=False,
        )
        display = reference.display
        sizes.length("width", display.width, 1)
        sizes.length("height", display.height, 1)
        if display.format == "pdf":
            remedy = "Use format=svg for a vector picture, or png or jpg."
            raise VtError("Word and PowerPoint cannot show a PDF picture", "bad-option", remedy)
        if display.show in ("code", "both", "none"):
            remedy = "Remove it: a placeholder shows a result, and never its code."
            raise VtError(f"show={display.show} is not possible here", "bad-option", remedy)
    except VtError as error:
        raise error.at(origin) from None
    return reference


def _without_long_dashes(key: str, value: str, folder: Path) -> str:
    """Long dashes stay in prose, in quotes, and in the name of a file that has them."""
    if value.isascii():
        return value
    if key == "filename":
        name = grammar.unquote(value)  # Anyone may have typed it, so it must not name a host.
        found = not PureWindowsPath(name).anchor and os.path.exists(folder / name)
        return value if found else value.translate(_DASHES)
    if key == "inputs" or (key in _NAMES and grammar.unquote(value) == grammar.unbrace(value)):
        return value.translate(_DASHES)
    if key in ("params", "sweep"):
        value = _DATE.sub(lambda date: date[0].translate(_DASHES), value.replace("\u2011", "-"))
        return _outside_quotes(value)
    if key == "args":  # The core knows that a long dash at the start of a word was "--".
        value = re.sub(r"(^|[\s{])[\u2013\u2014](?=\.?[0-9])", r"\1-", value)
        return re.sub(r"(?<=[\w=])\u2013|\u2011", "-", value)
    return value


def _outside_quotes(text: str) -> str:
    """Restore the minus signs of numbers."""
    straight = grammar.straighten(text)
    kept = [found.span() for found in _QUOTED.finditer(straight)]
    return _MINUS.sub(
        lambda found: (
            found[0]
            if any(start < found.start(2) < end for start, end in kept)
            else f"{found[1]}{found[2]}-"
        ),
        text,
    )
