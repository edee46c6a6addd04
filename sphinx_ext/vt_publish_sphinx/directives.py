"""The `vistrail`, `vt-cell` and `vt-figure` directives and the `vtvalue` role.

They run nothing. Each leaves a placeholder that carries its reference.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst.states import Inliner, RSTState
from docutils.utils import unescape
from sphinx.environment import BuildEnvironment
from sphinx.util.docutils import SphinxDirective

from vt_publish import grammar
from vt_publish.errors import VtError
from vt_publish.project import relative
from vt_publish.references import EVERYTHING, Kind, Reference, make_reference
from vt_publish_sphinx import options as sphinx_options
from vt_publish_sphinx.batch import Entry
from vt_publish_sphinx.listings import listing
from vt_publish_sphinx.nodes import vt_result, vt_value
from vt_publish_sphinx.places import Place, locate


def make_entry(
    env: BuildEnvironment,
    place: Place,
    kind: Kind,
    options: Mapping[str, str],
    code: str = "",
    code_line: int | None = None,
) -> Entry:
    """The reference that a directive or role on the current page makes, or its mistake."""
    folder = Path(env.doc2path(env.docname)).parent
    scope = f"{env.docname}:{place.docstring}" if place.docstring else env.docname

    def from_page(path: str) -> str:
        return relative(Path(env.srcdir, path[1:]), folder) if path.startswith("/") else path

    try:
        named = grammar.split_source(code)[0] if kind == "value" else options
        own_code = not named.keys() & {"filename", "wfid", "vtid"}
        options = {
            **sphinx_options.defaults(env.config.vt_defaults, kind, own_code=own_code),
            **options,
        }
        sphinx_options.layout(options)
        reference = make_reference(
            options,
            origin=place.origin,
            folder=folder,
            kind=kind,
            code=code,
            code_line=code_line,
            scope=scope,
            extra=() if kind == "value" else sphinx_options.EXTRA,
        )
    except VtError as error:
        bare = Reference(kind=kind, origin=place.origin, folder=folder, scope=scope, code=code)
        return Entry(bare, error.at(place.origin))
    filename = reference.filename and from_page(reference.filename)
    return Entry(
        replace(reference, filename=filename, inputs=tuple(map(from_page, reference.inputs)))
    )


def placeholder(entry: Entry) -> vt_result:
    layout = sphinx_options.layout(dict(entry.reference.display.extra))
    node = vt_result(entry=entry, layout=layout)
    node.source, node.line = entry.reference.origin.file, entry.reference.origin.line
    return node


class ResultDirective(SphinxDirective):
    """What the directives share: their place, their code, and the figure around the result."""

    has_content = True
    option_spec: ClassVar[Any] = sphinx_options.AnyOption()

    @property
    def given(self) -> dict[str, str]:
        """The options. Their names ignore letter case."""
        named = ((name.casefold(), text) for name, text in self.options.items())
        return {name: sphinx_options.on_one_line(name, text) for name, text in named}

    @property
    def lines_to_content(self) -> int:
        in_rst = isinstance(self.state, RSTState)  # MyST counts from the directive, not the page.
        return self.content_offset + 1 - (self.lineno if in_rst else 0)

    def place(self) -> Place:
        source, line = self.get_source_info()
        text, below = (self.content[0], self.lines_to_content) if self.content else (self.name, 0)
        return locate(
            source or "", line or 0, str(self.env.doc2path(self.env.docname)), text, below
        )

    def code_entry(self, kind: Kind, options: Mapping[str, str]) -> Entry:
        """The entry for the code that is the directive's content."""
        place, text = self.place(), "\n".join(self.content).rstrip()
        line = place.origin.line and place.origin.line + self.lines_to_content
        entry = make_entry(self.env, place, kind, options, text, line)
        if not text:
            remedy = "Put the code below it, after a blank line."
            return self.mistake(entry, VtError(f"{self.name} holds no code", "syntax", remedy))
        if not _is_doctest(text):
            return entry
        try:
            return replace(entry, reference=replace(entry.reference, code=_examples(text)))
        except ValueError as error:
            return self.mistake(entry, VtError(str(error), "syntax", "Mend the >>> example."))

    def mistake(self, entry: Entry, error: VtError) -> Entry:
        return replace(entry, error=error.at(entry.reference.origin))

    def shown_code(self, entry: Entry) -> list[nodes.Node]:
        """The content as the reader sees it, if `show=` asks for that."""
        if entry.reference.display.show not in ("code", "both"):
            return []
        text = "\n".join(self.content).rstrip()
        if not _is_doctest(text):
            return [listing(text, entry.reference.kernel or "python", "vt-code")]
        if isinstance(self.state, RSTState):  # Prose may stand between the examples.
            return self.parse_content_to_nodes()
        return [listing(text, "pycon", "vt-code")]

    def framed(self, result: vt_result, body: Sequence[nodes.Node] = ()) -> list[nodes.Node]:
        """The labelled result, in a numbered figure if `:caption:` or `body` gives a caption."""
        rest = list(body)
        caption = None
        if text := self.given.get("caption"):
            inline, messages = self.parse_inline(text, lineno=self.lineno)
            caption, rest = nodes.caption(text, "", *inline), [*rest, *messages]
        elif rest and isinstance(first := rest[0], nodes.paragraph):
            caption, rest = nodes.caption(first.rawsource, "", *first.children), rest[1:]
        name = self.given.get("name")
        if caption is None:
            return [*([self._labelled(nodes.target(), name)] if name else []), result, *rest]
        layout = result["layout"]
        figure = nodes.figure("", result, caption, classes=layout.pop("figclass", []))
        if rest:
            figure += nodes.legend("", *rest)
        for option, attribute in (("align", "align"), ("figwidth", "width")):
            if option in layout:
                figure[attribute] = layout.pop(option)
        self.set_source_info(figure)
        self.set_source_info(caption)
        return [self._labelled(figure, name) if name else figure]

    def _labelled(self, node: nodes.Element, name: str) -> nodes.Element:
        node["names"].append(nodes.fully_normalize_name(name))
        self.state.document.note_explicit_target(node, node)
        return node


class VistrailDirective(ResultDirective):
    """A result of a script, notebook or workflow. The content is its caption."""

    optional_arguments = 1
    final_argument_whitespace = True

    def run(self) -> list[nodes.Node]:
        options = self.given
        if self.arguments:
            options["filename"] = self.arguments[0]
        entry = make_entry(self.env, self.place(), "source", options)
        return self.framed(placeholder(entry), self.parse_content_to_nodes())


class CodeDirective(ResultDirective):
    """`vt-cell`, which passes its state on, and `vt-figure`, which leaves no trace."""

    def run(self) -> list[nodes.Node]:
        if self.name.casefold() == "vt-cell":
            entry = self.code_entry("cell", {"output": EVERYTHING, **self.given})
        else:
            entry = self.code_entry("figure", self.given)
        return [*self.shown_code(entry), *self.framed(placeholder(entry))]


def value_role(
    name: str,
    rawtext: str,
    text: str,
    lineno: int,
    inliner: Inliner,
    /,
    options: Mapping[str, Any] | None = None,
    content: Sequence[str] = (),
) -> tuple[list[nodes.Node], list[nodes.system_message]]:
    env = inliner.document.settings.env
    text = unescape(text, restore_backslashes=True)
    source, line = inliner.reporter.get_source_and_line(lineno)
    place = locate(str(source or ""), line or 0, str(env.doc2path(env.docname)), f"`{text}")
    entry = make_entry(env, place, "value", {}, text.replace("\n", " "), place.origin.line)
    node = vt_value(rawtext, entry.reference.code, entry=entry, support_smartquotes=False)
    node["classes"] += (options or {}).get("classes", [])
    node.source, node.line = place.origin.file, place.origin.line
    return [node], []


def _is_doctest(text: str) -> bool:
    """Whether this is `>>>` examples, and not code that has some inside a string."""
    outside = re.sub(r"""('{3}|"{3}).*?\1""", "", text, flags=re.DOTALL)
    return bool(re.search(r"^[ \t]*>>>", outside, re.MULTILINE))


def _examples(text: str) -> str:
    """The code of `>>>` examples, each on its own line, without those to skip or that raise."""
    import doctest

    lines: list[str] = []
    for example in doctest.DocTestParser().get_examples(text, "the examples"):
        if example.exc_msg is None and not example.options.get(doctest.SKIP):
            lines += [""] * (example.lineno - len(lines)) + example.source.splitlines()
    return "\n".join(lines)
