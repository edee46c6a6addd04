"""One project with a warm server for all the Office tests. Each test has its own documents."""

import pytest

from office.helpers import Lab


@pytest.fixture(scope="session")
def shared_lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("office") / "my project")
    yield lab
    with pytest.MonkeyPatch.context() as patch:
        lab.enter(patch)
        lab.stop()


@pytest.fixture
def lab(shared_lab, monkeypatch):
    shared_lab.enter(monkeypatch)
    shared_lab.data()
    return shared_lab
