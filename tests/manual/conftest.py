"""One project, and so one server, for all the pages of a file."""

import pytest

from manual.following import begin
from support import shared_project


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    with shared_project(tmp_path_factory.mktemp("manual")) as project:
        yield project


@pytest.fixture
def folder(reader, request):
    """A new folder in it, with the script and the data of "Get started"."""
    return begin(reader / "".join(filter(str.isalnum, request.node.name))[-40:])
