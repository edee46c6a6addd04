import pytest


@pytest.fixture(params=["linux", "portable"])
def either_platform(request, monkeypatch):
    """Run a test on both sides of the seam."""
    if request.param == "portable":
        monkeypatch.setenv("VT_PUBLISH_PORTABLE", "1")
    return request.param


@pytest.fixture(params=["fork", "replay"])
def either_branching(request, monkeypatch):
    if request.param == "replay":
        monkeypatch.setenv("VT_PUBLISH_PORTABLE", "fork")
    return request.param
