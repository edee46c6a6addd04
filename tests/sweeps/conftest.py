"""One project and server for all these tests. Each writes sources of its own."""

import pytest

from support import Project


@pytest.fixture(scope="session")
def _bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    project = Project(folder / "project")
    project.write("vt-publish.toml", "[kernels]\njobs = 2\n")
    project.env = {"VT_PUBLISH_STATE": str(folder / "state")}
    yield project
    project.vt("stop")


@pytest.fixture
def bench(_bench, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "VT_PUBLISH_SERVER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("VT_PUBLISH_STATE", _bench.env["VT_PUBLISH_STATE"])
    monkeypatch.chdir(_bench.root)
    _bench.ran()
    return _bench
