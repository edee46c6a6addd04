"""Real VTK and matplotlib vistrails appear in each type of document, and link to their origin."""

import io
import json
import re
import shutil
import zipfile

import docx
import pptx
import pypdf
import pytest
from PIL import Image

from legacy.building import one_project
from support import need, shared

pytest.importorskip("vtkmodules")

SOURCES = {"head.vt": "volume rendering", "mpl_contour.vt": None}
OPTIONS = [f"filename={name}" + (f", tag={tag}" if tag else "") for name, tag in SOURCES.items()]
PLACEHOLDERS = [f"{{{{vistrail: {options}, width=9cm}}}}" for options in OPTIONS]
BASE = "https://example.org/paper/"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = shared("vistrails") / "files"
    urls = json.loads((files / "data" / "urls.json").read_bytes())
    mirrors = "".join(f'"{url}" = "{files / "data" / name}"\n' for url, name in urls.items())
    for project in one_project(tmp_path_factory):
        project.write("vt-publish.toml", f'link_base = "{BASE}"\n[mirrors]\n{mirrors}')
        for name in SOURCES:
            shutil.copy(files / name, project.root)
        yield project


def assert_traceable(project, document, links, base=BASE):
    results = project.json("trace", document)
    assert [item["workflow"] for item in results] == list(SOURCES)
    for item in results:
        assert any(link.startswith(base) and item["result"] in link for link in links)


def assert_head_and_contours(pictures):
    """The head is on black, and the contours are on white."""
    pictures = [Image.open(io.BytesIO(data)).convert("RGB") for data in pictures]
    assert sorted(picture.getpixel((0, 0)) for picture in pictures) == [(0, 0, 0), (255, 255, 255)]
    assert all(len(picture.getcolors(1 << 24)) > 100 for picture in pictures)


def check_office(project, name):
    project.vt("build", name)
    with zipfile.ZipFile(project / name) as file:
        parts = {member: file.read(member) for member in file.namelist()}
    relations = "".join(data.decode() for part, data in parts.items() if part.endswith(".rels"))
    assert_head_and_contours(data for part, data in parts.items() if "/media/" in part)
    assert_traceable(project, name, re.findall(r'Target="([^"]+)"', relations))


def test_a_paper_shows_them(project):
    need("pdflatex")
    body = "\n\n".join(rf"\vistrail[{options}]{{width=9cm}}" for options in OPTIONS)
    preamble = r"\documentclass{article}\usepackage{vistrails}"
    project.write("paper.tex", f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n")

    project.vt("build", "paper.tex")

    (page,) = pypdf.PdfReader(project / "paper.pdf").pages
    assert len(page.images) == 1 and "1.5" in page.extract_text()  # The plot stays a drawing.
    links = [link.get_object()["/A"]["/URI"] for link in page["/Annots"]]
    assert_traceable(project, "paper.pdf", links)


def test_a_site_shows_them(project):
    project.write("site/conf.py", 'extensions = ["vt_publish_sphinx"]')
    directives = (
        f".. vistrail:: ../{name}\n" + (f"   :tag: {tag}\n" if tag else "")
        for name, tag in SOURCES.items()
    )
    project.write("site/index.rst", "\n".join(["Old figures\n===========\n", *directives]))

    project.vt("build", "site")

    site = project / "site/_build/html"
    page = (site / "index.html").read_text(encoding="utf-8")
    pictures = re.findall(r'<img [^>]*src="([^"]+)"', page)
    assert_head_and_contours((site / name).read_bytes() for name in pictures)
    links = [link for link in re.findall(r'href="([^"]+)"', page) if (site / link).is_file()]
    assert_traceable(project, site / "index.html", links, base="_provenance/")


def test_a_report_shows_them(project):
    report = docx.Document()
    for placeholder in PLACEHOLDERS:
        report.add_paragraph(placeholder)
    report.save(project / "report.docx")

    check_office(project, "report.docx")


def test_a_deck_shows_them(project):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for left, placeholder in zip((1, 13), PLACEHOLDERS, strict=True):
        shapes.add_textbox(*map(pptx.util.Cm, (left, 4, 11, 9))).text_frame.text = placeholder
    deck.save(project / "talk.pptx")

    check_office(project, "talk.pptx")
