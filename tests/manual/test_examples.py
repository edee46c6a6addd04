"""The tutorials and the moving guides work as printed. Their code is taken from the pages."""

import shlex
import shutil
import sys
import zipfile

import docx
import nbformat
import pptx
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from manual.following import DATA, SCRIPT, begin, follow, read_pdf, write
from manual.pages import blocks
from support import need, shared


def read_site(folder, page="index"):
    html = (folder / "_build" / "html" / f"{page}.html").read_text(encoding="utf-8")
    body = BeautifulSoup(html, "lxml").select_one("[role=main]")
    return " ".join(body.get_text().split()), len(body.select("img"))


def test_get_started(reader, folder):
    follow(reader, folder, *blocks("start.md", "Ask for its results", "console"))

    assert (folder / "figures" / "tides-1.png").read_bytes().startswith(b"\x89PNG")
    assert reader.json("run", "tides.py", "--output", "mean", cwd=folder)["executed"] == []


def test_the_latex_tutorial(reader, folder):
    need("pdflatex")
    (paper,) = blocks("latex.md", "Do it", "latex")
    write(folder, {"paper.tex": paper})
    follow(reader, folder, *blocks("latex.md", "Do it", "console"))
    text, figures = read_pdf(folder / "paper.pdf")
    assert "height is 0.83 m" in text and "2021 0.6 1.9" in text and figures == 1

    (more,) = blocks("latex.md", "Write code in the paper", "latex")
    paper = paper.replace(r"\begin{document}", r"\usepackage{siunitx}\begin{document}")
    write(folder, {"paper.tex": paper.replace(r"\end{document}", more + r"\end{document}")})
    reader.vt("build", "paper.tex", cwd=folder)
    text, figures = read_pdf(folder / "paper.pdf")
    assert "All 6 readings" in text and "peak is 1.9 m" in text and figures == 2

    follow(reader, folder, *blocks("latex.md", "Send it", "console"))
    assert "paper.tex" in zipfile.ZipFile(folder / "submission.zip").namelist()


def test_the_sphinx_tutorial(reader, folder):
    site = begin(folder / "docs")
    conf, rst, console, myst = blocks("sphinx.md", "Show a script's figure")
    write(site, {"conf.py": conf, "index.rst": f"Tides\n=====\n\n{rst}"})
    follow(reader, folder, console)
    text, figures = read_site(site)
    assert "In Fig. 1 the mean is 1.10 m" in text and figures == 1

    (cells,) = blocks("sphinx.md", "Write code in the page", "rst")
    conf += "extensions.append('myst_parser')\n"
    index = "Tides\n=====\n\n.. toctree::\n\n   cells\n   myst\n"
    write(site, {"conf.py": conf, "index.rst": index, "myst.md": f"# MyST\n\n{myst}"})
    write(site, {"cells.rst": f"Cells\n=====\n\n{cells}"})
    reader.vt("build", site)
    assert "The mean is 0.83 m" in read_site(site, "myst")[0]
    text, figures = read_site(site, "cells")
    assert "Together they reach 1.46 m" in text and figures == 1


def test_the_word_tutorial(reader, folder):
    typed, first, second = blocks("office.md", "Do it")
    report = docx.Document()
    for line in typed.strip().split("\n\n"):
        report.add_paragraph(line)
    report.save(folder / "report.docx")

    follow(reader, folder, first)
    write(folder, {"tides.csv": DATA.replace("1.6", "1.9")})
    follow(reader, folder, second)

    report = docx.Document(folder / "report.docx")
    assert report.paragraphs[0].text == "The mean height is 0.93 m."
    assert len(report.inline_shapes) == len(report.tables) == 1


def test_the_same_placeholders_work_on_slides(reader, folder):
    deck = pptx.Presentation()
    for line in blocks("office.md", "Do it", "text")[0].strip().split("\n\n"):
        shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
        shapes.add_textbox(0, 0, deck.slide_width, deck.slide_height).text = line
    deck.save(folder / "talk.pptx")

    reader.vt("build", "talk.pptx", cwd=folder)

    value, figure, table = (s.shapes[0] for s in pptx.Presentation(folder / "talk.pptx").slides)
    assert value.text == "The mean height is 0.83 m."
    assert figure.image.ext == "png" and table.has_table


def test_office_results_without_typing_placeholders(reader, folder):
    commands, calls = blocks("office.md", "Without typing placeholders")
    report, deck = docx.Document(), pptx.Presentation()
    report.add_paragraph("{{vtvalue: [filename=tides.py] mean:.2f}}")
    report.add_heading("Results")
    report.save(folder / "report.docx")
    for _ in range(4):
        slide = deck.slides.add_slide(deck.slide_layouts[6])
    box = slide.shapes.add_textbox(0, 0, deck.slide_width, deck.slide_height)
    box.text = "{{vistrail: filename=tides.py, output=summary}}"
    deck.save(folder / "talk.pptx")
    version = reader.json("show", "tides.py", cwd=folder)["version"]

    for command in commands.replace("3f9a1c20", version).splitlines():
        reader.vt(*shlex.split(command, comments=True)[1:], cwd=folder)
    write(folder, {"calls.py": calls})
    listed = reader.call(sys.executable, "calls.py", cwd=folder).stdout

    assert len(listed.splitlines()) == 3
    assert docx.Document(folder / "report.docx").paragraphs[0].text == "1.10"
    assert docx.Document(folder / "submitted.docx").inline_shapes[0].width.cm == 8


def test_the_markdown_tutorial(reader, folder):
    page, console = blocks("markup.md", "Do it")
    write(folder, {"tides.md": page})

    follow(reader, folder, console)

    built = (folder / "site" / "tides.md").read_text(encoding="utf-8")
    shown = BeautifulSoup(MarkdownIt().enable("table").render(built), "lxml")
    assert "The mean is 0.83 m." in shown.get_text() and shown.table
    assert (folder / "site" / shown.img["src"]).is_file()


def test_the_python_examples(reader, folder):
    write(folder, {"calls.py": "\n".join(blocks("python.md", None, "python"))})

    value, state = reader.call(sys.executable, "calls.py", cwd=folder).stdout.splitlines()

    assert float(value.split()[0]) == pytest.approx(1.1) and state == "complete array([2., 1.])"


def test_moving_from_pythontex(reader, folder):
    need("pdflatex")
    write(folder, {"paper.tex": blocks("moving.md", "From PythonTeX", "latex")[0]})

    reader.vt("build", "paper.tex", cwd=folder)

    text, figures = read_pdf(folder / "paper.pdf")
    assert "Thereare6readings" in text.replace(" ", "") and "highest is 1.9 m" in text
    assert figures == 1


@pytest.mark.parametrize(
    ("heading", "shown"),
    [
        ("From Quarto", "In the figure, the highest is 1.9 m"),
        ("From MyST-NB", "The mean is 0.83 m"),
        ("From jupyter-sphinx", "6 readings"),
        ("From Matplotlib's plot directive", 'pd.read_csv("tides.csv")'),
    ],
    ids=["quarto", "myst_nb", "jupyter_sphinx", "plot_directive"],
)
def test_moving_a_site(reader, folder, heading, shown):
    conf, page = blocks("moving.md", heading)
    name = "index.md" if "myst_parser" in conf else "index.rst"
    write(folder, {"conf.py": conf, name: page})
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SCRIPT)])
    nbformat.write(notebook, folder / "analysis.ipynb")

    reader.call("sphinx-build", "-W", "-q", ".", "_build/html", cwd=folder)

    text, figures = read_site(folder)
    assert shown in text and figures == 1


def test_moving_from_vistrails(reader, folder):
    need("pdflatex")
    paper, commands = blocks("moving.md", "From VisTrails")
    write(folder, {"paper.tex": paper})
    shutil.copyfile(shared("vistrails") / "files" / "mpl_bar_ex1.vt", folder / "plots.vt")

    for command in commands.splitlines():
        reader.vt(*shlex.split(command)[1:], cwd=folder)

    assert read_pdf(folder / "paper.pdf")[1] == 1
