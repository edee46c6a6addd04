"""Verifying the example as its readers get it, and results whose circumstances have changed."""

import json
import os
import re
import shutil
import sysconfig
import venv
from pathlib import Path

import pytest

from provenance.tampering import alone, edit_page, failures, replaced, verdicts
from support import REPOSITORY, Project, need

PUBLISHED = {"paper.pdf": 10, "site/_build/html/index.html": 5, "report.docx": 5, "talk.pptx": 5}


@pytest.fixture(scope="module")
def coast(tmp_path_factory):
    need("pdflatex")
    folder = tmp_path_factory.mktemp("coast")
    project = Project(shutil.copytree(REPOSITORY / "examples" / "coast", folder / "coast"))
    project.env = {"VT_PUBLISH_STATE": str(folder / "state"), "VT_PUBLISH_SERVER": ""}
    try:
        project.vt("build", "paper.tex", "site", "report.docx", "talk.pptx")
        project.vt("export", "paper.tex", "--to", "ro-crate", "-o", "bundle.zip")
        yield project
    finally:
        project.vt("stop")


@pytest.mark.parametrize("name", PUBLISHED)
def test_each_document_is_traced_alone_in_an_empty_folder(coast, tmp_path, name):
    items = coast.json("trace", alone(coast / name, tmp_path).name, cwd=tmp_path)

    assert len(items) == PUBLISHED[name]
    assert [read["path"] for read in items[0]["inputs"]] == ["elevation.csv"]
    assert all(item["result"] and item["workflow"] and item["version"] for item in items)
    assert len(list(tmp_path.iterdir())) == 1


def test_the_bundle_verifies_in_a_new_environment_and_only_with_trust(coast, make_project):
    """It finds the installed packages through a path file, since tests fetch nothing."""
    reader = make_project("reader")
    alone(coast / "bundle.zip", reader.root)
    venv.create(home := reader.root.with_name("venv"), symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    ours = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    Path(paths["purelib"], "ours.pth").write_text(ours)
    command = (Path(paths["scripts"], "python"), "-m", "vt_publish", "verify", "bundle.zip")

    assert "--trust" in reader.call(*command, expect=1).stderr
    found = json.loads(reader.call(*command, "--trust", "--json").stdout)["results"]
    assert [(item["status"], item["notes"]) for item in found] == [("identical", [])] * 10


def test_swapped_figures_and_an_edited_number_are_caught(coast, tmp_path):
    def swap(content, page):
        draft, now = re.findall(rb"/Im\d+ Do", content)[:2]
        return replaced(content, now, draft)

    path = alone(coast / "paper.pdf", tmp_path)
    edit_page(path, swap, 1)
    edit_page(path, lambda content, _: replaced(content, b"437", b"473"))

    found = failures(coast, path, "--bundle", "bundle.zip", "--trust")
    assert found == [("figure", "different"), ("value", "different")]


SOURCES = {
    "cells.py": """
        # %% tags=["first"]
        import sys
        n = int(open("../outside.txt").read()) + len(sys.argv)
        # %%
        raise ValueError
    """,
    "flows.py": """
        import vt_publish as vt

        @vt.module
        def size(path, times) -> int: return times * len(open(path).read())

        @vt.workflow
        def w(times: int = 1): return {"size": size(vt.stored("words"), times)}
    """,
    "page.html": """
        <vistrail filename="cells.py" cell="first" args="a b" value="n"/>
        <vistrail filename="flows.py" params="times=3" value="size"/>
    """,
}


def test_cells_arguments_stored_data_and_outside_inputs_are_as_they_were(project):
    for name, text in {**SOURCES, "../outside.txt": "40", "words.txt": "four"}.items():
        project.write(name, text)
    project.vt("data", "add", "words.txt")
    project.vt("build", "page.html", "-o", "old.html")
    project.write("../outside.txt", "50")
    project.write("words.txt", "longer")
    project.vt("data", "add", "words.txt")
    project.edit("flows.py", "times * len", "2 * times * len")
    project.vt("build", "page.html")

    assert re.findall(r">(\d+)<", (project / "old.html").read_text()) == ["43", "12"]
    assert [item["status"] for item in verdicts(project, "old.html")] == ["identical"] * 2
    assert (project / "../outside.txt").read_text() == "50"


def test_code_cannot_write_into_the_project_even_by_an_absolute_path(project):
    project.write("w.py", f"open({str(project / 'out.txt')!r}, 'w').write('code')\nn = 1")
    project.write("page.html", '<vistrail filename="w.py" value="n"/>')
    project.vt("build", "page.html")
    project.write("out.txt", "mine")

    assert failures(project, "page.built.html") == [("value", "not reproducible")]
    assert (project / "out.txt").read_text() == "mine"


def test_a_clone_verifies_and_an_unseeded_sample_is_not_reproducible(project, make_project):
    project.write("s.py", 'import random\n# %% tags=["a"]\nn = 2\n# %%\nx = random.random()')
    page = '<vistrail filename="s.py" cell="a" value="n"/><vistrail filename="s.py" value="x"/>'
    project.write("page.html", page)
    project.vt("build", "page.html")
    project.edit("s.py", "random.random()", "random.random() + 1")
    project.vt("build", "page.html")
    clone = make_project("clone")
    private = shutil.ignore_patterns(".vt-publish")
    shutil.copytree(project.root, clone.root, ignore=private, dirs_exist_ok=True)

    found = verdicts(clone, "page.built.html", expect=1)
    assert [item["status"] for item in found] == ["identical", "not reproducible"]
    assert "each run" in found[1]["reasons"][0]
    assert not (clone / ".vt-publish").exists()


def test_a_sweep_lists_its_points_and_verifies_after_an_edit(project):
    project.write("s.py", "k = 1\nn = 10 * k")
    project.vt("tag", "s.py", "ten")
    project.edit("s.py", "10", "20")
    project.vt("tag", "s.py", "twenty")
    tags = [
        f'<vistrail filename="s.py" output="n" sweep="{dimension}"/>'
        for dimension in ("k=[2, 3]", "tag=[ten, twenty]")
    ]
    project.write("page.html", "\n".join(tags))
    project.vt("build", "page.html")
    project.edit("s.py", "20", "30")

    first, _ = project.json("trace", "page.built.html")
    assert [point["params"] for point in first["points"]] == [{"k": 2}, {"k": 3}]
    project.edit("page.built.html", ">60<", ">61<")
    found = verdicts(project, "page.built.html", expect=1)
    assert [item["status"] for item in found] == ["different", "identical"]


def test_a_version_tree_is_compared_with_its_stored_drawing_and_never_with_another(project):
    project.write("s.py", "n = 1")
    project.vt("tag", "s.py", "first")
    project.vt("run", "s.py", "--showtree", "--out", "out")
    (unstored,) = verdicts(project, "out/s-1.png", expect=1)
    assert unstored["status"] == "not reproducible"
    assert "showtree" in unstored["reasons"][0]

    project.write("page.html", '<vistrail filename="s.py" showtree="true"/>')
    project.vt("build", "page.html")
    assert [item["status"] for item in verdicts(project, "page.built.html")] == ["identical"]
