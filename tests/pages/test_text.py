"""What the pages compute without a browser: snippets for documents, and the version tree's rows."""

import ast
import math
from dataclasses import replace

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import need
from vt_publish.literals import literal
from vt_publish.outputs import Value
from vt_publish.results import Result
from vt_publish.workflows.versions import Change, History, Tag
from vt_publish_server.pages.snippets import portable, snippets
from vt_publish_server.pages.trees import tree_rows

PARAMS = {
    "limits": repr({"a": [1, -2.5], "b": None}),
    "title": repr('50% of #1 {a  b}}, it\'s "so" \\input{x} ~^^M `é` it’s <b>&amp; $_$\nend'),
}


@given(st.recursive(st.text() | st.integers(), lambda inner: st.lists(inner) | st.tuples(inner)))
def test_a_portable_literal_keeps_its_value_and_has_no_markup(value):
    text = portable(repr(value))
    assert ast.literal_eval(literal(text)) == value
    assert text.isprintable() and not set(text) & set("{}%#`<>’")


@pytest.mark.parametrize("host", range(4), ids=["latex", "sphinx", "word", "html"])
def test_a_pasted_snippet_asks_for_the_same_version_and_parameters(project, host):
    result = Result(
        id="1", workflow="my plots.py", version="", records=(), outputs=(), params=PARAMS
    )
    value = replace(result, outputs=(Value(scalar=1, text="1"),), selection="fit['a']")
    texts = [
        snippets(item, {"filename": "my plots.py"}, "0123abcd")[host].text
        for item in (result, value)
    ]
    body = "\n\n".join(texts)
    name = ["paper.tex", "site", "report.docx", "page.html"][host]
    if name == "paper.tex":
        need("pdflatex")
        start = r"\documentclass{article}\usepackage{vistrails}\begin{document}"
        project.write(name, f"{start}\n{body}\n\\end{{document}}")
    elif name == "site":
        project.write("site/conf.py", 'extensions = ["vt_publish_sphinx"]')
        project.write("site/index.rst", body)
    elif name == "report.docx":
        report = docx.Document()
        report.add_paragraph(" ".join(texts))
        report.save(project / name)
    else:
        project.write(name, body)

    found = project.json("list", name)
    asked = [(item["filename"], item["version"], item["params"], item["code"]) for item in found]
    assert asked == [("my plots.py", "0123abcd", PARAMS, code) for code in ("", "fit['a']")]


@given(st.lists(st.integers(0, 6), min_size=1, max_size=150), st.data())
def test_the_tree_accounts_for_every_version_in_few_lanes_that_lead_to_the_parent(steps, data):
    history = History(workflow="w", nodes={"0": Change(id="0", parent=None, actions=[])})
    for number, back in enumerate(steps, 1):
        parent = str(max(number - max(back - 3, 1) ** 2, 0))
        history.nodes[str(number)] = Change(id=str(number), parent=parent, actions=[])
    history.head, tagged, kept = (data.draw(st.sampled_from(list(history.nodes))) for _ in "abc")
    history.tags["tag"] = Tag(tagged)

    rows = tree_rows(history, {kept})

    assert {history.head, tagged, kept} <= {row.node.id for row in rows}
    assert sum(row.folded + 1 for row in rows) == len(history.nodes)
    assert max(row.lane for row in rows) <= 1 + math.log2(len(history.nodes))
    for place, row in enumerate(rows[:-1]):
        reached = next(
            below for below in rows[place + 1 :] if below.lane == row.lane - row.branches
        )
        assert reached.node is list(history.ancestry(row.node.id))[row.folded + 1]
