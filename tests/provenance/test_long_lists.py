"""Results that read more files than a label lists."""

import shutil

import pytest

from latex.helpers import article
from support import Project, need
from vt_publish.labels import MOST_INPUTS

FILES = MOST_INPUTS + 30
SCRIPT = """
    import glob
    total = sum(int(open(name).read()) for name in glob.glob("raw/*"))
    half = total // 2
"""
PUBLISHED = ("paper.pdf", "site/_build/html")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    need("pdflatex")
    project = Project(tmp_path_factory.mktemp("long") / "project")
    for number in range(FILES):
        project.write(f"raw/{number:04}", "1")
    project.write("sums.py", SCRIPT)
    values = r"\vtvalue[filename=sums.py]{total} and \vtvalue[filename=sums.py]{half}"
    project.write("paper.tex", article(values))
    project.write("site/conf.py", 'extensions = ["vt_publish_sphinx"]')
    roles = (f":vtvalue:`[filename=../sums.py] {name}`" for name in ("total", "half"))
    project.write("site/index.rst", "Sums\n====\n\n" + " and ".join(roles))
    try:
        project.vt("build", "paper.tex", "site")
        yield project
    finally:
        project.vt("stop")


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_project_traces_every_input(built, name):
    assert [len(item["inputs"]) for item in built.json("trace", name)] == [FILES] * 2


def test_the_project_verifies_them(built):
    built.vt("verify", "paper.pdf")


def test_a_file_alone_counts_the_inputs_that_it_does_not_list(built, tmp_path):
    stranger = Project(tmp_path / "stranger")
    shutil.copy(built / "paper.pdf", stranger.root)

    items = stranger.json("trace", "paper.pdf")

    assert [(len(item["inputs"]), item["more_inputs"]) for item in items] == [(MOST_INPUTS, 30)] * 2
    assert f"and {FILES - 20} more" in stranger.vt("trace", "paper.pdf").stdout


def test_a_web_page_lists_the_inputs_once_for_the_results_that_share_them(built):
    assert (built / "site/_build/html/index.html").read_text("utf-8").count("raw/0007") == 1


def test_plain_tex_notices_a_change_in_the_last_input(built, tmp_path):
    copy = Project(shutil.copytree(built.root, tmp_path / "copy"))
    copy.write(last := f"raw/{FILES - 1:04}", "2")

    copy.call("pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex")

    assert f"{last} changed" in (copy / "paper.log").read_text(errors="replace").replace("\n", "")
