import pytest

from support import has_feature


@pytest.fixture(params=["linux", "portable"])
def either_platform(request, monkeypatch):
    """Run a test on both sides of the seam."""
    if request.param == "portable":
        monkeypatch.setenv("VT_PUBLISH_PORTABLE", "1")
    elif not has_feature("seccomp"):
        pytest.skip("needs seccomp")
    return request.param


@pytest.fixture(params=["fork", "replay"])
def either_branching(request, monkeypatch):
    if request.param == "fork" and not has_feature("fork"):
        pytest.skip("needs fork")
    if request.param == "replay" and has_feature("fork"):
        monkeypatch.setenv("VT_PUBLISH_PORTABLE", "fork")
    return request.param
