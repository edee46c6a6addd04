"""What the environment remembers of each page: its entries, in the order in which they stand."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, cast

from docutils import nodes
from sphinx import addnodes
from sphinx.domains import Domain
from sphinx.util.nodes import make_refnode

from vt_publish_sphinx.nodes import ancestors, vt_result, vt_value

if TYPE_CHECKING:
    from sphinx.builders import Builder
    from sphinx.environment import BuildEnvironment

    from vt_publish_sphinx.batch import Entry, Key
    from vt_publish_sphinx.site import Site


@dataclass(slots=True)
class Page:
    entries: list[Entry] = field(default_factory=list)
    captioned: list[int] = field(default_factory=list)  # Entries that stand in a numbered figure.
    tables: list[int] = field(default_factory=list)  # Those of them that are numbered as tables.
    headlines: list[int] = field(default_factory=list)  # Values in the titles of sections.
    labels: dict[str, list[str | Key]] = field(default_factory=dict)  # Link texts with values.
    conditions: dict[int, list[str]] = field(default_factory=dict)  # Of entries under `only`.
    quotes: set[str] = field(default_factory=set)  # The labels that this page refers to.
    notebooks: list[str] = field(default_factory=list)  # The paths of those that it shows.


class ResultsDomain(Domain):
    name = "vt"
    label = "vt-publish"
    initial_data: ClassVar[dict[str, Any]] = {"pages": {}}

    site: Site  # The present build's state. It is not pickled.

    @classmethod
    def of(cls, env: BuildEnvironment) -> ResultsDomain:
        return cast(ResultsDomain, env.get_domain(cls.name))

    @property
    def pages(self) -> dict[str, Page]:
        return cast(dict[str, Page], self.data["pages"])

    def clear_doc(self, docname: str) -> None:
        self.pages.pop(docname, None)

    def merge_domaindata(self, docnames: Set[str], otherdata: dict[str, Any]) -> None:
        self.pages.update(item for item in otherdata["pages"].items() if item[0] in docnames)

    def resolve_xref(  # type: ignore[override]
        self,
        env: BuildEnvironment,
        fromdocname: str,
        builder: Builder,
        typ: str,
        target: str,
        node: addnodes.pending_xref,
        contnode: nodes.Element,
    ) -> nodes.Element:
        """A notebook's link to a file leads to the page that shows it, or else is only text."""
        showing = (name for name, page in sorted(self.pages.items()) if target in page.notebooks)
        docname = env.path2doc(target)
        if docname not in env.found_docs and not (docname := next(showing, None)):
            return contnode
        return make_refnode(builder, fromdocname, docname, node["anchor"] or None, contnode)

    def resolve_any_xref(self, *args: Any, **kwargs: Any) -> list[Any]:
        return []

    def process_doc(self, env: BuildEnvironment, docname: str, document: nodes.document) -> None:
        """Number the placeholders. Only now are substitutions and translations in place."""
        page = Page(notebooks=env.temp_data.get("vt_notebooks") or [])
        keys: dict[int, Key] = {}
        copies = []
        for node in document.findall(_is_placeholder):
            assert isinstance(node, nodes.Element)
            entry = node.attributes.pop("entry")
            around = list(ancestors(node))
            if any(map(_repeats_others, around)):
                copies.append((node, entry))
                continue
            number = len(page.entries)
            page.entries.append(entry)
            node["key"] = keys[id(entry)] = (docname, number)
            if isinstance(node.parent, nodes.figure):
                page.captioned.append(number)
            if any(map(_is_headline, around)):
                page.headlines.append(number)
            conditions = [item["expr"] for item in around if isinstance(item, addnodes.only)]
            if conditions and not any(item.tagname == "ifconfig" for item in around):
                page.conditions[number] = conditions
        for node, entry in copies:
            if id(entry) in keys:
                node["key"] = keys[id(entry)]
        if page.entries:
            page.labels = dict(_link_texts(document))
        for link in document.findall(addnodes.pending_xref):
            if link.get("reftype") in ("ref", "numref", "any", "myst"):
                page.quotes.add(link["reftarget"].rpartition("#")[2].lower())
        for anchor in document.findall(nodes.reference):  # MyST has yet to resolve [](#label).
            if anchor.get("id_link") and not anchor.children:
                page.quotes.add(label := anchor["refuri"][1:].lower())
                anchor += [
                    nodes.Text(piece) if isinstance(piece, str) else vt_value(key=piece)
                    for piece in page.labels.get(label, ())
                ]
        if page.entries or page.quotes or page.notebooks:
            self.pages[docname] = page


def _is_placeholder(node: nodes.Node) -> bool:
    return isinstance(node, vt_result | vt_value) and "entry" in node


def _is_headline(node: nodes.Element) -> bool:
    return isinstance(node, nodes.title) and isinstance(node.parent, nodes.section)


def _repeats_others(node: nodes.Element) -> bool:
    """Whether values in here are also used elsewhere on the page, where they belong."""
    is_contents = isinstance(node, nodes.topic) and "contents" in node["classes"]
    return is_contents or isinstance(node, nodes.substitution_definition)


def _link_texts(document: nodes.document) -> Iterator[tuple[str, list[str | Key]]]:
    """For each label, the text that links to it show, if that holds a value."""
    for name, identifier in document.nameids.items():
        target = document.ids.get(identifier)
        if target is not None and (title := _title(target)) and title.next_node(vt_value):
            texts = title.findall(nodes.Text)
            yield name, [text.parent.get("key") or text.astext() for text in texts]


def _title(node: nodes.Element) -> nodes.Node | None:
    """What Sphinx names a labelled node by."""
    if isinstance(node, nodes.definition_list | nodes.field_list):
        return node.next_node(lambda item: isinstance(item, nodes.term | nodes.field_name))
    titles = (item for item in node.children if isinstance(item, nodes.title | nodes.caption))
    return node if isinstance(node, nodes.rubric) else next(titles, None)
