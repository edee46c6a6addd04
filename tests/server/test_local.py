"""The same service over the local project."""

from types import SimpleNamespace

from server.helpers import refusal, value
from server.serving import Client
from vt_publish_client.addresses import address_file, read_address


def test_a_ticket_lets_one_browser_run_the_projects_files_without_changing_them(project):
    project.write("stats.py", "n = 1\nopen('out.txt', 'w').write(str(n))")
    project.vt("run", "stats.py")
    address = read_address(address_file(project.root))
    server = SimpleNamespace(url=address.url)
    browser, stranger = Client(server, None), Client(server, None)
    assert refusal(browser.get("/api/workflows/1"))[0] == 401
    assert refusal(browser.post("/api/tickets"))[0] == 401
    ticket = Client(server, address.token).post("/api/tickets").json()["ticket"]

    entered = browser.get(f"/enter?ticket={ticket}&next=//evil.example", allow_redirects=False)

    assert entered.headers["Location"] == "/evil.example"
    assert stranger.get(f"/enter?ticket={ticket}", allow_redirects=False).status_code == 401
    (workflow,) = browser.get("/api/workflows").json()["items"]
    assert value(browser.run(workflow["id"], output="n", params={"n": 2})) == 2
    project.write("stats.py", "n = 3")
    assert value(browser.run(workflow["id"], output="n")) == 3
    assert (project / "out.txt").read_text() == "1"
    one = f"/api/workflows/{workflow['id']}"
    assert browser.post(f"{one}/tags", json={"name": "final"}).ok
    assert "final" in project.vt("tags", "stats.py").stdout
    assert refusal(browser.post("/api/sessions/a/cells", json={"cells": ["1"]}))[0] == 401
    assert refusal(browser.post(f"{one}/runs", headers={"Origin": "http://127.0.0.1:1"}))[0] == 403
    assert refusal(browser.delete(one))[0] == 409 and (project / "stats.py").exists()
