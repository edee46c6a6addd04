"""Files saved on Windows, in a folder with an awkward name, through the commands that use paths."""

import zipfile

import pytest

from server.serving import Server
from support import need, shared

SCRIPT = "Marées 1.PY"


def as_notepad_saves(text):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode()


@pytest.fixture
def thesis(make_project):
    project = make_project("Thèse (v2) #1 50% R&D")
    project.env = {"PYTHONIOENCODING": "cp1252"}  # As in a pipe on Windows.
    code = (
        "import sys\nscale = 1\nwords = sys.argv[1:]\n"
        "height = scale * int(open('R&D #2/hauteur é.txt').read())\n"
    )
    project.write(SCRIPT, as_notepad_saves(code))
    project.write("R&D #2/hauteur é.txt", "21")
    return project


def test_a_script_is_run_swept_tagged_and_compared(thesis):
    words = thesis.json("run", SCRIPT, "--args", r"raw\new.csv 東京", "--output", "words")
    thesis.vt("tag", SCRIPT, "été")
    thesis.edit(SCRIPT, "scale = 1", "scale = 2")
    points = thesis.json("sweep", SCRIPT, "--param", "scale=2..3", "--output", "height")

    assert words["value"] == [r"raw\new.csv", "東京"]
    assert [point["value"] for point in points] == [42, 63]
    assert thesis.json("run", SCRIPT, "--tag", "été", "--output", "height")["value"] == 21
    assert "scale = 2" in thesis.vt("diff", SCRIPT, "été").stdout


def test_a_paper_is_built_traced_verified_and_exported(thesis):
    need("pdflatex", "pdftotext")
    paper = (
        "\\documentclass{article}\n\\usepackage{vistrails}\n\\begin{document}\n"
        f"It is \\vtvalue[filename={SCRIPT}]{{height}} m.\n\\end{{document}}\n"
    )
    thesis.write("Mon article.tex", as_notepad_saves(paper))

    thesis.vt("build", "Mon article.tex")
    thesis.vt("export", "Mon article.tex", "--to", "arxiv", "-o", "50% é.zip")

    assert "It is 21 m." in thesis.call("pdftotext", "Mon article.pdf", "-").stdout
    (traced,) = thesis.json("trace", "Mon article.pdf")
    assert [item["path"] for item in traced["inputs"]] == ["R&D #2/hauteur é.txt"]
    thesis.vt("verify", "Mon article.pdf")
    assert any(name.endswith(".tex") for name in zipfile.ZipFile(thesis / "50% é.zip").namelist())


def test_a_script_and_its_data_go_to_a_server_and_run_there(thesis, make_project, tmp_path):
    thesis.vt("run", SCRIPT)
    with Server(tmp_path / "Labo (é) #1 50% R&D") as server:
        server.serve(thesis).vt("add", SCRIPT, "--server", server.url, "--with-data")
        reader = server.serve(make_project("reader"))

        assert reader.json("run", "1", "--output", "height")["value"] == 21


def test_a_link_leads_to_a_vistrail_that_was_saved_as_utf_16(thesis):
    text = (shared("vistrails") / "files/tests_pythonsource.xml").read_text(encoding="utf-8")
    thesis.write("R&D #2/Vieux é.XML", text.replace("\n", "\r\n").encode("utf-16"))
    link = '<vtlink filename="R&amp;D #2/Vieux é.XML" version="32"/>\n'
    thesis.write("lien.VTL", as_notepad_saves(link))

    assert thesis.json("run", "lien.VTL", "--output", "0.o")["value"] == 3
