"""`trace` and `verify` on every kind of file and result, from one project."""

import base64
import hashlib
import json
import re
import shutil
import zipfile
from collections import Counter

import docx
import pypdf
import pytest
from bs4 import BeautifulSoup

from latex.helpers import ENGINES, article
from office.helpers import through_libreoffice
from provenance.planted import type_into_office_files
from provenance.tampering import (
    alone,
    blotted,
    edit_page,
    edit_zip,
    failed,
    failures,
    replaced,
    verdicts,
    verify_together,
)
from support import BIN, Project, need
from vt_publish import image_labels, tracing
from vt_publish.labels import as_text, checksum
from vt_publish.tracing.report import report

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
    \vtset\unused[filename=stats.py]{mean:.5f}
    \vtset\low[filename=stats.py, params={scale=-2}]{mean:.6f}
    Or \num[round-mode=places, round-precision=3]{\low}.

    \makebox[0pt][l]{\vistrail[filename=stats.py, params={scale=-2}]{width=3cm}}\raisebox{1cm}{(a)}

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
SHOWS = ["value"] * 8 + ["figure"] * 5 + ["table"] * 2 + ["output"] * 2
SIUNITX = r"\usepackage{siunitx}\begin{document}"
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

    .. only:: html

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
    project.write("paper.tex", article(PAPER).replace(r"\begin{document}", SIUNITX))
    project.write(
        "site/conf.py",
        'extensions = ["vt_publish_sphinx"]\nvt_high_density = True\nproject = "tides"',
    )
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


def typeset(engine):
    def make(project, folder):
        project.call(engine, "-interaction=nonstopmode", f"-output-directory={folder}", "paper.tex")
        return folder / "paper.pdf"

    return make


def edited_pdf(edit):
    def make(project, folder):
        edit_page(path := alone(project / "paper.pdf", folder), edit)
        return path

    return make


def swap_and_edit(content, page):
    first, second = re.findall(rb"/Im\d+ Do", content)[1:3]
    content = replaced(replaced(content, second, first), b"6.000", b"6.001")
    return replaced(content, b"4.50", b"4.60")


def edit_macros(content, page):
    """One loses a digit, and the other its sign: the last minus before the pictures."""
    head, picture, tail = replaced(content, b"6.0000", b"6.0010").partition(b" Do")
    start, _, end = head.rpartition(rb"\000")
    return start + end + picture + tail


def unmark_picture(content, page):
    return re.sub(rb"/VTFrom<<[^<>]*>>DP(?=[^<]*/Im\d+ Do)", b"", content, count=1)


def from_sphinx(project, folder):
    project.call(BIN / "sphinx-build", "-q", "-b", "latex", "site", folder)
    project.call("pdflatex", "-interaction=nonstopmode", "tides.tex", cwd=folder)
    return folder / "tides.pdf"


def edited_office_file(name):
    def edit(member, content):
        if member.endswith(".svg"):
            return content
        if "media/image-" in member and b'"scale":2' not in content:
            return blotted(content)
        return content.replace(b">6.000<", b">6.500<").replace(b">4.5<", b">4.6<")

    def make(project, folder):
        edit_zip(path := alone(project / name, folder), edit)
        return path

    return make


def edited_site(project, folder):
    site = shutil.copytree(project / "site/_build/html", folder / "site")
    page = (site / "index.html").read_text()
    dense = site / re.search(r'srcset="(\S+)', page)[1]
    dense.write_bytes(blotted(dense.read_bytes()))
    for old, new in [(">6.000<", ">6.500<"), (">4.5<", ">4.6<"), (">2.5<", ">2.6<")]:
        page = replaced(page, old, new)
    (site / "index.html").write_text(re.sub(r"_images/\w+\.svg", "../../secret.svg", page))
    return site


def edited_markdown(project, folder):
    shutil.copytree(project / "vistrails-images", folder / "vistrails-images")
    page = alone(project / "notes.built.md", folder)
    page.write_text(replaced(page.read_text(), "| 4.5 |", "| 4.6 |"))
    return page


OFFICE = ("report.docx", "talk.pptx")
HONEST = {
    **{engine: typeset(engine) for engine in ENGINES},
    "sphinx pdf": from_sphinx,
    "site": lambda project, _: project / "site/_build/html",
    "image": lambda project, _: project / "out/stats-1.jpg",
}
TAMPERED = {  # Each with what must be caught.
    "pdf": (edited_pdf(swap_and_edit), ["figure", "table", "value"]),
    "macros": (edited_pdf(edit_macros), ["value", "value"]),
    **{name: (edited_office_file(name), ["figure", "table", "value"]) for name in OFFICE},
    "edited site": (edited_site, ["figure", "figure", "output", "table", "value"]),
    "markdown": (edited_markdown, ["table"]),
}


@pytest.fixture(scope="module")
def copies(project, tmp_path_factory):
    """Each in a folder of its own."""
    makers = HONEST | {name: make for name, (make, _) in TAMPERED.items()}
    return {name: make(project, tmp_path_factory.mktemp("copy")) for name, make in makers.items()}


@pytest.fixture(scope="module")
def checked(project, copies):
    return verify_together(project, copies)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_pdf_from_plain_tex_is_traced_alone_and_verifies(project, copies, checked, engine):
    project.ran()
    items = project.json("trace", "paper.pdf", cwd=copies[engine].parent)

    assert project.ran() == []
    assert sorted(item["shows"] for item in items) == sorted(SHOWS)
    assert (items[1]["page"], items[1]["params"]) == (1, {"scale": -2})
    assert tides_of(items[0]) == [hashlib.sha256(TIDES.encode()).hexdigest()]
    assert "pandas" in items[0]["packages"] and items[-1]["page"] > 1
    assert "top * 2" not in json.dumps(items)
    attached = [item.found.sources["helper.py"] for item in checked[engine] if item.found.sources]
    assert attached[0].startswith("def double")
    # Three macros and raw LaTeX have no place, and the author has lettered one figure.
    statuses = Counter(item.status for item in checked[engine])
    assert statuses == {"identical": len(SHOWS) - 5, "equal": 5}


@pytest.mark.parametrize(("name", "count"), [("sphinx pdf", 5), ("site", 6), ("image", 1)])
def test_an_untouched_file_verifies(checked, name, count):
    assert [item.ok for item in checked[name]] == [True] * count


@pytest.mark.parametrize("name", TAMPERED)
def test_a_swapped_picture_or_an_edited_number_sign_or_cell_is_caught(checked, name):
    assert failed(checked[name]) == [(kind, "different") for kind in TAMPERED[name][1]]


def test_the_report_shows_both_pictures_and_no_others_as_failed(checked):
    sections = BeautifulSoup(report("paper.pdf", checked["pdf"]), "html.parser").select(".failed")
    assert [len(section.select("img[src^='data:']")) for section in sections] == [0, 2, 0]


def test_a_number_that_is_painted_over_is_caught(project, tmp_path):
    path = edited_pdf(lambda text, _: text + b" 1 g 0 600 612 200 re f")(project, tmp_path)

    assert tracing.read(path, contents=True)[0].faults == ["something else is drawn over it"]
    assert not any(item.faults for item in tracing.read(project / "paper.pdf", contents=True))


def test_a_picture_that_has_lost_its_label_is_known_by_its_link(project, tmp_path):
    def unmark_all(content, page):
        return re.sub(rb"/VT\w+<<[^<>]*>>DP", b"", content)

    (*_, lost) = tracing.read(edited_pdf(unmark_picture)(project, tmp_path), contents=True)
    assert "removed, replaced or unmarked" in lost.problem

    path = alone(project / "paper.pdf", tmp_path)
    for number in range(len(pypdf.PdfReader(path).pages)):
        edit_page(path, unmark_all, number)
    first, *_ = project.json("trace", path)
    assert (first["result"], first["params"]) == (lost.linked, {"scale": -2})


def test_office_files_are_traced_and_checked_after_libreoffice(project, tmp_path):
    paths = {name: alone(project / name, tmp_path / "sent") for name in OFFICE}

    def items():
        return [[item.to_json() for item in tracing.read(path)] for path in paths.values()]

    before = items()
    through_libreoffice(*paths.values())
    after = items()

    assert [item["heading"] for item in after[0]] == ["Findings"] * 4
    assert [item["slide"] for item in after[1]] == [1, 2, 3, 4]
    for old, new, path in zip(before, after, paths.values(), strict=True):
        assert [item | {"place": ""} for item in old] == [item | {"place": ""} for item in new]
        assert all(map(tides_of, new))
        edit_zip(path, lambda _, content: content.replace(b"6.000", b"6.500"))
    for found in verify_together(project, paths).values():
        assert failed(found) == [("value", "different")]


def test_a_web_page_or_built_markdown_is_traced_alone(project, tmp_path):
    items = traced(project, "site/_build/html/index.html", tmp_path)
    assert [item["heading"] for item in items] == ["Tides"] + ["Details"] * 5
    assert all(map(tides_of, items[:-1]))

    items = traced(project, "notes.built.md", tmp_path)
    assert [item["shows"] for item in items] == ["figure", "table", "output"]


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
