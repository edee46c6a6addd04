"""`trace` and `verify` on every kind of file and result, from one project."""

import base64
import hashlib
import json
import re
import shutil
import zipfile

import docx
import pypdf
import pytest
from bs4 import BeautifulSoup

from latex.helpers import ENGINES, article
from office.helpers import through_libreoffice
from provenance.planted import type_into_office_files
from provenance.tampering import alone, blotted, edit_page, edit_zip, failures, replaced, verdicts
from support import Project, need
from vt_publish import image_labels, tracing
from vt_publish.labels import as_text, checksum

TIDES = "hour,height\n0,1.0\n1,2.0\n2,4.5\n"
STATS = """
    import glob
    import matplotlib.pyplot as plt
    import pandas as pd
    from helper import double

    scale = 1
    data = pd.read_csv("tides.csv")
    mean = scale * double(data.height.mean()) + len([open(n).read() for n in glob.glob("raw/*")])
    word = "Île d’Yeu_1 & <off>-shore 5% µ"
    long = pd.DataFrame({"n": range(70), "x": [-n / 8 for n in range(70)]})
    plt.figure(figsize=(3, 2)).gca().plot(data.height * scale)
    print("total:", data.height.sum(), "and a line of words that is long enough to be wrapped")
    open("made.txt", "w").write(str(mean))
"""
PAPER = r"""
    \section{Mean \vtvalue[filename=stats.py]{mean:.3f}}
    Then $x = \vtvalue[filename=stats.py, params={scale=-2}]{mean:.2f}$ at
    \vtvalue[filename=stats.py]{word}. \vtset\m[filename=stats.py]{mean:.4f} It is \m.

    \rotatebox{30}{\vistrail[filename=stats.py]{width=3cm}}
    \vistrail[filename=stats.py, format=png, embedworkflow]{width=3cm}
    \vistrail[filename=stats.py, format=jpg, dpi=50]{width=3cm}
    \resizebox{2cm}{!}{\vistrail[filename=stats.py, output=data, formats={height=.2f}]{}}

    \vistrail[filename=stats.py, output=long]{}
    \vistrail[filename=stats.py, output=stdout]{}
    \begin{vtcell}
    import pandas as pd
    top = pd.read_csv("tides.csv").height.max()
    \end{vtcell}
    \begin{vtcell}[latex]
    print(r"\textbf{%.2f}" % (top * 3))
    \end{vtcell}
    \begin{vtfigure}
    pd.Series([0, top]).plot(figsize=(2, 2))
    \end{vtfigure}
    Twice \vtvalue{top * 2 + 0.125}, and \vtvalue[filename=later.py]{text}.
"""
SHOWS = ["value"] * 5 + ["value"] + ["figure"] * 4 + ["table"] * 2 + ["output"] * 2
PAGE = """
    Tides
    =====

    The mean is :vtvalue:`[filename=../stats.py] mean:.3f`.

    Details
    -------

    .. vistrail:: ../stats.py

       Twice :vtvalue:`[filename=../stats.py, params={scale=2}] mean:.1f`.

    .. vistrail:: ../stats.py
       :output: data

    .. vistrail:: ../stats.py
       :format: svg

    .. vt-cell::

       from IPython.display import Markdown
       print(6 * 7)
       Markdown("1. It is **%.1f**" % 2.5)
"""
TAGS = """
    # Notes

    <vistrail filename="stats.py"/>

    <vistrail filename="stats.py" output="data"/>

    <vistrail filename="stats.py" output="stdout"/>
"""
PLACEHOLDERS = [
    "The mean is {{vtvalue: [filename=stats.py] mean:.3f}} metres here.",
    "{{vistrail: filename=stats.py}}",
    "{{vistrail: filename=stats.py, output=data}}",
    "{{vistrail: filename=stats.py, format=svg, params={scale=2}}}",
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    need(*ENGINES)
    folder = tmp_path_factory.mktemp("traced")
    project = Project(folder / "project")
    project.env = {"VT_PUBLISH_STATE": str(folder / "state"), "VT_PUBLISH_SERVER": ""}
    project.write("tides.csv", TIDES)
    project.write("raw/a.txt", "a")
    project.write("helper.py", "def double(x):\n    return 2 * x\n")
    project.write("stats.py", f"{STATS}    {project.mark('stats')}\n")
    project.write("later.py", 'text = "read " + open("made.txt").read()')
    project.write("paper.tex", article(PAPER))
    project.write("site/conf.py", 'extensions = ["vt_publish_sphinx"]\nvt_high_density = True')
    project.write("site/index.rst", PAGE)
    project.write("notes.md", TAGS)
    type_into_office_files(project, PLACEHOLDERS)
    try:
        project.vt("build", "paper.tex", "site", "report.docx", "talk.pptx", "notes.md")
        project.vt("run", "stats.py", "--out", "out", "--format", "jpg")
        yield project
    finally:
        project.vt("stop")


def traced(project, path, folder):
    copy = alone(project / path, folder)
    return project.json("trace", copy.name, cwd=folder)


def tides_of(item):
    return [read["sha256"] for read in item["inputs"] if read["path"] == "tides.csv"]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_pdf_from_plain_tex_is_traced_alone_and_verifies(project, tmp_path, engine):
    project.call(engine, "-interaction=nonstopmode", f"-output-directory={tmp_path}", "paper.tex")
    project.ran()
    items = project.json("trace", "paper.pdf", cwd=tmp_path)

    assert project.ran() == []
    assert sorted(item["shows"] for item in items) == sorted(SHOWS)
    assert (items[1]["page"], items[1]["params"]) == (1, {"scale": -2})
    assert tides_of(items[0]) == [hashlib.sha256(TIDES.encode()).hexdigest()]
    assert "pandas" in items[0]["packages"] and items[-1]["page"] > 1
    assert "top * 2" not in json.dumps(items)
    found = tracing.read(tmp_path / "paper.pdf", contents=True)
    attached = [item.sources["helper.py"] for item in found if item.sources]
    assert attached[0].startswith("def double")
    statuses = [item["status"] for item in verdicts(project, tmp_path / "paper.pdf")]
    assert statuses.count("identical") == len(SHOWS) - 2  # A macro and raw LaTeX have no place.


def test_an_edited_number_cell_or_picture_in_a_pdf_is_caught(project, tmp_path):
    def edit(content, page):
        first, second = re.findall(rb"/Im\d+ Do", content)[:2]
        content = replaced(replaced(content, second, first), b"6.000", b"6.001")
        return replaced(content, b"4.50", b"4.60")

    edit_page(path := alone(project / "paper.pdf", tmp_path), edit)
    found = failures(project, path, "--report", report := tmp_path / "report.html")

    assert found == [("figure", "different"), ("table", "different"), ("value", "different")]
    failed = BeautifulSoup(report.read_text(), "html.parser").select(".failed")
    assert [len(section.select("img[src^='data:']")) for section in failed] == [0, 2, 0]


def test_a_number_that_is_painted_over_is_caught(project, tmp_path):
    cover = b" 1 g 0 600 612 200 re f"
    edit_page(path := alone(project / "paper.pdf", tmp_path), lambda text, _: text + cover)

    assert tracing.read(path, contents=True)[0].faults == ["something else is drawn over it"]
    assert not any(item.faults for item in tracing.read(project / "paper.pdf", contents=True))


def test_office_files_are_traced_and_checked_after_libreoffice(project, tmp_path):
    paths = [alone(project / name, tmp_path / "sent") for name in ("report.docx", "talk.pptx")]
    before = [project.json("trace", path.name, cwd=path.parent) for path in paths]
    through_libreoffice(*paths)
    after = [project.json("trace", path.name, cwd=path.parent) for path in paths]

    assert [item["heading"] for item in after[0]] == ["Findings"] * 4
    assert [item["slide"] for item in after[1]] == [1, 2, 3, 4]
    for old, new, path in zip(before, after, paths, strict=True):
        assert [item | {"place": ""} for item in old] == [item | {"place": ""} for item in new]
        assert all(map(tides_of, new))
        edit_zip(path, lambda _, content: content.replace(b"6.000", b"6.500"))
        assert failures(project, path) == [("value", "different")]


@pytest.mark.parametrize("name", ["report.docx", "talk.pptx"])
def test_a_swapped_picture_or_edited_text_in_an_office_file_is_caught(project, tmp_path, name):
    def edit(member, content):
        if member.endswith(".svg"):
            return content
        if "media/image-" in member and b'"scale":2' not in content:
            return blotted(content)
        return content.replace(b">6.000<", b">6.500<").replace(b">4.5<", b">4.6<")

    edit_zip(path := alone(project / name, tmp_path), edit)

    assert failures(project, path) == [(kind, "different") for kind in ("figure", "table", "value")]


def test_a_page_is_traced_alone_and_a_site_is_checked(project, tmp_path):
    items = traced(project, "site/_build/html/index.html", tmp_path / "page")
    assert [item["heading"] for item in items] == ["Tides"] + ["Details"] * 5
    assert all(map(tides_of, items[:-1]))
    assert len(verdicts(project, "site/_build/html")) == 6

    site = shutil.copytree(project / "site/_build/html", tmp_path / "site")
    page = (site / "index.html").read_text()
    dense = site / re.search(r'srcset="(\S+)', page)[1]
    dense.write_bytes(blotted(dense.read_bytes()))
    for old, new in [(">6.000<", ">6.500<"), (">4.5<", ">4.6<"), (">2.5<", ">2.6<")]:
        page = replaced(page, old, new)
    (site / "index.html").write_text(re.sub(r"_images/\w+\.svg", "../../secret.svg", page))

    kinds = ["figure", "figure", "output", "table", "value"]
    assert failures(project, site) == [(kind, "different") for kind in kinds]


def test_a_built_markdown_page_is_traced_and_checked(project, tmp_path):
    items = traced(project, "notes.built.md", tmp_path)
    assert [item["shows"] for item in items] == ["figure", "table", "output"]

    shutil.copytree(project / "vistrails-images", tmp_path / "vistrails-images")
    page = tmp_path / "notes.built.md"
    page.write_text(replaced(page.read_text(), "| 4.5 |", "| 4.6 |"))
    assert failures(project, page) == [("table", "different")]


def test_one_copied_image_is_traced_wherever_it_came_from(project, tmp_path):
    with zipfile.ZipFile(project / "report.docx") as archive:
        members = [name for name in archive.namelist() if "media/" in name]
        images = [archive.extract(name, tmp_path) for name in members]
    images += [*project.root.glob("site/_build/html/_images/*"), project / "out/stats-1.jpg"]
    images += project.root.glob("vistrails-results/paper-tex/*.[pj][dnp][fg]")
    kinds = set()
    for image in images:
        (found,) = tracing.read(shutil.copy(image, tmp_path / f"copy.{str(image)[-3:]}"))
        assert tides_of(found.to_json())
        kinds.add(str(image)[-3:])

    assert kinds == {"png", "jpg", "svg", "pdf"}
    assert [item["status"] for item in verdicts(project, "out/stats-1.jpg")] == ["identical"]


def test_uses_lists_results_and_documents_also_through_written_files(project):
    items = project.json("trace", "--uses", "raw/a.txt")

    documents = {item["document"] for item in items}
    assert documents == {"paper.tex", "site", "report.docx", "talk.pptx", "notes.md"}
    assert {(item["workflow"], *item["through"]) for item in items} == {
        ("stats.py",),
        ("later.py", "made.txt"),
    }
    assert project.json("trace", "--uses", "vt-publish.toml") == []


def test_an_old_file_verifies_from_the_archive_and_nothing_is_touched(project, tmp_path):
    moved = Project(shutil.copytree(project.root, tmp_path / "moved"))
    moved.env = project.env
    old = alone(moved / "report.docx", tmp_path)
    moved.write("tides.csv", TIDES + "3,9\n")
    moved.write("raw/b.txt", "b")
    moved.edit("helper.py", "2 *", "3 *")
    moved.edit("stats.py", "scale = 1", "scale = 5")
    for folder in ("vistrails-results", "site"):
        shutil.rmtree(moved / folder)

    def files():
        paths = (path for path in moved.root.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in paths if "-shm" not in path.name}

    (first, *_), before = moved.json("trace", old), files()
    project.ran()

    assert {item["status"] for item in verdicts(moved, old)} == {"identical"}
    assert project.ran() == ["stats", "stats"] and files() == before
    assert "scale = 1" in first["code"] and first["log"][0]["state"] == "complete"
    assert {"tides.csv changed", "the files in raw changed"} <= set(first["changes"])

    moved_store = moved / ".vt-publish/store/files"
    next(moved_store.glob(f"*/{tides_of(first)[0]}")).unlink()
    (reason,) = verdicts(moved, old, expect=1)[0]["reasons"]
    assert "tides.csv has changed" in reason


def forged(project, path, **fields):
    image, text = image_labels.take((project / "out/stats-1.jpg").read_bytes())
    label = json.loads(text) | fields
    path.write_bytes(image_labels.add(image, as_text(label | {"check": checksum(label)})))
    return path


def test_a_forged_label_is_reported_stays_text_and_runs_nothing(project, tmp_path):
    evil = "\x1b]0;x\x07<script>"
    known = forged(project, tmp_path / "known.jpg", params={evil: 2}, cell=evil)
    stranger = forged(project, tmp_path / "other.jpg", result="0" * 16)
    outside = forged(project, tmp_path / "out.jpg", result="0" * 16, workflow="../evil.py")
    (project.root.parent / "evil.py").write_text(project.mark("evil"))
    project.ran()

    shown = project.vt("trace", known, expect=1)
    checked = project.vt("verify", known, "--report", tmp_path / "r.html", expect=1)
    assert "forged" in shown.stderr and "forged" in checked.stdout
    assert "\x1b" not in shown.stdout + checked.stdout
    assert "<script>" not in (tmp_path / "r.html").read_text()
    named = ("--project", project.root)
    assert "--trust" in project.vt("verify", stranger, *named, expect=1).stdout
    assert "outside" in project.vt("verify", outside, *named, "--trust", expect=1).stdout
    assert project.ran() == []


def test_code_that_a_file_carries_runs_only_with_trust(make_project, tmp_path):
    author, reader = make_project("author"), make_project("reader")
    author.write("sum.py", f"{author.mark('sum')}\ntotal = 0.1 + 0.2")
    document = docx.Document()
    document.add_paragraph("{{vtvalue: [filename=sum.py, embedworkflow] total}}")
    document.save(author / "sum.docx")
    author.vt("build", "sum.docx")
    path = alone(author / "sum.docx", reader.root)
    edit_zip(path, lambda _, content: content.replace(b"0.30000000000000004<", b"0.3<"))
    author.ran()

    assert failures(reader, path) == [("value", "not reproducible")] and author.ran() == []
    (found,) = verdicts(reader, path, "--trust")
    assert found["status"] == "equal" and "1e-09" in found["reasons"][0]
    assert failures(reader, path, "--trust", "--tolerance", "0") == [("value", "different")]


def test_a_long_list_of_inputs_stands_once_in_a_pdf(make_project):
    many = make_project()
    for number in range(150):
        many.write(f"raw/{number}.txt", str(number))
    many.write("n.py", 'import glob\nn = sum(int(open(p).read()) for p in glob.glob("raw/*"))')
    many.write(
        "paper.tex", article(r"\vtvalue[filename=n.py]{n}\newpage\vtvalue[filename=n.py]{n:,}")
    )
    many.vt("build", "paper.tex")

    assert [len(item["inputs"]) for item in many.json("trace", "paper.pdf")] == [150, 150]
    assert len(pypdf.PdfReader(many / "paper.pdf").pages[1].get_contents().get_data()) < 2000

    many.write("vt-publish.toml", 'provenance = "none"')
    many.vt("build", "paper.tex")
    assert many.json("trace", "paper.pdf") == []


def test_files_without_results_or_with_damage_say_so(project, tmp_path):
    writer = pypdf.PdfWriter()
    writer.add_blank_page(9, 9)
    writer.write(tmp_path / "blank.pdf")
    docx.Document().save(tmp_path / "blank.docx")
    for path in (tmp_path / "blank.pdf", tmp_path / "blank.docx", "tides.csv"):
        assert "no results" in project.vt("trace", path).stderr
    assert "no results" in project.vt("verify", "tides.csv", expect=1).stderr

    def damage(content, page):
        return re.sub(rb"/Label\(\w{8}", b"/Label(" + base64.b64encode(b"broken"), content, count=1)

    edit_page(path := alone(project / "paper.pdf", tmp_path), damage)
    first, second, *_ = project.json("trace", path, expect=1)
    assert "damaged" in first["problem"] and second["result"]
    path.write_bytes(path.read_bytes()[:3000])
    assert "damaged" in project.vt("trace", path, expect=1).stderr
