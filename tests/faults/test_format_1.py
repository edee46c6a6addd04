"""What the first release stored still opens whole. `format_1.py` says how it was made."""

import shutil
import zipfile

import pytest

from faults.format_1 import ARCHIVE, DOCUMENTS
from faults.study import check_shown
from server.serving import Server
from support import need

NOW = {"level": 11, "scale": 3, "offset": 3, "factor": 4}


@pytest.fixture
def old(project):
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(project.root.parent)
    return project


def test_versions_tags_notes_and_stored_data_are_there(old):
    log = old.vt("log", "stats.py").stdout

    assert "first" in log and "As submitted" in log and log.count("author") == 2
    assert "level" in old.vt("data", "list").stdout
    assert old.json("run", "stats.py", "--tag", "first", "--output", "total")["value"] == 22


def test_results_serve_a_frozen_build_and_the_draft_still_compares(old):
    need("pdflatex")
    shutil.rmtree(old / ".vt-publish")
    (old / "paper.pdf").unlink()

    assert old.json("build", "--frozen", *DOCUMENTS)["executed"] == []

    for name in DOCUMENTS:
        check_shown(old.root, name, **NOW)
    assert "20 -> 33" in old.vt("diff", "paper.tex", "submitted", expect=None).stdout


@pytest.mark.parametrize("name", ["paper.pdf", "report.docx", "talk.pptx"])
def test_published_files_are_traced(old, name):
    results = old.json("trace", name)

    assert {"stats.py", "flows.py"} <= {result["workflow"] for result in results}
    assert all("level.txt" in [item["path"] for item in result["inputs"]] for result in results)


def test_office_files_are_refreshed_in_place(old):
    old.write("level.txt", "12\n")

    old.vt("build", "report.docx", "talk.pptx")

    for name in ("report.docx", "talk.pptx"):
        check_shown(old.root, name, **{**NOW, "level": 12})


def test_a_shared_servers_store_is_served(old):
    with Server(old.root.parent) as server:

        def get(path):
            (reply := server.http.get(f"/api/workflows/1{path}")).raise_for_status()
            return reply

        assert "year = 2020" in get("/versions/first").json()["files"]["years.py"]
        assert "year = 2021" in get("/versions/2").json()["files"]["years.py"]
        assert "As submitted" in get("/history").text and "Well done" in get("/comments").text
        [made] = get("/results").json()
        result = server.http.get(f"/api{made['link']}").json()
        picture = get(f"/files/{result['outputs'][0]['files']['png']}.png")
        assert picture.content.startswith(b"\x89PNG")
        assert "2021" in str(server.http.run(1, output="year")["outputs"])
