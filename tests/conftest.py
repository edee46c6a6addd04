"""Fixtures for every test: a project folder whose server is stopped afterwards."""

import signal

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support", "core.helpers")

from support import Project, isolate  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def make_project(tmp_path, monkeypatch):
    """Make projects under one private state folder, which in-process clients use too."""
    isolate(monkeypatch, tmp_path)
    projects = []

    def make(name="project"):
        projects.append(Project(tmp_path / name))
        return projects[-1]

    yield make
    for project in projects:
        project.stop()


@pytest.fixture
def project(make_project):
    return make_project()
