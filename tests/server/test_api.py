"""Publishing, running and reading through the JSON API, and what bad requests get."""

import copy
import hashlib
import io
import json
import random
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from PIL import Image

from server.helpers import PICTURE, query, refusal, replies, value
from support import eventually, shared

FLOW = """
from typing import Literal
import vt_publish as vt

@vt.module
def scaled(n: int, unit: str) -> str:
    return f"{n} {unit}"

@vt.workflow
def measure(n: int = 2, unit: Literal["m", "ft"] = "m"):
    return {"text": scaled(n, unit)}
"""


def test_numbers_keep_their_meaning_and_tags_can_move(server):
    wfid = server.upload("count.py", "n = 1", name="count")
    one = f"/api/workflows/{wfid}"
    server.http.post(f"{one}/tags", json={"name": "final"})
    assert server.upload("count.py", b"\xef\xbb\xbfn = 2\r\n", name="count") == wfid
    branch = {"parent": 1, "files": {"count.py": "from help import n", "help.py": "n = 3"}}
    assert server.http.post(f"{one}/versions", json=branch).json()["number"] == 3

    def n(**asked):
        return value(server.http.run("count", output="n", **asked))

    assert [n(version=1), n(version=2), n(), n(tag="final")] == [1, 2, 3, 1]
    moved = {"name": "final", "version": 2}
    assert refusal(server.http.post(f"{one}/tags", json=moved))[0] == 409
    assert server.http.post(f"{one}/tags", json={**moved, "move": True}).ok
    assert n(tag="final") == 2
    assert server.http.delete(f"{one}/tags/final").ok
    assert refusal(server.http.start(wfid, tag="final"))[0] == 404
    assert server.upload("count.py", "n = 'a colleague has one too'") != wfid and n() == 3


def test_versions_committed_at_once_each_get_a_number_of_their_own(server):
    path = f"/api/workflows/{server.upload('race.py', 'n = -1')}/versions"

    def commit(n):
        body = {"parent": 1, "files": {"race.py": f"n = {n}"}}
        return server.client(server.token).post(path, json=body).json()["number"]

    with ThreadPoolExecutor(8) as threads:
        numbers = list(threads.map(commit, range(8)))

    codes = [server.http.get(f"{path}/{number}").json()["files"]["race.py"] for number in numbers]
    assert codes == [f"n = {n}" for n in range(8)]


def test_a_stable_address_follows_the_servers_data_and_runs_only_when_that_changes(server):
    (server.archive / "colour").write_text("red")
    code = PICTURE.replace('"{colour}"', 'open("archive/colour").read()')
    wfid = server.upload("colour.py", code)
    address = f"/api/workflows/{wfid}/image.png?p.size=7"

    first = server.http.get(address)
    have = {"If-None-Match": first.headers["ETag"]}
    assert [server.http.get(address, headers=have).status_code for _ in range(4)] == [304] * 4
    (server.archive / "colour").write_text("tan")
    second = server.http.get(address, headers=have)

    pictures = [Image.open(io.BytesIO(reply.content)) for reply in (first, second)]
    assert [item.getpixel((6, 6)) for item in pictures] == [(255, 0, 0), (210, 180, 140)]
    assert len(server.http.get(f"/api/jobs?wfid={wfid}").json()) == 2
    server.http.run(wfid)
    assert server.http.get(f"/api/workflows/{wfid}").json()["thumbnail"]


def test_a_script_sees_its_own_file_although_the_server_keeps_only_its_history(server):
    code = "import glob, os\nprint(glob.glob('*.py'), os.path.getmtime(__file__) > 0)"
    wfid = server.upload("mirror.py", code)

    assert server.http.run(wfid)["outputs"][0]["text"] == "['mirror.py'] True\n"
    assert server.http.start(wfid).status_code == 200


def test_a_figure_that_a_paper_asked_for_as_pdf_gets_a_thumbnail(server):
    wfid = server.upload("plot.py", "import matplotlib.pyplot as plt\nplt.plot([1, 2])")
    server.http.run(wfid, format="pdf")

    name = eventually(lambda: server.http.get(f"/api/workflows/{wfid}").json()["thumbnail"])

    assert server.http.get(f"/api/workflows/{wfid}/files/{name}").content.startswith(b"\x89PNG")
    assert len(server.http.get(f"/api/jobs?wfid={wfid}").json()) == 1


def test_neither_a_run_nor_an_upload_changes_the_servers_data(server):
    (server.archive / "kept").write_text("original")
    wfid = server.upload("writer.py", 'open("archive/kept", "w").write("changed")')
    server.http.run(wfid)
    sha256 = hashlib.sha256(b"changed").hexdigest()
    assert server.http.put(f"/api/blobs/{sha256}", data=b"changed").ok
    package = server.http.get(f"/api/workflows/{wfid}/history").json()

    for name in ("archive/kept", "ARCHIVE/kept", "../x", "/tmp/x", ".vt-publish/published.json"):
        refusal(server.http.post("/api/workflows", json={**package, "data": {name: sha256}}))

    assert (server.archive / "kept").read_text() == "original"


def test_one_batch_answers_each_reference_or_says_what_is_wrong_with_it(server):
    script, flow = server.upload("batch.py", "n = 5"), server.upload("flows.py", FLOW)
    asked = [(f"wfid={script}", "n"), "wfid=987654", f"wfid={script}, version=9"]
    asked += [f"wfid={flow}, output=text, params={{unit=ft}}"]
    assert [item["stamp"] for item in replies(server.runner, *asked, look=True)] == [""] * 4

    found = replies(server.runner, *asked)

    codes = [item["error"] and item["error"]["code"] for item in found]
    assert codes == [None, "unknown-workflow", "unknown-version", None]
    assert [value(found[n]["entry"]["result"]) for n in (0, 3)] == [5, "2 ft"]
    version = server.http.get(f"/api/workflows/{flow}/versions/1").json()
    assert [(p["name"], p["type"], p["choices"]) for p in version["parameters"]] == [
        ("n", "int", []),
        ("unit", "str", ["m", "ft"]),
    ]
    assert "scaled" in [module["name"] for module in version["pipeline"]["modules"]]


def test_an_uploaded_vistrail_keeps_its_numbers_and_tags(server):
    path = shared("vistrails") / "files/primes.vt"
    wfid = server.upload("PRIMES.VT", path.read_bytes())
    history = server.http.get(f"/api/workflows/{wfid}/history").json()["history"]

    assert history["tags"] and all(node["id"] == str(node["number"]) for node in history["nodes"])
    assert server.upload("PRIMES.VT", path.read_bytes()) == wfid
    assert server.http.get(f"/api/workflows/{wfid}/history").json()["history"] == history
    assert server.http.get(f"/api/workflows/{wfid}/tree.svg").text.count("<g ") > 2


def test_search_pages_through_names_notes_and_tags(server):
    made = [server.upload(f"kelp{n}.py", f"n = {n}", description="Séaweed") for n in range(5)]
    server.http.post(f"/api/workflows/{made[1]}/notes", json={"notes": 'Bladderwrack "OR" *'})

    def search(**asked):
        page = server.reader.get("/api/workflows", params=asked).json()
        return [item["id"] for item in page["items"]], page["next"]

    first, after = search(q="seaw", limit=3)
    assert first + search(q="seaw", after=after)[0] == made[::-1]
    assert search(q='kelp bladder "OR" *') == ([made[1]], None)


def test_replies_have_the_shapes_that_the_openapi_file_gives(server):
    wfid = server.upload("shapes.py", PICTURE.format(colour="white"))
    result = server.http.run(wfid)["result"]
    server.http.post(f"/api/workflows/{wfid}/comments", json={"text": "Fine", "version": 1})
    job = server.http.get("/api/jobs").json()[0]["id"]
    checked = 0

    for path, methods in server.anyone.get("/api/openapi.json").json()["paths"].items():
        content = methods.get("get", {}).get("responses", {}).get("2XX", {}).get("content", {})
        if "application/json" in content:
            name = job if "jobs" in path else result
            reply = server.http.get(path.format(wfid=wfid, version=1, id=name))
            jsonschema.validate(reply.json(), content["application/json"]["schema"])
            checked += 1

    assert checked >= 10


@pytest.mark.parametrize(
    ("filename", "content"),
    [("a.py", b"\xff\xfe"), ("a.ipynb", b"{"), ("a.vt", b"PK"), ("a.exe", b""), ("..", b"")],
)
def test_a_bad_file_is_refused_and_leaves_nothing(server, filename, content):
    before = sorted(server.store.glob("workflows/*"))

    reply = server.http.post("/api/uploads", params={"filename": filename}, data=content)

    assert refusal(reply)[0] == 400 and "/tmp" not in reply.text
    assert sorted(server.store.glob("workflows/*")) == before


def test_what_is_too_large_or_not_as_announced_is_refused(server):
    large = bytes(2 << 20)
    blob = f"/api/blobs/{hashlib.sha256(large).hexdigest()}"

    assert refusal(server.http.put(blob, data=large))[0] == 413
    assert refusal(server.http.put(blob, data=iter([large])))[0] == 413
    assert refusal(server.anyone.post("/api/results", data=large))[0] == 413
    assert refusal(server.http.put(blob, data=b"other"))[0] == 400
    assert not list(server.store.glob("uploads/.*")) and not list(server.store.rglob(blob[-64:]))


JUNK = [None, True, -1, 10**30, 1.5, "", "\0", "\ud800", "{", "../..", "x" * 5000, [], [[]], {}]
JUNK += [{"a": None}, ["a"], "0", "²", [{}]]


def spoilt(data, rng):
    """A copy with one part replaced or dropped."""
    data = parent = copy.deepcopy(data)
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (parent[key] and isinstance(parent[key], dict | list) and rng.random() < 0.85):
            break
        parent = parent[key]
    if rng.random() < 0.15:
        del parent[key]
    else:
        parent[key] = rng.choice(JUNK)
    return data


def test_no_malformed_request_gets_a_server_error(server, rounds=25):
    rng, wfid = random.Random(9), server.upload("target.py", "n = 1")
    one = f"/api/workflows/{wfid}"
    vistrail = (shared("vistrails") / "files/api_simplemath.vt").read_bytes()
    drawn = f"/api/workflows/{server.upload('fuzzed.vt', vistrail)}"
    pipeline = server.http.get(f"{drawn}/versions/").json()["pipeline"]
    bodies = [
        ("POST", "/api/workflows", server.http.get(f"{one}/history").json()),
        ("POST", "/api/results", query(f"wfid={wfid}, params={{n=2}}, output=n", look=True)),
        ("POST", "/api/blobs/missing", {"sha256": ["0" * 64]}),
        ("PATCH", one, {"opened": {"n": {"min": 0, "choices": [1]}}, "environment": ""}),
        ("POST", f"{one}/versions", {"parent": 1, "files": {"target.py": "n = 3"}, "note": "a"}),
        ("POST", f"{drawn}/versions", {"parent": 1, "pipeline": pipeline}),
        ("POST", f"{one}/tags", {"name": "a", "version": 1, "move": True}),
        ("POST", f"{one}/notes", {"notes": "a", "version": 1}),
        ("POST", f"{one}/comments", {"text": "a", "version": 1}),
        ("POST", f"{one}/runs", {"params": {"n": 1}, "output": "n", "version": 1, "cell": 0}),
    ]
    for method, path, body in bodies:
        client = server.reader if path.endswith("runs") else server.http
        for raw in (b"{", b"[]", b"\xff", b"[" * 100_000, b'{"name": NaN}'):
            assert refusal(client.request(method, path, data=raw))[0] == 400
        for _ in range(rounds):
            sent = json.dumps(spoilt(body, rng))
            assert client.request(method, path, data=sent).status_code < 500, (path, sent[:3000])
    for path, methods in server.anyone.get("/api/openapi.json").json()["paths"].items():
        for junk in ("%00", "%FF", "9" * 40, "%C2%B2", "..%2F.."):
            parts = dict.fromkeys(("name", "id", "format", "version", "n", "sha256"), junk)
            for name in (wfid, junk):
                words = "&".join(f"{key}={junk}" for key in ("q", "version", "after", "wfid"))
                for method in methods.keys() - {"delete"}:
                    address = f"{path.format(wfid=name, **parts)}?{words}"
                    assert server.reader.request(method, address).status_code < 500, address
    for path in (one, f"{one}/history", f"{one}/graph.svg", f"{drawn}/graph.svg"):
        assert server.http.get(path).ok


def test_a_fraction_is_refused_where_a_whole_number_is_wanted(server):
    wfid = server.upload("part.py", "print(1)")
    cell = {"title": "", "caption": "", "wfid": wfid, "result": server.http.run(wfid)["result"]}
    cell |= {"row": 1, "column": 1, "rows": 1, "columns": 1, "part": 0.0}

    reply = server.http.post(
        "/api/spreadsheet/pdf", json={"sheets": [{"name": "", "cells": [cell]}]}
    )

    assert refusal(reply) == (400, "sheets.0.cells.0.part: 0.0 is not of type 'integer'")


def test_a_pages_script_gets_the_refusal_of_text_that_is_not_unicode(server):
    cells = json.dumps([{"wfid": server.upload("half.py", "level = 2"), "version": "\ud800"}])
    headers = {"Accept": "application/json"}

    reply = server.http.post("/spreadsheet/fields", data={"cells": cells}, headers=headers)

    assert refusal(reply)[0] == 404
