"""One shared server with real vistrails, a script and a notebook, for all the old protocols."""

import json
from types import SimpleNamespace

import nbformat
import pytest

from server.serving import Server
from support import shared

SCRIPT = """
    import matplotlib.pyplot as plt
    width = 3
    site = "Oban"
    {mark}
    for height in (1, 2):
        plt.figure(figsize=(width, height), dpi=50).suptitle(site)
"""


@pytest.fixture(scope="session")
def files():
    return shared("vistrails/files")


@pytest.fixture(scope="session")
def stored(files):
    """What the original reads from a file."""
    return lambda name: json.loads((files.parent / f"expected/{name}.json").read_text())


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("old"), "public_runs_per_minute = 1000") as running:
        yield running


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """A file that grows by one byte whenever the script runs."""
    path = tmp_path_factory.mktemp("runs") / "count"
    path.touch()
    return path


@pytest.fixture(scope="session")
def ids(server, files, runs):
    """All are public but `private`. `head` downloads its data, so it is only ever read."""

    def vistrail(name, public=True):
        return server.upload(name, (files / name).read_bytes(), public=public)

    mark = f"import os; os.write(os.open({str(runs)!r}, os.O_WRONLY | os.O_APPEND), b'.')"
    cell = nbformat.v4.new_code_cell("import matplotlib.pyplot as plt\nplt.title('From a cell')")
    notebook = nbformat.writes(nbformat.v4.new_notebook(cells=[cell]))
    return SimpleNamespace(
        bars=vistrail("mpl_bar_ex1.vt"),
        strip=vistrail("vtk_CreateStrip.vt"),
        head=vistrail("head.vt"),
        private=vistrail("mpl_scatter.vt", public=False),
        script=server.upload(
            "tides.py", SCRIPT.format(mark=mark), public=True, opened={"width": {"max": 6}}
        ),
        notebook=server.upload("survey.ipynb", notebook.encode(), public=True),
    )
