"""Finding our commands, comments and file names in LaTeX source, for an export to rewrite.

A build never does this: TeX reports to it. Here TeX's report says what each piece of text meant,
and a trial compilation catches whatever this reading of the source has missed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

CALLS = ("vistrail", "crowdlabs", "vtvalue", "vtset")
ENVIRONMENTS = ("vtcell", "vtfigure")
LOADERS = ("usepackage", "RequirePackage")
FILE_COMMANDS = (
    *("documentclass", "input", "include", "includeonly", "subfile", "includegraphics"),
    *("includepdf", "lstinputlisting", "verbatiminput", "VerbatimInput", "bibliography"),
    *("bibliographystyle", "addbibresource", "graphicspath"),
)
_VERBATIM = r"[BL]?[vV]erbatim|lstlisting|minted|filecontents|alltt|tcblisting|luacode|comment"
_NEW_VERBATIM = re.compile(
    r"\\(?:lstnewenvironment|DefineVerbatimEnvironment|[nN]ew(?:tcblisting|TCBListing))\s*\{(\w+)"
)
_TOKEN = re.compile(
    r"(?P<comment>%.*)"
    r"|\\(?:url|href|path|nolinkurl|lstinline(?:\[[^]\n]*\])?|mintinline\{\w+\})\{[^}\n]*\}"
    r"|\\(?:[vV]erb\*?|lstinline(?:\[[^]\n]*\])?|mintinline\{\w+\})(?P<mark>[^a-zA-Z\s]).*?(?P=mark)"
    r"|\\begin\s*\{(?P<environment>[^{}]*)\}"
    r"|\\(?:renewcommand\*?\s*\{?|def)\\(?P<setting>vistrails(?:path|download|pythonpath|env)"
    r"|urlcrowdlabs|pythonpath)\b\}?"
    r"|\\(?P<command>[a-zA-Z@]+)\*?"
    r"|\\."
)
_GAP = re.compile(r"(?:[ \t]|%.*\n|\n(?![ \t]*\n))*")
_IN_ARGUMENT = re.compile(r"\\.|%.*\n?|[][{}]")


@dataclass(frozen=True, slots=True, kw_only=True)
class Site:
    """A piece of source. `name` is the command's or environment's, "comment" or "setting"."""

    name: str
    start: int
    end: int
    line: int  # Where its arguments end. For a code environment, the line before its code.
    macro: str = ""  # That \vtset defines.
    options: str = ""
    argument: str = ""


class Scanner:
    def __init__(self, sources: Iterable[str]) -> None:
        """`sources` are all the document's files, since any may define a verbatim environment."""
        text = "\n".join(sources)
        self.verbatim = re.compile("|".join([_VERBATIM, *_NEW_VERBATIM.findall(text)]))
        self.has_short_verbatim = bool(re.search(r"ShortVerb|ShortInline", text))

    def sites(self, text: str) -> Iterator[Site]:
        position, line, counted = 0, 1, 0
        while token := _TOKEN.search(text, position):
            position, fields = self._read(text, token)
            if fields is not None:
                at = fields.pop("at", position)
                line, counted = line + text.count("\n", counted, at), at
                yield Site(**{"start": token.start(), "end": position, "line": line, **fields})

    def _read(self, text: str, token: re.Match[str]) -> tuple[int, dict[str, Any] | None]:
        position = token.end()
        if token["comment"]:
            return self._comment(text, token)
        if name := token["environment"]:
            if name in ENVIRONMENTS:
                options, at = _argument(text, position, "[", within_line=True)
                end = re.compile(rf"^[ \t]*\\end\{{{name}\}}", re.MULTILINE).search(text, at)
                if end is not None:
                    return end.end(), {"name": name, "options": options or "", "at": at}
            elif name == "document":
                return position, {"name": name}
            elif self.verbatim.fullmatch(name.rstrip("*")):
                closing = f"\\end{{{name}}}"
                if (at := text.find(closing, position)) >= 0 and name == "comment":
                    return at, {"name": "comment", "start": position, "argument": "\n"}
                return max(at, position), None
            return position, None
        name = "setting" if token["setting"] else token["command"]
        if name not in (*CALLS, *LOADERS, *FILE_COMMANDS, "setting"):
            return position, None
        macro = re.compile(r"\s*(\{[^{}]*\}|\\[a-zA-Z@]+|#+\d)").match(text, position)
        if name == "vtset" and macro:
            position = macro.end()
        options, position = _argument(text, position, "[")
        argument, position = _argument(text, position, "{")
        if argument is None:
            return token.end(), None
        fields = {"name": name, "options": options or "", "argument": argument}
        return position, {
            **fields,
            "macro": macro[1].strip("{ }") if name == "vtset" and macro else "",
        }

    def _comment(self, text: str, token: re.Match[str]) -> tuple[int, dict[str, Any] | None]:
        """A comment on a line of its own goes with its line. Any other leaves its percent sign."""
        start = text.rfind("\n", 0, token.start()) + 1
        if re.match(r"%\s*!\s*tex|%&", token[0], re.IGNORECASE):
            return token.end(), None
        if not text[start : token.start()].strip():
            return min(token.end() + 1, len(text)), {"name": "comment", "start": start}
        return token.end(), None if self.has_short_verbatim else {
            "name": "comment",
            "argument": "%",
        }


def rewrite(text: str, sites: Iterable[Site], replace: Callable[[Site], str | None]) -> str:
    pieces, position = [], 0
    for site in sites:
        if (new := replace(site)) is not None:
            pieces += [text[position : site.start], new]
            position = site.end
    return "".join([*pieces, text[position:]])


def _argument(
    text: str, position: int, opener: str, *, within_line: bool = False
) -> tuple[str | None, int]:
    """The argument that opens here, without its comments, and the position after it."""
    gap = (re.compile(r"[ \t]*") if within_line else _GAP).match(text, position)
    start = gap.end() if gap else position
    if not text.startswith(opener, start):
        return None, position
    braces = brackets = 0
    for found in _IN_ARGUMENT.finditer(text, start):
        braces += {"{": 1, "}": -1}.get(found[0], 0)
        brackets += {"[": 1, "]": -1}.get(found[0], 0) * (braces == 0)
        if braces == brackets == 0:
            inside = text[start + 1 : found.start()]
            return re.sub(r"(\\.)|%.*\n?[ \t]*", lambda piece: piece[1] or "", inside), found.end()
    return None, position
