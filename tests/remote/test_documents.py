"""Each kind of document, built from nothing but a wfid."""

import zipfile

import docx
import pptx
import pypdf
import pytest

from latex.helpers import article
from remote.helpers import PICTURE
from support import need

PLOTS = """\
import matplotlib.pyplot as plt
import pandas as pd
scale = 1
table = pd.DataFrame({"site": ["Oban", "Wick"], "height": [1.5 * scale, 2.5], "secret": [77, 88]})
mean = table.height.mean()
plt.plot(table.height)
"""


@pytest.fixture(scope="module")
def wfid(server):
    return server.upload("heights.py", PLOTS)


def test_a_paper_with_only_a_wfid_builds_in_one_request_and_links_to_the_server(
    reader, gate, server, wfid
):
    need("pdflatex")
    reader.write("heights.py", "an unrelated file of the same name")
    body = (
        rf"\vistrail[wfid={wfid}]{{}} Mean \vtvalue[vtid={wfid}, params={{scale=3}}]{{mean:.2f}}."
    )
    reader.write("paper.tex", article(body))

    reader.vt("build", "paper.tex")

    assert gate.requests() == ["POST /api/results", "GET file"]
    (page,) = pypdf.PdfReader(reader / "paper.pdf").pages
    assert "Mean 3.50." in page.extract_text()
    (link,) = {note.get_object()["/A"]["/URI"] for note in page["/Annots"]}
    assert link.startswith(f"{gate.url}/workflows/{wfid}/results/")
    assert server.http.get(link.removeprefix(gate.url)).status_code == 200
    stored = (reader / "vistrails-results").rglob("*.tex")
    assert not any("VTInput" in path.read_text() for path in stored)

    assert not reader.json("build", "paper.tex")["documents"][0]["written"]
    assert gate.requests() == ["POST /api/results"]

    reader.edit(
        "paper.tex", "Mean", rf"\vtvalue[wfid={wfid}]{{scale}} \vtvalue[wfid={wfid}]{{mean}}"
    )
    reader.vt("build", "paper.tex")
    assert gate.requests() == ["POST /api/results"]

    gate.close()
    reader.vt("export", "paper.tex", "--to", "arxiv", "-o", "arxiv.zip")
    with zipfile.ZipFile(reader / "arxiv.zip") as archive:
        index = archive.read("vistrails-results/paper-tex/latex.tex").decode()
    assert link.encode().hex().upper() in index


def test_sphinx_refreshes_an_untouched_page_when_the_workflow_moves_on(reader, gate, server):
    number = server.upload("count.py", f"{PICTURE}n = 41", name="count")
    reader.write("site/conf.py", "extensions = ['vt_publish_sphinx']")
    text = "Hi\n==\n\n.. vistrail::\n   :wfid: count\n\nIt is :vtvalue:`[wfid=count] n`.\n"
    reader.write("site/index.rst", text)
    command = ("sphinx-build", "-W", "site", "site/_build")
    reader.call(*command)
    page = (reader / "site/_build/index.html").read_text()
    assert "41" in page and gate.requests() == ["POST /api/results", "GET file"]

    server.upload("count.py", f"{PICTURE}n = 4242", name="count")
    said = reader.call(*command).stdout

    page = (reader / "site/_build/index.html").read_text()
    assert "4242" in page and "moved on from version 1 to version 2" in said
    assert f"{gate.url}/workflows/{number}/results/" in page


def test_word_and_powerpoint_get_pictures_tables_and_values(reader, gate, wfid):
    report = docx.Document()
    report.add_paragraph(f"{{{{vistrail: wfid={wfid}}}}}")
    report.add_paragraph(f"{{{{vistrail: wfid={wfid}, output=table, columns={{site, height}}}}}}")
    report.save(reader / "report.docx")
    talk = pptx.Presentation()
    slide = talk.slides.add_slide(talk.slide_layouts[1])
    slide.shapes.title.text = f"Mean {{{{vtvalue: [wfid={wfid}] mean:.1f}}}}"
    slide.placeholders[1].text = f"{{{{vistrail: wfid={wfid}}}}}"
    talk.save(reader / "talk.pptx")

    reader.vt("build", "report.docx", "talk.pptx")

    report = docx.Document(reader / "report.docx")
    assert len(report.inline_shapes) == 1
    assert [cell.text for cell in report.tables[0].rows[1].cells] == ["Oban", "1.5"]
    assert any(item.target_ref.startswith(gate.url) for item in report.part.rels.values())
    assert pptx.Presentation(reader / "talk.pptx").slides[0].shapes.title.text == "Mean 2.0"
    assert gate.requests() == ["POST /api/results", "GET file", "POST /api/results"]
    again = reader.json("build", "report.docx", "talk.pptx", "--frozen")
    assert not any(item["written"] for item in again["documents"]) and not gate.requests()
    assert {item["wfid"] for item in reader.json("trace", "report.docx")} == {wfid}
