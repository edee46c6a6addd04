"""diff, analogy and query, as an author uses them."""

import json
import shutil

import pytest
from PIL import Image

import vt_publish as vt
from support import need, shared

FLOWS = """
import vt_publish as vt

@vt.module
def numbers(count: int) -> list:
    return list(range(count))

@vt.module
def double(items: list) -> list:
    return [2 * item for item in items]

@vt.module
def total(items: list, start: int = 0) -> int:
    return sum(items, start)

@vt.workflow
def sums(count: int = 4):
    items = numbers(count)
    return {"sum": total(items)}
"""


def versions(project, name, **texts):
    """Each text as a tagged version."""
    for tag, text in texts.items():
        project.write(name, text)
        project.vt("tag", name, tag)


@pytest.fixture
def spx(project):
    files = shared("vistrails") / "files"
    mirrors = json.loads((files / "data" / "urls.json").read_text())
    lines = [f'"{url}" = "{(files / "data" / name).as_posix()}"' for url, name in mirrors.items()]
    project.write("vt-publish.toml", "\n".join(["[mirrors]", *lines]))
    return files / "spx.vt"


def test_a_diff_pairs_modules_that_were_added_separately_and_lists_parameters(project):
    files = shared("vistrails") / "files"
    head = project.json("diff", files / "head.vt", "bone", "volume rendering", "--project", ".")
    weather = project.vt("diff", files / "weather.vt", 29, 41, "-o", "d.svg", "--project", ".")

    assert {"name": "vtkRenderer", "a": 3, "b": 11} in head["shared"]
    assert {"name": "vtkContourFilter", "id": 0} in head["only_a"]
    assert "vtkVolume" in [item["name"] for item in head["only_b"]]
    assert "~ MplHist (5) bins: unset -> 8" in weather.stdout
    assert "only in Title and Color" in (project / "d.svg").read_text()


def test_a_diff_of_a_python_workflow_runs_nothing(project):
    first = project.mark("defined") + FLOWS
    second = first.replace("total(items)}", "total(double(items))}").replace("= 4", "= 5")
    versions(project, "flows.py", one=first, two=second.replace("range(count)", "range(1, count)"))

    found = project.json("diff", "flows.py", "one", "two")

    assert [item["name"] for item in found["only_b"]] == ["double"]
    assert {"module": "numbers (0)", "name": "count", "before": "4", "after": "5"} in (
        found["parameters"]
    )
    assert "+    return list(range(1, count))" in found["code"][0]["diff"]
    assert project.ran() == []


def test_two_results_differ_by_their_input_and_parameter(project):
    project.write("sum.py", "scale = 1\ntotal = scale * int(open('n.txt').read())")
    ids = []
    for content, scale in (("1", 1), ("2", 3)):
        project.write("n.txt", content)
        project.write(
            "page.md", f'<vistrail filename="sum.py" output="total" params="scale={scale}"/>'
        )
        ids.append(project.json("build", "page.md", "-o", "out.md")["documents"][0]["results"][0])

    text = project.vt("diff", *(item["result"] for item in ids)).stdout

    assert text.splitlines() == ["scale 1 -> 3", "n.txt changed"]


def test_a_diff_knows_the_results_that_run_printed(project):
    project.write("s.py", "k = 1\nprint(k)")
    ids = [project.json("run", "s.py", "--param", f"k={k}")["result"] for k in (2, 3)]

    assert project.vt("diff", *ids).stdout == "k 2 -> 3\n"


def test_an_analogy_carries_a_real_change_and_the_new_version_runs(project, spx):
    pytest.importorskip("vtkmodules")
    head = spx.with_name("head.vt")
    before = head.read_bytes()

    made = project.json(
        "analogy", head, "bone", "volume rendering", "--apply", "aliases", "--project", "."
    )

    shown = project.json("show", head, "--version", made["version"], "--project", ".")
    names = [module["name"] for module in shown["modules"]]
    assert "vtkVolume" in names and "vtkContourFilter" not in names
    assert names.count("vtkCamera") == 1
    (image,) = project.json("run", head, "--version", made["version"], "--project", ".")["images"]
    assert len(Image.open(image).getcolors(1 << 24)) > 100
    assert head.read_bytes() == before


def test_an_analogy_leaves_out_a_parameter_that_the_counterpart_lacks(project, monkeypatch):
    project.write("steps.py", FLOWS)
    monkeypatch.chdir(project.root)
    edit = vt.history("sums").edit()
    source = edit.add("steps.py:numbers", count=3)
    end = edit.add("steps.py:total")
    edit.connect(source, end, "items")
    edit.output("out", end)
    a = edit.commit()
    edit.set(source, "count", 5)
    edit.set(end, "start", 100)
    b = edit.commit()
    edit = vt.history("sums").edit(a)
    edit.delete(end)
    other = edit.add("steps.py:double")
    edit.connect(source, other, "items")
    edit.connect(other, end + 1, "InternalPipe")
    c = edit.commit()

    made = vt.analogy("sums", a, b, apply=c)

    assert made.skipped == ["set start of total (1): the pipeline would not be valid"]
    assert vt.run("sums", version=made.version, output="out").value == [0, 2, 4, 6, 8]
    assert vt.history("sums").latest == c


def test_an_analogy_on_a_python_file_merges_within_a_line_and_changes_no_file(project):
    other = FLOWS.replace("total(items)}", "total(items, start=100)}")
    doubled = FLOWS.replace("total(items)}", "total(double(items))}")
    versions(project, "flows.py", a=FLOWS, b=doubled, c=other)

    project.vt("analogy", "flows.py", "a", "b", "--apply", "c", "--tag", "d")

    assert project.json("run", "flows.py", "--tag", "d", "--output", "sum")["value"] == 112
    assert (project / "flows.py").read_text() == other


def test_an_analogy_on_a_notebook_keeps_its_cells(project):
    def notebook(*sources):
        cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        cells = [{**cell, "id": f"c{n}", "source": text} for n, text in enumerate(sources)]
        return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})

    a, b = notebook("x = 1", "y = x + 1"), notebook("x = 1", "y = x + 1\ny *= 10")
    versions(project, "n.ipynb", a=a, b=b, c=notebook("z = 4", "x = z", "y = x + 1"))

    made = project.json("analogy", "n.ipynb", "a", "b", "--apply", "c")

    ran = project.json(
        "run", "n.ipynb", "--version", made["version"], "--cell", "c2", "--output", "y"
    )
    assert ran["value"] == 50


def test_an_analogy_that_fits_nowhere_stores_nothing(project):
    versions(project, "s.py", a="x = 1\nprint(x)", b="x = 2\nprint(x)", c="import this\nprint(x)")

    failed = project.vt("analogy", "s.py", "a", "b", "--apply", "c", expect=1)

    assert "no place for: x = 2" in failed.stderr
    assert len(project.json("log", "s.py")) == 3


def test_an_analogy_that_would_change_nothing_is_no_success(project):
    primes = shared("vistrails") / "files" / "primes.vt"

    failed = project.json("analogy", primes, 74, 92, "--apply", 93, "--project", ".", expect=1)

    assert failed["error"]["code"] == "no-change"


def test_a_query_knows_subworkflows_renamed_imports_and_terms_with_a_minus(project):
    project.write("steps.py", FLOWS)
    head = "import vt_publish as vt\nfrom steps import sums, numbers as upto\n@vt.workflow\n"
    plain, nested = (f"{head}def top():\n    return upto({x})" for x in ("3", 'sums()["sum"]'))
    versions(project, "flows.py", a=plain, b=nested)

    def tags(*words):
        return [item["tags"][0] for item in project.json("query", "flows.py", *words)]

    assert tags("-module:sums", "--pruned", "numbers.count=3") == ["a"]
    assert tags('sums()["sum"]', "--example", "numbers(sums())") == ["b"]


def test_queries_on_a_vistrail(project, spx, monkeypatch):
    monkeypatch.chdir(project.root)

    def tags(text, **more):
        found = vt.query(spx, f"tag:* {text}", project=".", **more)
        return [name for item in found for name in item.tags]

    assert (
        tags("")
        == tags("USER:emanuele before:2011 after:2010-11-22")
        == ["spx", "contour", "decimate"]
    )
    assert tags("module:contour -tag:“deci”") == ["contour"]
    assert (
        tags("TargetReduction >= 0.9")
        == tags("vtkQuadricDecimation.SetTargetReduction=.90")
        == ["decimate"]
    )
    assert tags("TargetReduction>0.9") == tags("before:2010-11-22") == tags("nonsense") == []
    assert tags("", example="vtkDataSetMapper(vtkContourFilter())") == ["contour"]
    assert tags("", example="vtkDataSetMapper(_(vtkContourFilter()))") == ["decimate"]

    found = project.json(
        "query",
        spx,
        "--example",
        "vtkQuadricDecimation(vtkContourFilter())",
        "--project",
        ".",
        "--graph",
        "g.dot",
        "--tree",
        "t.dot",
    )
    assert (found[-1]["version"], found[-1]["modules"]) == (33, [6, 7])
    assert (project / "g.dot").read_text().count("#c9ecd0") == 2
    assert "#c9ecd0" in (project / "t.dot").read_text()


def test_a_query_over_the_store_reads_code_notes_and_run_logs_and_runs_nothing(project):
    project.write("bad.py", "year = 2019\nraise KeyError('t' + 'ide')")
    project.vt("run", "bad.py", expect=1)
    project.vt("note", "bad.py", "First try")
    marked = project.mark("defined") + FLOWS
    versions(
        project, "flows.py", a=marked, b=marked.replace("numbers(count)", "double(numbers(count))")
    )

    def found(*words):
        return [(item["workflow"], item["tags"]) for item in project.json("query", *words)]

    assert found("log:tide") == found(".", "year<2020", "notes:first") == [("bad.py", [])]
    assert found("--all", "--example", "total(double())") == [("flows.py", ["b"])]
    assert found("flows.py", "count=4 -module:double") == [("flows.py", ["a"])]
    assert project.ran() == []


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ('bone notes:"open', "column 6 of the query, a quote is not closed"),
        ("a usr:me", 'column 3 of the query, there is no field "usr"'),
        ("after:2021-13", '"2021-13" is not a date'),
        ("tag:a OR tag:b", "column 7 of the query, there is no OR"),
        ("year>", "year> has no value"),
        ("year>old", '"old" is not a number'),
    ],
)
def test_a_malformed_query_says_where(project, text, fact):
    with pytest.raises(vt.VtError) as caught:
        vt.query(None, text, project=project.root)
    assert fact in caught.value.message


def test_a_diff_and_a_query_go_in_a_paper_that_a_clone_can_build(project, make_project):
    need("pdflatex", "pdftotext")
    project.write("flows.py", FLOWS)
    first = project.json("show", "flows.py")["version"]
    versions(project, "flows.py", doubled=FLOWS.replace("total(items)}", "total(double(items))}"))
    project.write(
        "paper.tex",
        rf"""
        \documentclass{{article}}\usepackage{{vistrails}}\begin{{document}}
        \vistrail[filename=flows.py, diff={first}]{{width=5cm}}
        \vistrail[filename=flows.py, example={{double(numbers())}}]{{width=2cm}}
        \end{{document}}
        """,
    )

    project.vt("build", "paper.tex")

    assert "only in doubled" in project.call("pdftotext", "paper.pdf", "-").stdout
    clone = make_project("clone")
    shutil.copytree(project.root, clone.root, dirs_exist_ok=True, ignore=lambda *_: [".vt-publish"])
    clone.vt("build", "paper.tex", "--frozen")
