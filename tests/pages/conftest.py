"""One server and one browser for each file, and a fresh tab for each test."""

import pytest

from browser import chromium, tab
from server.serving import Server


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "public_runs_per_minute = 100") as started:
        yield started


@pytest.fixture
def visitor(browser, server):
    with tab(browser, base_url=server.url) as page:
        yield page


@pytest.fixture
def member(browser, server):
    """Signed in with the right to publish."""
    with tab(browser, base_url=server.url) as page:
        assert page.request.post("/signin", form={"token": server.token}).ok
        yield page
