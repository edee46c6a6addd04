"""Scripts as sources: they run unmodified, and one run serves every reference."""

import contextlib
import gzip
import io
import sqlite3

import pytest
from PIL import Image

from core.helpers import PLOT, build, failure, pictures, published, resolve, source, texts, value

FIGURES = """\
import argparse, asyncio, pathlib, sys
import matplotlib
matplotlib.use("TkAgg")
import matplotlib.pyplot as plt

def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--width", type=float, default=4)
    width = parser.parse_args().width
    asyncio.run(asyncio.sleep(0))
    plt.figure("shown", figsize=(width, 1)); plt.plot([1, 2]); plt.show()
    plt.figure(figsize=(width, 2)); plt.plot([2, 1])
    plt.savefig(pathlib.Path(__file__).with_name("saved.png"))
    plt.savefig("saved.pdf"); plt.close()
    plt.figure()  # Blank.
    global left
    left, axes = plt.subplots(figsize=(width, 3)); axes.plot([1, 1])

if __name__ == "__main__":
    sys.exit(main())
"""


def sizes(answer):
    return [Image.open(io.BytesIO(data)).size for data in pictures(answer)]


def test_a_script_gives_the_figures_that_it_shows_saves_and_leaves_open(project, either_platform):
    project.write("code/plots.py", f"{project.mark('plots')}\n{FIGURES}")

    (everything,) = build(project, source("filename=code/plots.py"))
    assert sizes(everything) == [(400, 100), (400, 200), (400, 300)]
    assert (project / "code/saved.png").exists()

    names = ("shown", "saved", "saved.pdf", "left", "2")
    named = build(project, *(source(f"filename=code/plots.py, output={name}") for name in names))
    assert [sizes(answer)[0][1] for answer in named] == [100, 200, 200, 300, 200]

    (as_pdf,) = build(project, source("filename=code/plots.py"), name="b.doc", formats=("pdf",))
    assert [data[:4] for data in pictures(as_pdf)] == [b"%PDF"] * 3
    assert as_pdf.result.id == everything.result.id
    assert project.ran() == ["plots"]

    (wide,) = build(project, source("filename=code/plots.py, args={--width 5}, output=1, dpi=50"))
    assert sizes(wide) == [(250, 50)]


def test_a_figure_that_is_reused_gives_a_picture_for_each_save(project):
    script = "for n in 'ab':\n    plt.title(n); plt.savefig(f'{n}.svg'); plt.clf()"
    project.write("plots.py", PLOT + script)

    (both,) = build(project, source("filename=plots.py"))

    assert len(set(pictures(both))) == 2


def test_a_figure_that_is_saved_and_then_shown_or_left_open_counts_once(project):
    endings = [
        "plt.savefig('a.png', dpi=30); plt.show()",
        "plt.savefig('b.pdf', bbox_inches='tight', transparent=True); plt.show()",
        "plt.savefig('c.png', dpi=30); plt.savefig('c.pdf'); plt.close()",
        "plt.savefig('d.pdf', bbox_inches='tight')",
    ]
    project.write("plots.py", PLOT + "\n".join(f"plt.plot([3, 2]); {end}" for end in endings))

    assert len(pictures(build(project, source("filename=plots.py"))[0])) == len(endings)


def test_a_picture_saved_without_matplotlib_is_a_figure(project):
    project.write("draw.py", "from PIL import Image\nImage.new('RGB', (30, 20)).save('dot.png')")

    assert sizes(build(project, source("filename=draw.py, output=dot"))[0]) == [(30, 20)]


def test_quoting_another_value_or_table_runs_nothing_even_after_the_server_stops(project):
    project.write(
        "stats.py",
        f"""\
        import dataclasses, datetime, numpy as np, pandas as pd
        {project.mark("stats")}
        @dataclasses.dataclass
        class Fit:
            slope: float
        mean, site, day = np.float64(0.1), "Oban", datetime.date(2021, 3, 1)
        fit, tests, heights = Fit(2.5), {{"p": [0.00001, 0.25]}}, np.array([1.5, 2.5])
        summary = pd.DataFrame({{"n": [1, 2]}}, index=["a", "b"])
        """,
    )
    build(project, value("[filename=stats.py] mean"))
    project.stop()
    expected = {
        "mean": "0.1",
        "mean:.1%": "10.0%",
        "site": "Oban",
        "day:%d %B": "01 March",
        "fit.slope:.2f": "2.50",
        "tests['p'][0]:.3p": "<0.001",
        'tests["p"][-1]:.3p': "0.250",
        "heights[1]": "2.5",
        "summary.loc['b', 'n']": "2",
        "summary['n']['a']": "1",
    }

    assert texts(project, *(value(f"[filename=stats.py] {text}") for text in expected)) == [
        *expected.values()
    ]
    (table,) = build(project, source("filename=stats.py, output=summary"))
    assert table.parts[0].rows == (("a", "1"), ("b", "2"))
    assert project.ran() == ["stats"]


def test_an_expression_is_evaluated_in_the_state_that_the_script_left(project, either_platform):
    script = (
        "class Odd:\n    def __format__(self, spec): return f'odd {spec}'\nodd, xs = Odd(), [1, 2]"
    )
    project.write("stats.py", f"{project.mark('stats')}\n{script}")
    blocks = [value(text, "filename=stats.py") for text in ("xs.pop() * 10", "sum(xs)", "odd:.2uP")]

    assert texts(project, *blocks) == ["20", "3", "odd .2uP"]
    assert texts(project, *blocks, value("max(xs)", "filename=stats.py"))[-1] == "2"
    assert project.ran() == ["stats"]


def test_each_parameter_value_has_its_own_result(project):
    script = "year: int = 2020\nsite, n = 'Leith', (\n 1\n)\nlabel = f'{site} {year + n}'"
    project.write("stats.py", f"{project.mark('stats')}\n{script}")
    blocks = [
        value("label", f"filename=stats.py, params={{{params}}}")
        for params in ("", "year=2021, site=Oban", "site = “Oban”, year=2021", "n=5")
    ]

    assert texts(project, *blocks) == ["Leith 2021", "Oban 2022", "Oban 2022", "Leith 2025"]
    assert project.ran() == ["stats"] * 3


def test_other_parameters_never_replace_the_authors_files(project, either_platform):
    project.write("big.bin", b"x" * 2_000_000)
    project.write("../beside.txt", "beside")
    project.write(
        "code/make.py",
        """\
        import os, pathlib
        n = 1
        root = pathlib.Path(__file__).resolve().parent.parent
        size = len((root / "big.bin").read_bytes()) + len(open("../../beside.txt").read()) + n
        for name in ("out.txt", "big.bin", "../beside.txt"):
            (root / name).write_text(str(n))
        os.makedirs("new/deep")
        """,
    )
    project.write("out.txt", "mine")
    block = value("size", "filename=code/make.py, params={n=2}")

    assert texts(project, block) == ["2000008"]

    assert (project / "out.txt").read_text() == "mine"
    assert (project / "big.bin").stat().st_size == 2_000_000
    assert (project / "../beside.txt").read_text() == "beside"
    assert not (project / "code/new").exists()
    project.write("big.bin", b"x" * 3_000_000)
    assert texts(project, block) == ["3000008"]


def test_other_parameters_may_not_write_to_the_project_by_its_absolute_path(project):
    path = project.write("out.txt", "mine")
    project.write("make.py", f"n = 1\nopen({str(path)!r}, 'w').write('theirs')")

    error = failure(project, value("n", "filename=make.py, params={n=2}"))

    assert "relative path" in error.remedy
    assert path.read_text() == "mine"


def test_an_old_version_runs_with_its_own_modules_and_todays_data(project):
    project.write("helper.py", "FACTOR = 2")
    project.write("data.txt", "10")
    script = (
        f"{project.mark('stats')}\nimport helper\nn = int(open('data.txt').read()) * helper.FACTOR"
    )
    project.write("stats.py", script)
    (first,) = build(project, value("n", "filename=stats.py"))
    project.write("helper.py", "FACTOR = 3")
    blocks = [
        value("n", "filename=stats.py"),
        value("n", f"filename=stats.py, version={first.result.version[:6]}"),
    ]

    assert texts(project, *blocks) == ["30", "20"]
    assert project.ran() == ["stats"] * 2

    project.write("data.txt", "100")
    assert texts(project, *blocks) == ["300", "200"]
    assert (project / "helper.py").read_text() == "FACTOR = 3"


def test_a_wfid_and_a_file_name_share_one_result(project):
    project.write("vt-publish.toml", '[workflows]\n119 = "code/stats.py"')
    project.write("code/stats.py", f"{project.mark('stats')}\nn = 1")

    answers = build(
        project,
        value("n", "wfid=119"),
        value("n", "VTID = 119"),
        value("n", "filename=code\\stats.py"),
    )

    assert len({answer.result.id for answer in answers}) == 1
    assert project.ran() == ["stats"]


def test_ids_do_not_depend_on_line_ends_comments_or_the_projects_place(make_project):
    ids = set()
    for name, end, comment in (("unix", "\n", ""), ("windows é", "\r\n", "  # Note")):
        project = make_project(name)
        project.write("data.csv", f"1{end}2{end}".encode())
        project.write(
            "helper.py", f"def total(f):{comment}{end}    return sum(map(int, f)){end}".encode()
        )
        mark = b"\xef\xbb\xbf" * bool(comment)
        project.write(
            "stats.py",
            mark + f"import helper{end}n = helper.total(open('data.csv')){comment}".encode(),
        )
        (answer,) = build(project, value("n", "filename=stats.py"))
        ids.add((answer.text, answer.result.id, answer.result.version))

    assert len(ids) == 1


def test_identical_reruns_give_identical_bytes(project):
    project.write(
        "plots.py",
        f"{PLOT}import time\nstart = time.time()\nplt.plot([1, 2]); plt.savefig('own.pdf')",
    )
    blocks = [source(f"filename=plots.py, format={kind}") for kind in ("png", "pdf", "svg")]
    build(project, *blocks, formats=("png", "pdf", "svg"))
    before = published(project)
    project.stop()

    build(project, *blocks, formats=("png", "pdf", "svg"), force=True)

    assert published(project) == before
    assert {name.rpartition(".")[2] for name in before} >= {"png", "pdf", "svg", "html"}


def test_mistakes_name_the_place_the_fact_and_a_remedy(project):
    project.write("plots.py", f"{PLOT}year = 2020\nplt.figure('tides'); plt.plot([1])")
    project.write("quiet.py", "mean = 1")
    project.write("broken.ipynb", "{<<<<<<<")
    mistakes = {
        source("filename=plot.py"): ("missing-file", '"plots.py"'),
        source("wfid=7"): ("unknown-workflow", "vt-publish add"),
        source("filename=plots.py, output=tide"): ("unknown-output", '"tides"'),
        source("filename=plots.py, output=2"): ("unknown-output", "1 figure"),
        source("filename=plots.py, params={yeer=1}"): ("unknown-parameter", '"year"'),
        source("filename=plots.py, version=abcdef"): ("unknown-version", "digits"),
        source("filename=plots.py, cell=3"): ("unknown-cell", "0 to 0"),
        source("filename=quiet.py"): ("unknown-output", "mean"),
        source("filename=broken.ipynb"): ("bad-notebook", "conflict"),
        value("[filename=quiet.py] meen"): ("unknown-output", '"mean"'),
        value("[filename=quiet.py] mean:.2q"): ("bad-format", ".2f"),
    }

    answers = resolve(project, *mistakes)

    for number, (answer, (code, hint)) in enumerate(zip(answers, mistakes.values(), strict=True)):
        assert (answer.error.code, answer.error.location.line) == (code, 10 * number + 1)
        assert hint in answer.error.remedy


def test_a_script_that_raises_fails_each_time_and_leaves_the_earlier_result(project):
    block = value("n", "filename=stats.py")
    project.write("stats.py", "n = 1")
    build(project, block)
    before = published(project)
    project.write("stats.py", f"{project.mark('stats')}\ndef f():\n    1 / 0\nf()")

    for _ in range(2):
        (answer,) = resolve(project, block)
        assert "stats.py raised ZeroDivisionError" in answer.error.message
        assert 'stats.py", line 3' in answer.error.detail and "runtime" not in answer.error.detail
        assert (answer.state, answer.text, project.ran()) == ("stale", "1", ["stats"])
    assert published(project) == before


@pytest.mark.parametrize("script", ["import sys; sys.exit(3)", "def f(:"])
def test_a_script_that_exits_badly_or_does_not_parse_fails(project, script):
    project.write("stats.py", script)

    assert failure(project, source("filename=stats.py")).code == "code-failed"


def test_references_that_anyone_may_have_typed_reach_only_the_projects_data(project):
    project.write("../outside.py", "n = 1")
    project.write(
        "stats.py", "import os\nfrom os import environ\npath = 'a'\nmean = 2\ng = (x for x in [1])"
    )
    refused = {
        value("os.environ['HOME']", "filename=stats.py"): "refused-value",
        value("environ['HOME']", "filename=stats.py"): "refused-value",
        value("g.gi_frame.f_globals", "filename=stats.py"): "refused-value",
        source("filename=stats.py, output=os.sep"): "refused-value",
        value("n", "filename=../outside.py"): "outside-project",
        value("mean", "filename=stats.py, params={path=../outside.py}"): "outside-project",
        value("mean", "filename=stats.py, params={path=['/etc']}"): "outside-project",
        value("mean", "filename=stats.py, args={--in=../x}"): "outside-project",
        value("mean", "filename=stats.py, inputs={../*.py}"): "outside-project",
    }

    *answers, typed = resolve(project, *refused, value("Mean", "filename=stats.py"), trusted=False)

    assert [answer.error.code for answer in answers] == [*refused.values()]
    assert typed.text == "2"


def test_a_script_ends_as_it_would_in_python(project):
    project.write("code.py", "N = 4")
    project.write(
        "stats.py",
        """\
        import atexit, code, gzip, threading, time
        unclosed = gzip.open("a.gz", "wt"); unclosed.write("whole")
        atexit.register(lambda: open("exit.txt", "w").close())
        threading.Thread(target=lambda: (time.sleep(0.2), open("thread.txt", "w").close())).start()
        breakpoint()
        n, fast = code.N, True
        """,
    )

    plain, switched = build(
        project,
        value("n", "filename=stats.py"),
        value("fast", "filename=stats.py, params={fast=no}"),
    )

    assert (plain.text, switched.text) == ("4", "False") and "breakpoint" in plain.warnings[0]
    assert gzip.decompress((project / "a.gz").read_bytes()) == b"whole"
    assert (project / "exit.txt").exists() and (project / "thread.txt").exists()
    project.write("stats.py", "import pdb; pdb.set_trace()\nn = 1")
    assert failure(project, value("n", "filename=stats.py")).code == "code-failed"


def test_a_script_with_worker_processes_runs_once(project):
    script = "from joblib import Parallel, delayed\n"
    script += "n = sum(Parallel(2)(delayed(abs)(-i) for i in range(4)))"
    project.write("stats.py", f"{project.mark('stats')}\n{script}")

    assert [texts(project, value("n", "filename=stats.py")) for _ in range(2)] == [["6"]] * 2
    assert project.ran() == ["stats"]


def test_scripts_that_use_the_same_scratch_file_get_their_own_results(project):
    project.write("vt-publish.toml", "[kernels]\njobs = 2")
    for name in "ab":
        script = f"open('tmp.txt', 'w').write('{name}')\nimport time; time.sleep(0.5)"
        project.write(f"{name}.py", f"{script}\nn = open('tmp.txt').read()")

    assert texts(project, value("n", "filename=a.py"), value("n", "filename=b.py")) == ["a", "b"]


def test_with_other_parameters_a_large_database_and_a_hidden_folder_are_scratch_too(project):
    with contextlib.closing(sqlite3.connect(project / "big.db")) as database:
        database.executescript("CREATE TABLE t AS SELECT zeroblob(2000000) AS a")
    before = (project / "big.db").read_bytes()
    project.write(".cache/old", "")
    project.write(
        "stats.py",
        """\
        import os, shutil, sqlite3
        k = 1
        shutil.rmtree(".cache"); os.mkdir(".cache")
        c = sqlite3.connect("big.db"); c.execute("INSERT INTO t VALUES (1)"); c.commit()
        (n,) = c.execute("SELECT count(*) FROM t").fetchone()
        """,
    )

    assert texts(project, value("n", "filename=stats.py, params={k=2}")) == ["2"]
    assert (project / "big.db").read_bytes() == before and (project / ".cache/old").exists()
