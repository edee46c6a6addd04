"""The text that an author copies to put a result, pinned to its version, into a document.

Parameters are users' text, so every character that a host would read as markup is escaped.
"""

from __future__ import annotations

import ast
import html
import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from vt_publish.outputs import Value
from vt_publish.results import Result

_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
# Octal, because TeX puts a space after a backslash with letters, as in \n or \x25.
_UNSAFE = re.compile(r"""[\x00-\x1f\x7f-\xa0\\'"`{}%#~^<>]|(?<= ) """)
_TYPOGRAPHY = "“”„«»‘’‚\u2212"  # The grammar straightens these.
_PLAIN = re.compile(r"[\w./-]+( [\w./-]+)*")


class Snippet(NamedTuple):
    host: str
    text: str


def snippets(result: Result, source: dict[str, str], version: int | str) -> list[Snippet]:
    """`source` is the option that names the workflow: {"wfid": "119"} or {"filename": "a.py"}."""
    is_value = len(result.outputs) == 1 and isinstance(result.outputs[0], Value)
    value = result.selection if is_value else ""
    names = {
        **source,
        "version": str(version),
        "workflow": result.flow,
        "cell": result.cell,
        "output": None if value else result.selection,
    }
    given = {key: _quoted(name) for key, name in names.items() if name}
    options = given | _arguments(result, portable)
    listed, for_tex = _listed(options), _tex(_listed(given | _arguments(result, _without_markup)))
    attributes = {**options, **({"value": value} if value else {})}
    tag = " ".join(f'{key}="{_attribute(text)}"' for key, text in attributes.items())
    if value:
        texts = [
            f"\\vtvalue[{for_tex}]{{{_tex(value)}}}",
            f":vtvalue:`[{listed}] {value}`",
            f"{{{{vtvalue: [{listed}] {value}}}}}",
        ]
    else:
        texts = [
            f"\\vistrail[{for_tex}]{{}}",
            "\n   ".join([".. vistrail::", *(f":{key}: {text}" for key, text in options.items())]),
            f"{{{{vistrail: {listed}}}}}",
        ]
    hosts = ("LaTeX", "Sphinx", "Word and PowerPoint", "Markdown, HTML and wikis")
    return [Snippet(*pair) for pair in zip(hosts, [*texts, f"<vistrail {tag}/>"], strict=True)]


def web_snippets(page: str, title: str, image: str | None, latest: str) -> list[Snippet]:
    """For pages that are never built. `latest` is the image's address that follows new versions."""
    page, title = html.escape(page), html.escape(title)
    frame = f'<iframe src="{page}/embed" title="{title}" width="640" height="520"></iframe>'
    if not image:
        return [Snippet("Frame", frame)]
    return [
        Snippet("Image", f'<a href="{page}"><img src="{html.escape(image)}" alt="{title}"></a>'),
        Snippet("Frame", frame),
        Snippet("Address of the latest image", latest),
    ]


def portable(literal: str) -> str:
    """The same Python literal, written so that no editor or markup changes it."""
    return "".join(
        char if char.isprintable() and char not in _TYPOGRAPHY else ascii(char)[1:-1]
        for char in _without_markup(literal)
    )


def _without_markup(literal: str) -> str:
    def rewrite(found: re.Match[str]) -> str:
        text = ast.literal_eval(found[0])
        return "'" + _UNSAFE.sub(lambda char: f"\\{ord(char[0]):03o}", text) + "'"

    return _STRING.sub(rewrite, literal)


def _arguments(result: Result, write: Callable[[str], str]) -> dict[str, str]:
    params = _listed({name: write(text) for name, text in result.params.items()})
    lists = {"params": params, "args": shlex.join(result.args)}
    return {key: f"{{{text}}}" for key, text in lists.items() if text}


def _listed(options: dict[str, str]) -> str:
    return ", ".join(f"{key}={text}" for key, text in options.items())


def _quoted(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else f"{{{name}}}"


def _tex(text: str) -> str:
    return re.sub(r"[%#]", r"\\\g<0>", text)


def _attribute(text: str) -> str:
    return html.escape(text, quote=False).replace('"', "&quot;")
