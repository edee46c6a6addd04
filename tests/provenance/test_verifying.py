"""The example, as its readers get it: four files, and a bundle."""

import re
import shutil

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


def test_the_bundle_verifies_elsewhere_and_only_with_trust(coast, tmp_path):
    alone(coast / "bundle.zip", tmp_path)

    assert "--trust" in coast.vt("verify", "bundle.zip", expect=1, cwd=tmp_path).stderr
    found = verdicts(coast, "bundle.zip", "--trust", cwd=tmp_path)
    assert [item["status"] for item in found] == ["identical"] * 10


def test_swapped_figures_and_an_edited_number_are_caught(coast, tmp_path):
    def swap(content, page):
        draft, now = re.findall(rb"/Im\d+ Do", content)[:2]
        return replaced(content, now, draft)

    path = alone(coast / "paper.pdf", tmp_path)
    edit_page(path, swap, 1)
    edit_page(path, lambda content, _: replaced(content, b"437", b"473"))

    found = failures(coast, path, "--bundle", "bundle.zip", "--trust")
    assert found == [("figure", "different"), ("value", "different")]
