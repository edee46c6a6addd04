"""One real server for all these tests, and a gate in front of it that each test can tamper with."""

import pytest

from remote.gate import Gate
from server.serving import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    (folder / "archive").mkdir()
    with Server(folder, f"[data]\narchive = '{folder / 'archive'}'\n") as running:
        running.archive = folder / "archive"
        yield running


@pytest.fixture
def gate(server):
    with Gate(server) as running:
        yield running


@pytest.fixture
def author(project, server):
    return server.serve(project)


@pytest.fixture
def reader(make_project, gate, monkeypatch):
    """Another project, which reaches the server through the gate, in this process too."""
    project = make_project("reader")
    monkeypatch.setenv("VT_PUBLISH_SERVER", gate.url)
    monkeypatch.setenv("VT_PUBLISH_TOKEN", gate.server.token)
    return project
