"""What a visitor gets of a public workflow, and what stays with the lab."""

import json

import pytest

from server.helpers import query, refusal, replies, value

STUDY = """
import pandas as pd
from IPython.display import display
from PIL import Image

size = 4
ward = "A"
patients = pd.DataFrame({"age": [size * 10 + 1], "name": ["Mr " + "Grey"[::-1]]})
ages = dict(zip(patients.name, patients.age))
oldest = int(patients.age.max())
scan = Image.new("RGB", (3, 3), "grey")
print(patients)
display(Image.new("RGB", (size, size), "red" if ward == "A" else "blue"))
"""
NAME = "yerG"  # It is in the data, and not in the code.


@pytest.fixture(scope="module")
def study(server):
    return server.upload("study.py", STUDY, public=True, opened={"size": {}})


def everything_listed(server, wfid):
    paths = (f"/workflows/{wfid}", f"/api/workflows/{wfid}/results", f"/api/jobs?wfid={wfid}")
    return "".join(server.anyone.get(path).text for path in paths)


def test_a_link_shows_a_visitor_only_the_columns_that_its_document_shows(server, study):
    (cited,) = replies(server.http, f"wfid={study}, output=patients, columns={{age}}")
    link, whole = cited["page"], server.http.run(study, output="patients")

    for path in (link, f"/api{link}", f"{link}/embed", f"{link}/tables/0.csv"):
        shown = server.anyone.get(path)
        assert shown.ok and "41" in shown.text and NAME not in shown.text, path
    assert NAME in server.reader.get(link).text
    bare = link.partition("-")[0]
    for path in (bare, f"{bare}-{'0' * 16}", f"/api{bare}", f"/results/{whole['result']}"):
        assert server.anyone.get(path).status_code == 401
    assert whole["result"] not in everything_listed(server, study)

    form = {"output": "patients", "p.size": "5", "link": link.rpartition("/")[2]}
    for changes, is_shown in ({}, True), ({"output": "ages"}, False), ({"link": ""}, False):
        page = server.anyone.post(f"/workflows/{study}/runs", data=form | changes)
        if page.ok and "/jobs/" in page.url:
            server.anyone.wait({"id": page.url.rpartition("/")[2]})
            page = server.anyone.get(page.url.removeprefix(server.url))
        assert (">51<" in page.text) == is_shown and NAME not in page.text


def test_a_visitor_names_only_figures_and_what_the_owner_opened(server, study):
    asked = ["patients", "oldest", "scan", "stdout", "*", "nothing"]
    references = [f"wfid={study}, output={{{name}}}" for name in asked]
    references += [(f"wfid={study}", f"ages['Mr {name}']") for name in (NAME, "Nobody")]
    replies(server.http, *references)

    figure, *others = replies(server.anyone, f"wfid={study}", *references)

    assert figure["entry"] and server.anyone.get(figure["page"]).ok
    assert {(item["entry"], item["error"]["code"]) for item in others} == {(None, "unauthorised")}
    assert NAME not in json.dumps(server.anyone.run(study, cell=0))

    server.http.patch(f"/api/workflows/{study}", json={"outputs": ["oldest"]})
    opened = server.anyone.run(study, output="oldest")
    assert value(opened) == 41 and opened["result"] in everything_listed(server, study)
    server.http.patch(f"/api/workflows/{study}", json={"outputs": []})
    assert opened["result"] not in everything_listed(server, study)


def test_a_figure_with_a_closed_parameter_is_only_for_those_who_have_its_link(server, study):
    closed = server.http.run(study, params={"ward": "Ward 9"})

    assert server.anyone.get(closed["link"]).ok
    listed = everything_listed(server, study) + server.anyone.get("/").text
    for secret in ("Ward 9", closed["result"], closed["images"][0]["png"].rpartition("/")[2]):
        assert secret not in listed


def test_a_results_page_says_what_data_has_changed_and_draws_what_is_only_a_pdf(server, tmp_path):
    (tmp_path / "levels.txt").write_text("1")
    code = f"level = open({str(tmp_path / 'levels.txt')!r}).read()"
    wfid = server.upload("levels.py", code, public=True)
    references = (f"wfid={wfid}, output=level", f"wfid={wfid}, showworkflow, format=pdf")
    body = query(*references)
    body["target"]["formats"] = ["pdf"]
    events = server.http.post("/api/results", json=body).text.strip().splitlines()
    level, drawing = (item["page"] for item in json.loads(events[-1])["result"]["replies"])
    assert "Since this run" not in server.anyone.get(level).text

    (tmp_path / "levels.txt").write_text("2")

    page = server.anyone.get(level).text
    assert (
        "Since this run, levels.txt changed" in page
        and str(tmp_path / "levels") not in page.partition("<pre")[0]
    )
    picture = server.anyone.get(f"/api{drawing}").json()["images"][0]["png"]
    assert server.anyone.get(picture).content.startswith(b"\x89PNG")


def test_a_python_workflow_shows_visitors_its_declared_outputs_and_nothing_else(server):
    code = """
        import vt_publish as vt

        rows = [3, 4]

        @vt.module
        def total() -> int:
            return sum(rows)

        @vt.workflow
        def sums():
            return {"sum": total()}
    """
    wfid = server.upload("declared.py", code, public=True)

    named = replies(server.anyone, *(f"wfid={wfid}, output={n}" for n in ("sum", "rows", "total")))

    assert [bool(reply["entry"]) for reply in named] == [True, False, False]


def test_a_visitor_gets_no_helper_module_note_or_name(server):
    wfid = server.upload("people.py", "n = 1")
    one = f"/api/workflows/{wfid}"
    files = {"people.py": "import keys\nint(keys.WORD)", "keys.py": "WORD = 'swordfish'"}
    server.http.post(f"{one}/versions", json={"files": files, "note": "swordfish again"})
    server.http.post(f"{one}/comments", json={"text": "swordfish, I said"})
    server.http.patch(one, json={"public": True})
    server.http.post(f"{one}/comments", json={"text": "Welcome"})
    link = server.http.run(wfid, version=1, output="n")["link"]
    assert "swordfish" in server.reader.get(f"/workflows/{wfid}").text

    paths = ["", "/history", "/versions/2", "/comments", "/results", "/tree.svg", "/graph.svg"]
    pages = ["/", link, f"/api{link}", f"/workflows/{wfid}", f"/workflows/{wfid}/download"]
    seen = [server.anyone.get(path) for path in (*(one + path for path in paths), *pages)]
    failed = replies(server.anyone, f"wfid={wfid}")

    for reply in seen:
        assert reply.ok and "swordfish" not in reply.text and "admin" not in reply.text, reply.url
    assert "Welcome" in seen[3].text and "ValueError" in str(failed)
    assert "swordfish" not in str(failed) + everything_listed(server, wfid)
    for flag in ("showtree", "embedworkflow"):
        refusal(server.anyone.post("/api/results", json=query(f"wfid={wfid}, {flag}")))
    found = [who.get("/api/workflows?q=swordfish").json() for who in (server.anyone, server.reader)]
    assert [len(page["items"]) for page in found] == [0, 1]


def test_a_run_that_withholds_what_was_printed_has_not_failed(server, project):
    wfid = server.upload("printing.py", STUDY, public=True)
    project.env["VT_PUBLISH_SERVER"] = server.url

    assert project.vt("run", str(wfid)).stdout.strip().endswith(".png")

    assert [job["state"] for job in server.http.get(f"/api/jobs?wfid={wfid}").json()] == ["done"]


def test_a_members_figure_with_parameters_is_a_thumbnail_for_those_who_may_see_it(server):
    wfid = server.upload("wards.py", STUDY, public=True, opened={"size": {}})

    def shown_to(client):
        name = client.get(f"/api/workflows/{wfid}").json()["thumbnail"]
        assert bool(name) == ('class="thumb"' in client.get(f"/workflows/{wfid}").text)
        return name

    def picture(client, **params):
        return client.run(wfid, params=params)["images"][0]["png"].rpartition("/")[2]

    picture(server.anyone, size=5)
    assert server.http.get(f"/api/workflows/{wfid}").json()["thumbnail"] is None
    opened = picture(server.http, size=6)
    assert shown_to(server.anyone) == opened
    server.http.patch(f"/api/workflows/{wfid}", json={"opened": {}})
    assert (shown_to(server.reader), shown_to(server.anyone)) == (opened, None)
    plain = picture(server.http)
    picture(server.http, ward="Ward 9")
    assert shown_to(server.reader) == shown_to(server.anyone) == plain
