"""Projects with TeX, in a folder whose name has spaces, accents and parentheses."""

import contextlib

import pytest

from latex import sample
from latex.helpers import STATS, TIDES, Desk
from support import need


@contextlib.contextmanager
def desk_in(folder):
    need("pdflatex", "xelatex", "lualatex", "latexmk", "bibtex", "pdftotext")
    desk = Desk(folder / "mon résumé (v2)")
    desk.env["VT_PUBLISH_STATE"] = str(folder / "state")
    desk.env |= dict.fromkeys(("VIRTUAL_ENV", "CONDA_PREFIX", "VT_PUBLISH_SERVER"), "")
    desk.write("tides.csv", TIDES)
    desk.write("stats.py", f"{STATS}{desk.mark('stats')}\n")
    try:
        yield desk
    finally:
        desk.vt("stop")


@pytest.fixture
def desk(tmp_path):
    with desk_in(tmp_path) as desk:
        yield desk


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A realistic paper, built once. Tests add documents to it and leave its files as they are."""
    with desk_in(tmp_path_factory.mktemp("study")) as desk:
        sample.write(desk)
        desk.build()
        yield desk
