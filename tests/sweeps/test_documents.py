"""`sweep=` in documents: one project with every type, built once and then changed step by step."""

import re
import shutil

import docx
import pptx
import pypdf
import pytest
from pptx.util import Inches

from remote.helpers import PICTURE
from server.serving import Server
from support import Project, need

GRID = "filename=tides.py, sweep={year=[2019, 2020], site=[Oban, Wick]}"
TABLE = f"{GRID}, output=mean, formats={{mean=.1f}}"
DOCUMENTS = ("paper.tex", "site", "report.docx", "talk.pptx")


def write_paper(project, *references):
    body = "\n\n".join(rf"\vistrail[{options}]{{}}" for options in references)
    head = "\\documentclass{article}\n\\usepackage{vistrails}\n\\begin{document}\n"
    project.write("paper.tex", f"{head}{body}\n\\end{{document}}\n")


def write_report(project, *references):
    report = docx.Document()
    for options in references:
        report.add_paragraph(f"{{{{vistrail: {options}}}}}")
    report.save(project / "report.docx")


def paper_text(project):
    return " ".join(page.extract_text() for page in pypdf.PdfReader(project / "paper.pdf").pages)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    need("pdflatex")
    folder = tmp_path_factory.mktemp("grids")
    project = Project(folder / "project")
    project.env = {"VT_PUBLISH_STATE": str(folder / "state")}
    project.write(
        "tides.py",
        f"""
        # %%
        import matplotlib.pyplot as plt
        # %%
        year, site = 2000, "Oban"
        {project.mark("point")}
        mean = float(open(f"{{site}}.txt").read()) + year
        plt.figure(figsize=(3, 2), layout="tight").gca().bar(["mean"], [mean])
        """,
    )
    project.write("Oban.txt", "0.5")
    project.write("Wick.txt", "0.7")
    write_paper(project, GRID, TABLE)
    write_report(project, GRID, TABLE)
    project.write("site/conf.py", 'extensions = ["vt_publish_sphinx"]\n')
    directive = ".. vistrail:: ../tides.py\n   :sweep: year=2019..2020, site=[Oban, Wick]\n"
    project.write("site/index.rst", f"Tides\n=====\n\n{directive}\n{directive}   :output: mean\n")
    talk = pptx.Presentation()
    for options in (GRID, TABLE):
        shapes = talk.slides.add_slide(talk.slide_layouts[6]).shapes
        box = shapes.add_textbox(Inches(1), Inches(1), Inches(8), Inches(5.5))
        box.text = f"{{{{vistrail: {options}}}}}"
    talk.save(project / "talk.pptx")
    try:
        project.vt("build", *DOCUMENTS)
        yield project
    finally:
        project.vt("stop")


@pytest.fixture
def clone(built, make_project):
    project = make_project("clone")
    private = shutil.ignore_patterns(".vt-publish", "_build", "paper.pdf")
    shutil.copytree(built.root, project.root, dirs_exist_ok=True, ignore=private)
    project.log = built.log
    project.ran()
    return project


def test_one_run_of_each_point_gives_grids_and_native_tables_in_every_document(built):
    assert built.ran() == ["point"] * 4
    assert re.search(r"year = 2019(?s:.*)2020\.5\s+2020\.7", paper_text(built))
    report = docx.Document(built / "report.docx")
    assert len(report.inline_shapes) == 1
    assert "2019.7" in report.element.xml
    slides = pptx.Presentation(built / "talk.pptx").slides
    assert slides[0].shapes[0].image.ext == "png"
    assert slides[1].shapes[0].table.cell(3, 2).text == "2020.7"


@pytest.mark.parametrize(
    "folder", ["vistrails-results/paper-tex", "site/_build/html/_provenance", "pages"]
)
def test_the_grids_page_leads_to_a_page_for_each_cell(built, folder):
    if folder == "pages":
        built.vt("export", "paper.tex", "--to", "site", "-o", folder)
    pages = [path.read_text() for path in (built / folder).glob("*.html")]
    grid = next(page for page in pages if "<h2>Cells</h2>" in page and "figure" in page)

    cells = re.findall(r'<td>(\d+)</td><td>(\w+)</td><td><a href="(\w+\.html)"', grid)

    assert len(cells) == 4
    for year, site, name in cells:
        page = (built / folder / name).read_text()
        assert f"<code>{year}</code>" in page
        assert f"{site}.txt" in page


@pytest.mark.parametrize("file", ["paper.pdf", "talk.pptx"])
def test_a_published_grid_names_its_cells_and_inputs(built, file):
    grid = built.json("trace", file)[0]

    assert grid["points"][1]["params"] == {"year": 2019, "site": "Wick"}
    assert [item["path"] for item in grid["inputs"]] == ["Oban.txt", "Wick.txt"]


def test_a_clone_without_the_data_builds_frozen_and_with_plain_tex(clone):
    (clone / "Wick.txt").unlink()
    stored = (clone / "vistrails-results/paper-tex/results.jsonl").read_bytes()

    clone.vt("build", "--frozen", "--results-only", *DOCUMENTS)
    clone.call("pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex")

    assert "site = Wick" in paper_text(clone)
    assert clone.ran() == []
    assert (clone / "vistrails-results/paper-tex/results.jsonl").read_bytes() == stored


def test_a_changed_input_is_named_and_runs_only_its_points(clone):
    clone.vt("status", "report.docx")
    picture = docx.Document(clone / "report.docx").part.package.image_parts
    clone.write("Wick.txt", "900")

    status = clone.vt("status", "report.docx", expect=1).stdout
    clone.vt("build", "--frozen", "report.docx", expect=1)
    clone.vt("build", "report.docx")

    assert "Wick.txt changed (year=2019, site=Wick; year=2020, site=Wick)" in status
    assert clone.ran() == ["point"] * 2
    report = docx.Document(clone / "report.docx")
    assert "2920.0" in report.element.xml
    assert [p.sha1 for p in report.part.package.image_parts] != [p.sha1 for p in picture]
    clone.vt("status", "report.docx")


def test_a_failed_point_fails_the_build_and_is_named(bench):
    bench.write("divide.py", "k = 1\ny = 12 // k\n")
    write_report(bench, "filename=divide.py, output=y, sweep={k=0..2}")

    done = bench.vt("build", "report.docx", expect=1)

    assert "at 1 of 3 points (k=0): divide.py raised ZeroDivisionError" in done.stderr
    bench.vt("status", "report.docx", expect=1)


def test_a_sweep_typed_in_an_office_file_stays_inside_the_project(bench):
    secret = bench.root.with_name("secret.txt")
    secret.write_text("private")
    bench.write("shown.txt", "public")
    bench.write("echo.py", f"path = ''\n{bench.mark('echo')}\ny = open(path).read()\n")
    write_report(bench, "filename=echo.py, output=y, sweep={path=[shown.txt, ../secret.txt]}")

    done = bench.vt("build", "report.docx", expect=1)

    assert "outside the project" in done.stderr
    assert "private" not in docx.Document(bench / "report.docx").element.xml
    assert len(bench.ran()) <= 1


def test_tables_of_versions_are_stacked_and_hidden_columns_are_not_stored(bench):
    frame = "import pandas as pd\nt = pd.DataFrame({'n': [11], 'name': ['Morag']})\n"
    bench.write("frame.py", frame)
    bench.vt("tag", "frame.py", "old")
    bench.edit("frame.py", "11", "22")
    bench.vt("tag", "frame.py", "new")
    bench.write(
        "page.md", '<vistrail filename="frame.py" output="t" columns="n" sweep="tag=[old, new]"/>'
    )

    bench.vt("build", "page.md", "-o", "out/page.md")

    assert re.search(r"old\W+(?s:.*)11(?s:.*)new(?s:.*)22", (bench / "out/page.md").read_text())
    manifest = next(bench.root.glob("**/page-md/results.jsonl")).read_text()
    assert not any("Morag" in line for line in manifest.splitlines() if line.startswith('{"entry'))


def test_a_sweep_of_versions_does_not_follow_edits_even_in_plain_tex(bench):
    need("pdflatex")
    for tag, number in (("old", 11), ("new", 22)):
        bench.write("number.py", f"y = {number}\n")
        bench.vt("tag", "number.py", tag)
    write_paper(bench, "filename=number.py, output=y, sweep={tag=[old, new]}")
    bench.vt("build", "paper.tex")
    bench.write("number.py", "y = 33\n")

    bench.call("pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex")

    assert paper_text(bench).split()[:6] == ["tag", "y", "old", "11", "new", "22"]


def test_a_shared_servers_workflow_is_swept_and_its_cells_link_there(project, tmp_path):
    with Server(tmp_path) as server:
        server.serve(project).write("colour.py", PICTURE)
        wfid = project.json("add", "colour.py", "--server")["wfid"]
        (project / "colour.py").unlink()
        project.write("vt-publish.toml", f'server = "{server.url}"\n')
        write_report(project, f"wfid={wfid}, sweep={{colour=[blue, green]}}")

        points = project.json("sweep", wfid, "--param", "colour=blue,green")
        project.vt("build", "report.docx")
        project.vt("status", "report.docx")

    assert len({point["images"][0] for point in points}) == 2
    (page,) = project.root.glob("vistrails-results/*/*.html")
    assert page.read_text().count(f'href="{server.url}/') == 2
    project.vt("build", "--frozen", "report.docx")
