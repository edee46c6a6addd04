"""One shared server for the tests that do not stop it or change its settings."""

import pytest

from server.serving import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    (folder / "archive").mkdir()
    settings = f"""
        url = "https://vt.example.org"
        public_runs_per_minute = 1000
        upload_mb = 1
        [data]
        archive = '{folder / "archive"}'
        [variables]
        LAB = "tides"
    """
    with Server(folder, settings, env={"DATABASE_PASSWORD": "hunter2"}) as running:
        running.archive = folder / "archive"
        running.reader = running.client(running.new_token("Rae", "read"))
        running.runner = running.client(running.new_token("Ruth", "run"))
        yield running
