"""The routes behind the spreadsheet: what they refuse, and that a saved cell gives its result."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from legacy.building import Flow, Raw
from support import eventually
from vt_publish.sources.files import files_version, source_at
from vt_publish.sources.filling import filled_text

SUM = "a = 1\nb = 2\ntotal = a + b\n"
WORKFLOW = """
import vt_publish as vt

@vt.module
def add(a: int, b: int) -> int:
    return a + b

@vt.workflow
def sums(é: str = "é", *, a: int, b: int = (
    2
)):
    return {"total": add(a, b)}
"""
NOTEBOOK = json.dumps(
    {
        "nbformat": 4,
        "cells": [{"cell_type": "code", "source": line} for line in SUM.splitlines()],
    }
)


def ask(http, *cells):
    reply = http.post("/api/cells", json={"cells": cells})
    assert reply.ok, reply.text
    return reply.json()["cells"]


def vistrail(project):
    flow = Flow()
    a = flow.add("Integer", value=Raw("Integer", "1", "a"))
    b = flow.add("InputPort", name="b", Default=2)
    ins, fed = dict.fromkeys("ab", "Integer"), {"a": a["value"], "b": b["InternalPipe"]}
    total = flow.script("c = a + b", ins, {"c": "Integer"}, **fed)
    flow.add("OutputPort", name="total", InternalPipe=total["c"])
    return flow.save(project).read_bytes()


@pytest.mark.parametrize("name", ["notes.ipynb", "flow.py", "old.xml"])
def test_a_saved_cell_gives_the_same_without_its_parameters(server, project, name):
    content = {"notes.ipynb": NOTEBOOK, "flow.py": WORKFLOW}.get(name) or vistrail(project)
    plain = {"wfid": server.upload(name, content), "options": {"output": "total"}}
    cell = {**plain, "params": {"a": "30", "b": "12"}}
    assert server.http.post("/api/cells/versions", json={"cell": cell, "tag": "kept"}).ok

    [view] = ask(server.http, {**plain, "version": "kept"})

    assert view.get("outputs") == [{"value": "42"}], view


@settings(max_examples=40)
@given(st.text() | st.integers() | st.lists(st.floats(-9, 9)), st.sampled_from(["", "# %%\n"]))
def test_a_value_written_into_a_script_is_what_it_then_has(value, mark):
    text = f"{mark}é, x = 'é', [\n 1,\n]  # Kept.\n\n{mark}y = 1\nz = x, y\n"
    source = source_at(files_version("a.py", {"a.py": text}))
    exec(filled := filled_text(source, None, dict.fromkeys("xy", repr(value))), names := {})
    assert names["z"] == (value, value) and "# Kept." in filled


def test_a_taken_tag_stores_no_version(server):
    wfid = server.upload("tagged.py", SUM)
    replies = [
        server.http.post("/api/cells/versions", json={"cell": cell, "tag": "t"}).status_code
        for cell in ({"wfid": wfid}, {"wfid": wfid, "params": {"a": "5"}})
    ]
    assert replies == [200, 409]
    assert server.http.get(f"/api/workflows/{wfid}").json()["versions"] == 1


def test_a_visitor_gets_no_more_through_cells_than_elsewhere(server, project):
    shown = server.upload("open.py", SUM, public=True, opened={"a": {"max": 9}})
    closed, old = (
        server.upload("closed.py", SUM),
        server.upload("o.xml", vistrail(project), public=True),
    )
    [made] = ask(server.http, {"wfid": closed, "options": {"output": "total"}})

    allowed, *refused, private, missing = ask(
        server.anyone,
        *({"wfid": shown, "params": params} for params in ({"a": "5"}, {"a": "10"}, {"b": "5"})),
        {"wfid": old, "params": {"2.Default": "5"}},
        {"wfid": closed},
        {"wfid": 999},
    )

    assert "error" not in allowed and allowed["link"]
    assert all("error" in view and "outputs" not in view for view in refused)
    assert private == missing
    place = dict.fromkeys(("row", "column", "rows", "columns"), 1)
    printed = {**place, "title": "", "caption": "", "wfid": closed, "result": made["result"]}
    for path, body in {
        "/api/spreadsheet/pdf": {"sheets": [{"name": "", "cells": [printed]}]},
        "/api/cells/offer": {"wfid": closed},
        "/api/cells/versions": {"cell": {"wfid": shown}, "tag": "mine"},
        "/api/sweeps": {"cell": {"wfid": closed}, "dimensions": [["a", "1, 2"]]},
    }.items():
        assert server.anyone.post(path, json=body).status_code == 401
    reader = server.client(server.new_token("reader", "read"))
    assert reader.put("/api/spreadsheet", json={"revision": 0, "book": {"format": 1}}).ok
    assert server.http.get("/api/spreadsheet").json()["book"] is None


def test_four_dimensions_make_a_sheet_for_each_of_the_last_two(server):
    cell = {"wfid": server.upload("four.py", "a = b = 0\nw = 1\nx = 1\ny = 1.0\nz = ''")}
    typed = [["w", "1..2"], ["x", "1..3"], ["y", "0..1:2"], ["z", "7, 'a, b'"]]

    sheets = server.http.post("/api/sweeps", json={"cell": cell, "dimensions": typed}).json()
    bad = server.http.post("/api/sweeps", json={"cell": cell, "dimensions": [["w", "1, two"]]})

    assert [len(sheet["cells"]) for sheet in sheets["sheets"]] == [6] * 4
    last = sheets["sheets"][-1]["cells"][-1]
    assert (last["row"], last["column"], last["point"]) == (2, 3, 23)
    assert last["asked"]["params"] == {"w": "2", "x": "3", "y": "1", "z": "a, b"}
    assert "cannot be 'two'" in bad.json()["error"]["message"]


def test_leaving_the_page_stops_its_runs(server):
    wfid = server.upload("slow.py", "import time\ntime.sleep(600)")
    with server.http.post("/api/cells", json={"cells": [{"wfid": wfid}]}, stream=True) as reply:
        assert reply.ok

    eventually(lambda: server.http.get(f"/api/jobs?wfid={wfid}").json()[0]["state"] == "cancelled")
