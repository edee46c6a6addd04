"""Nothing leaked: what is published holds no secret, path, user or host."""

import socket
import sys
from pathlib import Path

import pytest

from provenance.planted import DOCUMENTS, SECRETS, found_in
from support import REPOSITORY

WORDS = {**SECRETS, "checkout": str(REPOSITORY), "python": sys.prefix, "home": f"{Path.home()}/."}
if len(socket.gethostname()) > 5:  # A shorter name turns up by chance.
    WORDS["host"] = socket.gethostname()


def leaks(project, *names):
    return found_in([project / name for name in names], WORDS, project.root)


@pytest.mark.parametrize(
    "names",
    [
        ["paper.pdf"],
        ["site/_build/html"],
        ["report.docx"],
        ["talk.pptx"],
        ["notes.built.md", "vistrails-images"],
        ["vistrails-results", "site/vistrails-results"],
        ["out/site"],
        ["out/prov"],
    ],
    ids=lambda names: names[0],
)
def test_nothing_private_is_published(planted, names):
    assert leaks(planted, *names) == {}


def test_the_search_sees_into_pdf_streams_office_files_and_image_labels(planted):
    for name in ("paper.pdf", "report.docx", "talk.pptx", "site/_build/html/_images"):
        assert found_in([planted / name], {"input": "offset.txt"}, planted.root), name


@pytest.mark.parametrize("kind", ["arxiv", "plain", "overleaf"])
def test_nothing_private_is_in_a_papers_archive(planted, kind):
    planted.vt("export", "paper.tex", "--to", kind, "-o", f"out/{kind}.zip")
    assert leaks(planted, f"out/{kind}.zip") == {}


@pytest.mark.parametrize("document", DOCUMENTS)
def test_a_bundle_holds_the_code_and_data_in_their_own_files_and_nothing_else(planted, document):
    bundle = f"out/ro-crate/{document}.zip"
    found = leaks(planted, bundle)

    assert found.pop("data") == {f"{bundle}!project/tides.csv"}
    assert {Path(name).name for name in found.pop("helper")} == {"helper.py", "results.jsonl"}
    assert found == {}


def test_a_tagged_versions_helper_travels_with_the_results_but_not_to_arxiv(planted):
    planted.write("tagged/stats.py", "import helper\nmean = helper.mean([1, 2])\n")
    planted.write("tagged/helper.py", (planted / "helper.py").read_bytes())
    planted.write(
        "tagged/paper.tex",
        r"\documentclass{article}\usepackage{vistrails}"
        r"\begin{document}\vtvalue[filename=stats.py, tag=first]{mean}\end{document}",
    )
    planted.vt("tag", "tagged/stats.py", "first")
    planted.vt("export", "tagged/paper.tex", "--to", "arxiv", "-o", "tagged/arxiv.zip")

    assert set(leaks(planted, "tagged/vistrails-results")) == {"helper"}
    assert leaks(planted, "tagged/arxiv.zip", "tagged/paper.pdf") == {}
