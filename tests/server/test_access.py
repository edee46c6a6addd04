"""Who may see and run what on a shared server."""

import hashlib
import re
import socket
from collections import defaultdict
from pathlib import Path

import pytest

from server.helpers import PICTURE, query, refusal, replies, value
from vt_publish_client.remote.credentials import token_hash, token_key

OPEN = """
year = 2020
site = "Oban"
scale = 1.0
levels = [1, 2]
key = "not for the public"
total = year * scale + len(site) + sum(levels)
"""


@pytest.fixture(scope="module")
def public(server):
    opened = {"year": {"min": 2000, "max": 2030}, "site": {}, "levels": {}}
    return server.upload("open.py", OPEN, public=True, opened=opened, outputs=["total"])


def operations(server):
    paths = server.anyone.get("/api/openapi.json").json()["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods]


def test_no_route_tells_a_private_workflow_from_a_missing_one(server):
    wfid = server.upload("private.py", PICTURE.format(colour="red"), name="unpublished")
    result = server.http.run(wfid)
    parts = {"name": result["images"][0]["png"].rpartition("/")[2], "id": result["result"]}
    parts |= {"format": "png", "version": 1}

    for method, path in operations(server):
        if "{wfid}" in path:
            given = [
                server.anyone.request(method, path.format_map(defaultdict(int, parts, wfid=name)))
                for name in (wfid, "unpublished", 987654)
            ]
            assert len({(reply.status_code, reply.text) for reply in given}) == 1, path
            assert given[0].status_code in (400, 401), path  # Some need a query.
    for page in ("/workflows/{}", f"/workflows/{{}}/results/{result['result']}"):
        assert {server.anyone.get(page.format(n)).status_code for n in (wfid, 987654)} == {401}
    asked = [server.anyone.post("/api/results", json=query(f"wfid={n}")) for n in (wfid, 987654)]
    assert refusal(asked[0]) == refusal(asked[1])
    assert server.anyone.get("/api/workflows?q=unpublished").json()["items"] == []
    assert len(server.reader.get("/api/workflows?q=unpublished").json()["items"]) == 1
    job = server.http.get(f"/api/jobs?wfid={wfid}").json()[0]["id"]
    for path in ("/api/jobs", f"/api/jobs/{job}", f"/api/jobs/{job}/events"):
        assert server.anyone.get(path).status_code == 401


def test_a_hash_reaches_only_the_pictures_of_the_workflow_that_is_named(server):
    (server.archive / "patients.csv").write_text("name\nAda\n")
    private = server.upload("hidden.py", PICTURE.format(colour="blue"))
    code = f"{PICTURE.format(colour='green')}open('archive/patients.csv').read()"
    public = server.upload("shown.py", code, public=True)
    hidden, shown = server.http.run(private), server.anyone.run(public)
    data = hashlib.sha256(b"name\nAda\n").hexdigest()
    assert shown["inputs"] == [{"path": "archive/patients.csv", "sha256": data}]

    assert server.anyone.get(shown["images"][0]["png"]).content.startswith(b"\x89PNG")
    for path in (
        f"workflows/{public}/files/{hidden['images'][0]['png'].rpartition('/')[2]}",
        f"workflows/{public}/results/{hidden['result']}",
        f"workflows/{public}/files/{data}.png",
        f"workflows/{public}/files/{data}",
        f"blobs/{data}",
        f"artifacts/{data}",
    ):
        refusal(server.anyone.get(f"/api/{path}"))

    server.http.patch(f"/api/workflows/{public}", json={"public": False})
    refusal(server.anyone.get(shown["images"][0]["png"]))
    refusal(server.anyone.get(f"/api/workflows/{public}/image.png"))


def test_each_right_includes_only_those_below_it(server):
    wfid = server.upload("rights.py", "n = 1\nimport os")
    one = f"/api/workflows/{wfid}"

    assert refusal(server.reader.start(wfid, output="n"))[0] == 403
    assert value(server.runner.run(wfid, output="n")) == 1
    assert value(server.reader.run(wfid, output="n")) == 1  # It is stored by now.
    assert server.reader.post(f"{one}/comments", json={"text": "Why?"}).json()["author"] == "Rae"
    for method, path, body in [
        ("POST", "/api/uploads?filename=a.py", {}),
        ("POST", f"{one}/versions", {"files": {"rights.py": "n = 2"}}),
        ("POST", f"{one}/tags", {"name": "mine"}),
        ("PATCH", one, {"public": True}),
        ("DELETE", one, None),
        ("POST", "/api/results", query("wfid=1") | {"workspace": {"id": "0" * 16}}),
        ("POST", "/api/results", query((f"wfid={wfid}", "os.system('true')"))),
        ("POST", "/api/results", query(f"wfid={wfid}, kernel=bash")),
    ]:
        assert refusal(server.runner.request(method, path, json=body))[0] == 403, path
    assert replies(server.runner, (f"wfid={wfid}", "os.environ"))[0]["error"]
    assert replies(server.http, (f"wfid={wfid}", "n + 1"))[0]["error"] is None


def test_the_public_sets_only_opened_parameters_to_values_of_their_type(server, public):
    params = {"year": "2021", "site": "'); import os #", "levels": [5]}
    assert value(server.anyone.run(public, output="total", params=params)) == 2021 + 15 + 5

    for params in (
        {"scale": 2.0},
        {"year": 1999},
        {"year": 2020.5},
        {"year": True},
        {"year": "__import__('os').getpid()"},
        {"site": 3},
        {"site": "../1/secret.csv"},
        {"site": "/etc/passwd"},
        {"site": "x" * 2000},
        {"levels": ["a"]},
        {"nothing": 1},
    ):
        refusal(server.anyone.start(public, params=params))
    for options in ("params={scale=2.0}", "params={year=open('x')}", "args={--all}", "dpi=2000"):
        refusal(server.anyone.post("/api/results", json=query(f"wfid={public}, {options}")))
    refusal(server.anyone.get(f"/api/workflows/{public}/image.png?p.scale=2"))
    assert value(server.runner.run(public, output="total", params={"scale": 0, "year": 1})) == 7


def test_a_failure_shows_its_traceback_to_members_and_the_servers_folders_to_nobody(server):
    wfid = server.upload("broken.py", "rows = []\nrows[3]", public=True)

    member, anyone = (replies(who, f"wfid={wfid}")[0] for who in (server.runner, server.anyone))

    assert "rows[3]" in member["error"]["detail"] and anyone["error"]["detail"] == ""
    assert "IndexError" in anyone["error"]["message"]
    runs = server.anyone.get(f"/api/jobs?wfid={wfid}").text
    assert "rows[3]" not in runs and str(server.store) not in f"{member}{anyone}{runs}"


def test_kernels_get_the_settings_variables_and_none_of_the_servers_secrets(server):
    wfid = server.upload("environment.py", "import os\nseen = repr(dict(os.environ))")

    seen = value(server.http.run(wfid, output="seen"))

    assert "'LAB': 'tides'" in seen and "hunter2" not in seen and server.token not in seen
    shown = Path(f"/proc/{server.process.pid}/environ")
    for path in (*server.store.glob("server.sqlite*"), server.log, *[shown] * shown.exists()):
        assert server.token.encode() not in path.read_bytes()


def test_a_revoked_token_and_its_cookie_stop_working_at_once(server, public):
    token = server.new_token("Leaver", "publish")
    client = server.client(token)
    signed = server.client(None).post("/signin", data={"token": token}, allow_redirects=False)
    assert re.search("HttpOnly.*SameSite=lax.*Secure", signed.headers["Set-Cookie"])
    cookie = {"Cookie": signed.headers["Set-Cookie"].partition(";")[0]}

    def name(**headers):
        return server.anyone.get("/api/me", headers=cookie | headers).json()["name"]

    assert name() == client.get("/api/me").json()["name"] == "Leaver"
    assert name(**{"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate"}) == ""

    server.manage("token", "revoke", "Leaver")

    assert name() == "" and refusal(client.get(f"/api/workflows/{public}"))[0] == 401


def test_other_sites_and_other_host_names_are_refused(server, public):
    path, body = f"/api/workflows/{public}/comments", {"text": "Hello"}
    for headers in (
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert refusal(server.http.post(path, json=body, headers=headers))[0] == 403
    assert server.http.post(path, json=body, headers={"Origin": server.url}).ok
    for host, status in [
        ("evil.example", 400),
        ("localhost.evil.example", 400),
        ("evil.example@localhost", 400),
        ("VT.example.org", 200),
        (f"[::1]:{server.port}", 200),
    ]:
        assert server.anyone.get("/health", headers={"Host": host}).status_code == status
    with socket.create_connection(("127.0.0.1", server.port)) as old_client:
        old_client.sendall(b"HEAD /health HTTP/1.0\r\n\r\n")
        assert b" 200 " in old_client.recv(100)


def test_the_server_vouches_for_a_token_only_at_its_own_addresses(server):
    question = {"key": token_key(token_hash(server.token)), "challenge": "1"}
    for host, is_own in [
        ("vt.example.org:443", True),
        ("localhost:9", True),
        ("vt.example.org:80", False),
        ("vt.example.org:8443", False),
        (f"evil.example:{server.port}", False),
        (f"192.0.2.1:{server.port}", False),
    ]:
        reply = server.anyone.get("/health", params={**question, "host": host})
        assert ("proof" in reply.json()) == is_own, host


def test_a_shared_server_has_no_route_that_takes_a_callers_interpreter(server):
    for path in ("batches", "sessions/a/cells", "shutdown", "tickets"):
        assert refusal(server.http.post(f"/api/{path}", json={"cells": ["1"]}))[0] == 404


def test_html_and_svg_from_a_workflow_are_sandboxed(server):
    svg = "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'><script>1</script></svg>"
    code = f"from IPython.display import *\ndisplay(SVG({svg!r}), HTML('<script>2</script>'))"
    result = server.http.run(server.upload("markup.py", code), output="*", format="svg")

    for path in (result["images"][0]["svg"], f"/api{result['link']}/outputs/1.html"):
        reply = server.http.get(path)
        policy = reply.headers["Content-Security-Policy"]
        assert "<script>" in reply.text and reply.headers["X-Content-Type-Options"] == "nosniff"
        assert policy.startswith("sandbox") and "allow-same-origin" not in policy


@pytest.mark.parametrize("page", ["", "/builder", "/diff"])
def test_a_reader_is_told_why_a_private_workflow_cannot_be_run(server, page):
    wfid = server.upload("unrun.py", "level = 1")

    assert (
        "needs a token with the right to run" in server.reader.get(f"/workflows/{wfid}{page}").text
    )
