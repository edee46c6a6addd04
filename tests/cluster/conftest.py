"""One server with two workers, for all the tests that leave the cluster usable."""

import pytest

from cluster.farm import Farm, await_workers
from server.serving import Server


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm")
    home = folder / "server"
    (home / "archive").mkdir(parents=True)
    settings = f"[data]\narchive = '{home / 'archive'}'\n[variables]\nLAB = 'tides'\n"
    with Farm(folder, home, env={"WORKER_PASSWORD": "swordfish"}) as farm:
        farm.start_worker("ann")
        farm.start_worker("bob")
        options = {"arguments": ("--cluster", farm.address), "env": {"PASSWORD": "hunter2"}}
        with Server(home, settings, **options) as server:
            server.archive = home / "archive"
            yield farm, server


@pytest.fixture
def farm(running):
    farm, server = running
    for name in {"ann", "bob"} - farm.workers.keys():
        farm.start_worker(name)
    await_workers(server, 2)
    farm.ran()
    return farm


@pytest.fixture
def server(running, farm):
    return running[1]


@pytest.fixture
def author(project, server, monkeypatch):
    """A project whose own files and cells run on the server, from this process too."""
    project.write("vt-publish.toml", 'run = "server"')
    monkeypatch.setenv("VT_PUBLISH_SERVER", server.url)
    monkeypatch.setenv("VT_PUBLISH_TOKEN", server.token)
    return server.serve(project)
