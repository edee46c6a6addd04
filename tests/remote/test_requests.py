"""What the client sends, to whom, and how often; and what it accepts."""

import json
import socket
import stat
import subprocess

import pytest

from core.helpers import build, failure, published, source, texts, value
from remote.gate import Gate
from remote.helpers import PICTURE
from support import BIN
from vt_publish_client.remote import http


@pytest.fixture(scope="module")
def wfid(server):
    return server.upload("swatch.py", PICTURE)


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(http, "sleep", taken.append)
    return taken


def test_a_busy_server_is_waited_for_as_long_as_it_asks(reader, gate, wfid, pauses):
    refusals = [(429, {"Retry-After": "7"}), (503, {"Retry-After": "2"})]
    gate.refuse = lambda method, path: refusals.pop(0) if refusals else None

    assert texts(reader, value("colour", f"wfid={wfid}")) == ["red"] and pauses == [7, 2]

    gate.refuse = lambda method, path: (429, {"Retry-After": "86400"})
    (answer,) = build(reader, value("colour", f"wfid={wfid}"))
    assert "is busy" in answer.reasons[0] and pauses == [7, 2]


def test_only_what_is_safe_is_sent_again(reader, gate, wfid, pauses):
    gate.refuse = lambda method, path: (502, {})
    assert failure(reader, source(f"wfid={wfid}")).code == "unreachable"
    assert gate.requests() == ["POST /api/results"]

    refusals = [(502, {})]
    gate.refuse = lambda method, path: refusals.pop() if refusals and method == "GET" else None
    build(reader, source(f"wfid={wfid}"))
    assert gate.requests() == ["POST /api/results", "GET file", "GET file"]


def test_a_reply_is_read_no_further_than_its_limit(reader, gate, wfid, monkeypatch):
    monkeypatch.setattr(http, "MOST_JSON_BYTES", 1 << 20)
    gate.alter = lambda path, content: b" " * (2 << 20) + content

    assert "more than the 1,048,576 bytes" in failure(reader, source(f"wfid={wfid}")).message


def test_a_silent_server_is_given_up_on(reader, monkeypatch):
    monkeypatch.setattr(http, "TIMEOUTS", (1, 0.1))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("VT_PUBLISH_SERVER", f"http://127.0.0.1:{silent.getsockname()[1]}")

        assert failure(reader, source("wfid=1")).code == "unreachable"


def test_a_redirect_is_followed_only_within_the_host(reader, gate, server, wfid):
    block = value("colour", f"wfid={wfid}")
    with Gate(server) as other:
        gate.refuse = lambda method, path: (307, {"Location": other.url + path})
        assert "another host" in failure(reader, block).message and not other.seen

    gate.refuse = lambda method, path: "?" not in path and (308, {"Location": f"{path}?moved"})
    assert texts(reader, block) == ["red"]


def test_a_host_that_only_the_settings_name_gets_no_token_unless_it_issued_it(
    reader, gate, server, wfid, monkeypatch
):
    block = value("colour", f"wfid={wfid}")
    monkeypatch.delenv("VT_PUBLISH_SERVER")
    reader.write("vt-publish.toml", f'server = "{gate.url}"')

    gate.alter = lambda path, content: content.replace(b'"proof": "', b'"proof": "0')
    assert failure(reader, block).code == "no-token" and not gate.tokens

    gate.alter = lambda path, content: content
    monkeypatch.setenv("VT_PUBLISH_TOKEN", server.new_token("Later", "run"))
    for address in (gate.url, server.url, f"HTTP://LocalHost:{server.port}/"):
        reader.write("vt-publish.toml", f'server = "{address}"')
        assert reader.json("tags", wfid) is not None


def test_a_web_proxy_is_not_used_for_loopback(author, gate, wfid):
    author.env |= {"http_proxy": gate.url, "no_proxy": "", "NO_PROXY": ""}

    author.vt("tags", wfid)

    assert not gate.seen


def test_login_keeps_a_token_for_one_host_outside_the_project(
    reader, gate, server, wfid, monkeypatch, tmp_path
):
    block = value("colour", f"wfid={wfid}")
    monkeypatch.delenv("VT_PUBLISH_TOKEN")

    def login(token):
        command = [BIN / "vt-publish", "login", f"{gate.url}/"]
        return subprocess.run(command, input=token.encode(), capture_output=True).returncode

    assert login("wrong\n") == 1 and not (tmp_path / "state/tokens").exists()
    assert login(f"{server.token}\r\n") == 0
    (kept,) = (tmp_path / "state/tokens").iterdir()
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    assert texts(reader, block) == ["red"]

    with Gate(server) as other:
        monkeypatch.setenv("VT_PUBLISH_SERVER", other.url)
        assert failure(reader, block).code == "no-token" and not other.tokens


def _in_reply(change):
    def alter(path, content):
        if path != "/api/results":
            return content
        event = json.loads(content.splitlines()[-1])
        change(event["result"], event["result"]["replies"][0])
        return json.dumps(event).encode() + b"\n"

    return alter


@pytest.mark.parametrize(
    "alter",
    [
        lambda path, content: content[:-1] + b"!" if "/files/" in path else content,
        lambda path, content: content + b"more" if "/files/" in path else content,
        lambda path, content: b"<html>Welcome to the hotel</html>\n",
        lambda path, content: content[:40],
        _in_reply(lambda whole, reply: whole["replies"].clear()),
        _in_reply(lambda whole, reply: whole["files"].clear()),
        _in_reply(lambda whole, reply: reply.update(page="@example.org/")),
        _in_reply(lambda whole, reply: reply.update(entry=None)),
        _in_reply(lambda whole, reply: next(iter(whole["files"].values())).update(size=513 << 20)),
        _in_reply(lambda whole, reply: reply["entry"]["result"].update(id="../../paper")),
        _in_reply(
            lambda whole, reply: reply["entry"]["result"]["outputs"][0].update(
                files={"tex": next(iter(whole["files"]))}
            )
        ),
    ],
)
def test_a_bad_reply_is_an_error_and_nothing_of_it_is_written(reader, gate, wfid, alter):
    gate.alter = alter

    assert failure(reader, source(f"wfid={wfid}")).remedy
    assert not published(reader)


@pytest.mark.parametrize("address", ["vt.example.org", "http://ada:secret@127.0.0.1", "http://[x"])
def test_a_bad_address_is_explained_and_a_password_not_repeated(reader, monkeypatch, address):
    monkeypatch.setenv("VT_PUBLISH_SERVER", address)

    error = failure(reader, source("wfid=1"))

    assert error.code == "bad-server" and "secret" not in str(error)
