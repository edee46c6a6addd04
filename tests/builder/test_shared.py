"""The builder, diff, analogy and query on a shared server."""

import io
import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from browser import PHONE, overflows, tab
from builder.helpers import BASIC, Bench, Editor, sample
from pages.helpers import BLUE, FLAG, RED, colour_of, figure_colour, press

CALCULATOR, VTK = (BASIC.replace("basic", name) for name in ("pythoncalc", "vtk"))


def test_a_workflow_is_built_from_nothing_run_and_tagged(member, server):
    member.goto("/")
    member.get_by_role("link", name="New pipeline").click()
    member.get_by_label("Name").fill("squares")
    press(member, "Start building")
    bench = Bench(member)
    bench.add("Integer")
    bench.set("value", "7")
    bench.add("PythonSource")
    for side, name in (("input", "n"), ("output", "square")):
        bench.field("Side of the new port").select_option(side)
        bench.field("Name of the new port").fill(name)
        bench.field("Type of the new port").fill("Integer")
        bench.press("Add the port")
    bench.set("Code of PythonSource (1)", "square = n * m")
    bench.add("StandardOutput")
    bench.drag("Integer (0)", "PythonSource (1)")
    bench.drag("PythonSource (1)", "StandardOutput (2)")

    bench.press("Run")
    assert list(bench.states().values()) == ["done", "failed", "skipped"]
    expect(member.locator("#result .problem")).to_contain_text("name 'm' is not defined")

    bench.select("PythonSource (1)")
    bench.field("Code of PythonSource (1)").fill("import time\ntime.sleep(1)\nsquare = n * n")
    bench.press("Run")
    expect(bench.module("PythonSource (1)")).to_have_attribute("data-state", "running")
    expect(bench.module("StandardOutput (2)")).to_have_attribute("data-state", "waiting")
    assert list(bench.states().values()) == ["cached", "done", "done"]
    expect(member.locator("#outputs pre")).to_have_text("49")
    bench.tag("first")

    made = server.http.run("squares", tag="first", output="1.square")
    assert made["outputs"][0]["text"] == "49"
    assert server.http.get("/api/workflows/squares").json()["versions"] == 11


def test_undo_and_redo_take_the_latest_version_along_and_lose_none(member, server):
    edit = Editor.start(server.http, "undoing")
    edit.add("String")
    member.goto(f"/workflows/{edit.wfid}/builder")
    bench = Bench(member)
    bench.module("String (0)").focus()
    for key in ("Enter", "Delete"):
        member.keyboard.press(key)
    expect(bench.module("String (0)")).to_have_count(0)

    member.keyboard.press("Control+z")
    expect(bench.module("String (0)")).to_be_visible()
    assert server.http.get(edit.home).json()["latest"] == edit.version
    bench.press("Redo")
    expect(bench.module("String (0)")).to_have_count(0)
    member.locator("#tree").get_by_role("link", name="Version 2").click()
    bench.add("Float")
    expect(member.locator("#tree li")).to_have_count(3)
    expect(member.locator("#badges")).to_have_text("")
    bench.press("Make it the latest")
    assert len(server.http.get(f"{edit.home}/versions/3").json()["pipeline"]["modules"]) == 2
    expect(member.locator("#badges")).to_have_text("latest")


def test_a_real_vistrail_gets_a_vtk_module_and_a_colour(member, server):
    pytest.importorskip("vtkmodules")
    member.goto(f"/workflows/{sample(server, 'vtk_Cone.vt')}")
    member.get_by_role("link", name="Edit", exact=True).click()
    bench = Bench(member)
    bench.add("vtkProperty")
    member.get_by_text("more inputs").click()
    bench.field("Find a port").fill("setcolor")
    for part, text in enumerate("100", 1):
        bench.field(f"SetColor, part {part}").fill(text)
    member.keyboard.press("Enter")
    bench.settle()
    bench.drag("vtkProperty (5)", "vtkConeSource (0)")
    assert not any("InputConnection" in t for t in member.locator("option").all_inner_texts())
    member.keyboard.press("Escape")
    bench.drag("vtkProperty (5)", "vtkActor (2)", "vtkProperty (5) Instance → SetProperty")
    bench.select("vtkConeSource (0)")
    bench.set("SetRadius", "9")
    bench.press("Run")

    content = member.request.get(member.locator("#outputs img").get_attribute("src")).body()
    picture = Image.open(io.BytesIO(content)).convert("RGB")
    red, green, blue = picture.getpixel((picture.width // 2, picture.height // 2))
    assert set(bench.states().values()) == {"done"}
    assert green == blue == 0 < red


def test_bad_edits_are_refused_and_make_no_version(server):
    edit = Editor.start(server.http, "refusals")
    text, first, second = edit.add("String"), *(edit.add("PythonCalc", CALCULATOR) for _ in "12")
    wire = {"output": "value", "port": "value1"}
    edit.do("connect", source=first, module=second, **wire)
    count = server.http.get(edit.home).json()["versions"]

    assert "wants Float" in edit.refusal("connect", source=text, module=first, **wire)
    assert "cycle" in edit.refusal("connect", source=second, module=first, **wire)
    assert "cannot be 'x'" in edit.refusal("set", module=first, port="value1", texts=["x"])
    assert "1 parts, not 2" in edit.refusal("set", module=first, port="op", texts=["+", "-"])
    assert 'no input "nope"' in edit.refusal("set", module=first, port="nope", texts=["1"])
    assert "no module 9" in edit.refusal("delete", modules=[text, 9])
    assert "no module" in edit.refusal("add", package=BASIC, name="Integre")
    assert "fixed" in edit.refusal("add_port", module=text, port="x")
    assert "does not apply" in edit.refusal("write")
    assert "explode" in edit.refusal("explode")
    assert server.http.get(edit.home).json()["versions"] == count
    again = server.http.post("/api/pipelines", json={"name": "Refusals"})
    assert again.json()["error"]["code"] == "name-taken"


def test_one_of_several_values_on_a_port_changes_alone(server):
    pytest.importorskip("vtkmodules")
    edit = Editor.start(server.http, "contours")
    module = edit.add("vtkContourFilter", VTK)
    for place, texts in ((0, ["0", "10"]), (1, ["1", "20"]), (2, ["2", "30"]), (1, ["1", "2.5"])):
        edit.do("set", module=module, port="SetValue", place=place, texts=texts)
    edit.do("unset", module=module, port="SetValue", place=0)

    functions = edit.get("")["pipeline"]["modules"][0]["functions"]
    assert [item["params"] for item in functions] == [["1", "2.5"], ["2", "30"]]


def test_a_script_and_a_notebook_are_edited_as_code(member, server):
    member.goto(f"/workflows/{server.upload('banner.py', FLAG)}/builder")
    bench = Bench(member)
    bench.field("banner.py").fill(FLAG.replace("red", "blue"))
    bench.press("Run")
    assert figure_colour(member) == BLUE
    bench.press("Undo")
    expect(bench.field("banner.py")).to_have_value(FLAG)

    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [{**cell, "id": name, "source": code} for name, code in (("a", "x = 2"), ("b", "x"))]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    member.goto(f"/workflows/{server.upload('sums.ipynb', json.dumps(notebook))}/builder")
    bench = Bench(member)
    bench.press("Add a cell below cell 0")
    member.keyboard.type("if x:\nx *= 21")
    bench.press("Save as a version")
    bench.field("Cell 2").fill("x + 1")
    bench.press("Run")
    expect(member.locator("#outputs")).to_contain_text("43")
    assert server.http.run("sums", cell="b", output="x")["outputs"][0]["text"] == "42"


@pytest.fixture(scope="module")
def flags(server):
    """Public. "blue" follows "red", and "wide" is red on another branch."""
    wfid = server.upload("flags.py", FLAG, public=True)
    Editor(server.http, wfid, "1").tag("red")
    for tag, old, new in (("blue", "red", "blue"), ("wide", "size = 2", "size = 3")):
        edit = Editor(server.http, wfid, "red")
        edit.do("write", files={"flags.py": FLAG.replace(old, new)})
        edit.tag(tag)
    return wfid


def test_the_diff_shows_code_parameters_and_both_results(visitor, flags):
    visitor.goto(f"/workflows/{flags}?version=wide")
    visitor.get_by_role("link", name="Compare").click()
    expect(visitor.locator("#change h2")).to_have_text("From red to wide")
    visitor.get_by_role("link", name="Version 2 as B").click()
    expect(visitor.locator(".settings")).to_contain_text("colour")
    expect(visitor.locator(".patch ins")).to_have_text('+colour = "blue"')
    press(visitor, "Run A")
    press(visitor, "Run B")

    assert [colour_of(visitor.locator(f"#result-{slot} img")) for slot in "ab"] == [RED, BLUE]
    expect(visitor.locator("#making")).to_contain_text("the code of flags.py changed")
    assert visitor.goto(f"/workflows/{flags}/diff?a=rde").status == 404
    expect(visitor.get_by_role("alert")).to_contain_text('no version "rde"')


def test_an_analogy_makes_a_version_and_leaves_the_latest(member, server, flags):
    latest = server.http.get(f"/api/workflows/{flags}").json()["latest"]
    member.goto(f"/workflows/{flags}/analogy")
    for label, tag in (("A: before", "red"), ("B: after", "blue"), ("C: apply", "wide")):
        member.get_by_label(label).fill(tag)
    press(member, "Make the version")
    expect(member.locator("#made")).to_contain_text("change flags.py")
    member.get_by_role("link", name="Open in the builder").click()

    both = FLAG.replace("red", "blue").replace("size = 2", "size = 3")
    expect(Bench(member).field("flags.py")).to_have_value(both)
    assert server.http.get(f"/api/workflows/{flags}").json()["latest"] == latest


def test_an_analogy_on_a_pipeline_says_what_it_left_out(member, server):
    edit = Editor.start(server.http, "partly")
    number, text = edit.add("Integer"), edit.add("String")
    edit.tag("a")
    edit.do("set", module=number, port="value", texts=["3"])
    edit.do("set", module=text, port="value", texts=["<b>three</b>"])
    edit.tag("b")
    edit.version = "a"
    edit.do("delete", modules=[text])
    member.goto(f"/workflows/{edit.wfid}/analogy?a=a&b=b&c={edit.version}")
    expect(member.locator("#change svg")).to_contain_text("<b>three</b>")
    press(member, "Make the version")

    carried, skipped = member.locator("#made .notice").all_inner_texts()
    assert "value of Integer" in carried and "nothing matches String" in skipped


@pytest.fixture(scope="module")
def math(server):
    return sample(server, "api_simplemath.vt", public=True)


def test_modules_selected_in_the_builder_find_the_versions_that_have_them(visitor, server, math):
    visitor.goto(f"/workflows/{math}/builder")
    bench = Bench(visitor)
    bench.select("* (3)")
    bench.module("out_times (5)").click(modifiers=["Shift"])
    visitor.get_by_role("link", name="Find versions with these").click()

    query = {"wfid": math, "example": "OutputPort(PythonCalc())"}
    count = len(server.anyone.get("/api/query", params=query).json()["items"])
    assert 1 < count < 37
    expect(visitor.locator("#matches h2")).to_have_text(f"{count} versions match")
    expect(visitor.locator(".tree .match")).to_have_count(count)
    expect(visitor.locator('#graph .node [fill="#c9ecd0"]')).to_have_count(2)


def test_a_query_of_all_workflows_finds_only_what_the_visitor_may_read(visitor, server, flags):
    secret = server.upload("secret.py", 'colour = "blue"\nraise ValueError("plankton")')
    server.http.wait(server.http.start(secret).json())
    visitor.goto("/")
    visitor.get_by_role("link", name="Query versions").click()
    visitor.get_by_label("Query", exact=True).fill("colour=blue")
    press(visitor, "Search")
    assert visitor.locator(".found h2").all_inner_texts() == ["flags"]

    def found(client):
        return [i["wfid"] for i in client.get("/api/query?q=log:plankton").json()["items"]]

    server.http.patch(f"/api/workflows/{secret}", json={"public": True})
    assert (found(server.http), found(server.anyone)) == ([secret], [])
    server.http.delete(f"/api/workflows/{secret}")


def test_a_malformed_query_says_where(visitor, flags):
    assert visitor.goto(f"/workflows/{flags}/query?q=red usr:ann").status == 400
    expect(visitor.get_by_role("alert")).to_contain_text("At column 5 of the query")
    visitor.goto("/query?example=a()%0Aplot(1 2)")
    expect(visitor.get_by_role("alert")).to_contain_text("at column 6 of line 2")


def test_without_the_right_to_publish_one_can_look_but_not_edit(browser, server, math):
    token = server.new_token("runner", "run")
    with tab(browser, base_url=server.url, viewport=PHONE) as page:
        page.request.post("/signin", form={"token": token})
        page.goto(f"/workflows/{math}/builder")
        bench = Bench(page)
        bench.select("* (3)")
        expect(bench.field("op")).to_be_disabled()
        expect(page.locator("#palette, #undo, #tagging")).to_have_count(0)
        for name in ("builder", "diff", "analogy", "query?q=PythonCalc"):
            page.goto(f"/workflows/{math}/{name}")
            assert not overflows(page), name

    home = f"/api/workflows/{math}"
    for client, status in ((server.client(token), 403), (server.anyone, 401)):
        replies = [
            Editor(client, math, "37").send("delete", modules=[3]),
            client.get(f"{home}/versions/37/palette"),
            client.post(f"{home}/versions/5/latest"),
            client.post(f"{home}/analogies", json={"a": 35, "b": 36, "c": 37}),
            client.post(f"/workflows/{math}/analogy"),
            client.post("/api/pipelines", json={"name": "mine"}),
        ]
        assert {reply.status_code for reply in replies} == {status}
    assert server.http.get(home).json()["versions"] == 38
    described = server.http.get("/api/openapi.json").json()["paths"]
    assert "/api/workflows/{wfid}/versions/{version}/edits" in described
