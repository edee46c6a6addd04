"""Results that Sphinx needs before it writes: what is numbered as a table, and values in titles.

Sphinx takes these from the pages as it read them, when there were no results yet.
"""

from __future__ import annotations

from collections.abc import Mapping

from docutils import nodes
from sphinx.builders import Builder
from sphinx.environment import BuildEnvironment

from vt_publish.answers import Answer, Grid, Picture
from vt_publish.results import digest
from vt_publish_sphinx.batch import Resolved
from vt_publish_sphinx.domain import Page
from vt_publish_sphinx.nodes import vt_result, vt_value
from vt_publish_sphinx.parts import value_text


def is_table(answer: Answer) -> bool:
    kinds = set(map(type, answer.parts))
    return Grid in kinds and Picture not in kinds


def number_tables(builder: Builder, docname: str, page: Page, resolved: Resolved) -> bool:
    """Make each captioned result a figure or a table in the stored doctree. True if it changed.

    Numbering and `numref` go by the class of the stored node, and by nothing else.
    """
    tables = [number for number in page.captioned if is_table(resolved[docname, number])]
    if tables == page.tables:
        return False
    page.tables = tables
    doctree = builder.env.get_doctree(docname)
    for result in list(doctree.findall(vt_result)):
        if "key" in result and (number := result["key"][1]) in page.captioned:
            old = result.parent
            new = (nodes.table if number in tables else nodes.figure)("", *old, **old.attributes)
            new.source, new.line = old.source, old.line
            old.parent.replace(old, new)
            doctree.ids.update(dict.fromkeys(new["ids"], new))
    builder.write_doctree(docname, doctree)
    builder.env._pickled_doctree_cache.pop(docname, None)
    return True


def fill_quotes(
    env: BuildEnvironment, pages: Mapping[str, Page], resolved: Resolved
) -> dict[str, object]:
    """Put values into tables of contents and link texts.

    Returns, for every page, what it may show of the results on other pages.
    """
    titles: list[str] = []
    texts: dict[str, str] = {}
    labels = env.domaindata["std"]["labels"]
    for docname, page in sorted(pages.items()):
        if page.headlines:
            titles += [value_text(resolved[docname, number]) for number in page.headlines]
            for copy in (env.titles[docname], env.longtitles[docname], env.tocs[docname]):
                for node in copy.findall(vt_value):
                    node[:] = [nodes.Text(value_text(resolved[node["key"]]))]
        for name, pieces in page.labels.items():
            if name in labels and labels[name][0] == docname:
                texts[name] = "".join(
                    p if isinstance(p, str) else value_text(resolved[p]) for p in pieces
                )
                labels[name] = (*labels[name][:2], texts[name])
    kinds = [
        (docname, [number in page.tables for number in page.captioned])
        for docname, page in sorted(pages.items())
        if page.tables and env.config.numfig
    ]
    numbering, sidebar = digest(kinds), digest(titles)
    quoted: dict[str, object] = dict.fromkeys(env.found_docs, sidebar)
    for docname, page in pages.items():
        if page.quotes:
            quoted[docname] = (
                sidebar,
                numbering,
                sorted(map(texts.__getitem__, page.quotes & texts.keys())),
            )
    return quoted
