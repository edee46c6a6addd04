"""Cells, figures and values in sessions; notebooks; and what an edit costs."""

import io
import json
import os

import pypdf
import pytest
from PIL import Image

from core.helpers import (
    PLOT,
    build,
    cell,
    failure,
    figure,
    is_gone,
    pictures,
    resolve,
    server,
    source,
    texts,
    value,
)
from support import eventually, has_feature, need, needs_feature


def notebook(*cells, kernel=None):
    """Each cell is its source, or (source, tag). Stored outputs are wrong on purpose."""
    wrong = [{"output_type": "stream", "name": "stdout", "text": "stored"}]
    made = [
        {
            "cell_type": "code",
            "id": f"id{n}",
            "source": text,
            "outputs": wrong,
            "metadata": {"tags": tags},
        }
        for n, (text, *tags) in enumerate(
            (item,) if isinstance(item, str) else item for item in cells
        )
    ]
    metadata = {"kernelspec": kernel} if kernel else {}
    return json.dumps({"cells": made, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5})


def test_a_cell_passes_its_state_on_and_a_figure_leaves_no_trace(project, either_branching):
    blocks = [
        cell("import random\nrandom.seed(1)\nxs = [1]"),
        figure("xs.append(2); print(xs, random.randint(0, 999))"),
        figure("xs.append(3); print(xs, random.randint(0, 999))"),
        value("xs.pop()"),
        cell("xs = ['other']", "session=b"),
        cell("xs.append(4); print(random.randint(0, 999))"),
        value("xs"),
        value("xs[0]", "session=b"),
    ]

    assert texts(project, *blocks) == [
        "",
        "[1, 2] 137",
        "[1, 3] 137",
        "1",
        "",
        "137",
        "[1, 4]",
        "other",
    ]


@needs_feature("fork")
def test_an_edit_runs_only_what_follows_from_it(project):
    def blocks(second="2", drawn="1"):
        return [
            cell(f"{project.mark('slow')}\na = 1"),
            figure(f"{project.mark('one')}\nprint({drawn})"),
            cell(f"{project.mark('late')}\nb = {second}"),
            figure(f"{project.mark('two')}\nprint(b)"),
        ]

    first = build(project, *blocks())
    assert project.ran() == ["late", "one", "slow", "two"]

    edited = build(project, *blocks(drawn="5"))
    assert project.ran() == ["one"]
    assert edited[3].result == first[3].result

    assert texts(project, *blocks(drawn="5", second="3"))[3] == "3"
    assert project.ran() == ["late", "two"]

    project.stop()
    build(project, *blocks(drawn="6", second="3"))
    assert project.ran() == ["one", "slow"]


@needs_feature("fork")
def test_checkpoints_stay_within_their_memory_budget(project):
    project.write("vt-publish.toml", "[kernels]\ncheckpoint_memory_mb = 0")
    slow = cell(f"{project.mark('slow')}\na = 1")
    build(project, slow, figure("print(a)"))
    # The warden and the untouched kernel stay.
    eventually(
        lambda: sum(not is_gone(item) for item in server(project).children(recursive=True)) == 2
    )

    assert texts(project, slow, figure("print(a + 1)"))[1] == "2"
    assert project.ran() == ["slow", "slow"]


def test_pages_share_a_first_cell_only_in_the_same_folder(project):
    for folder in "ab":
        project.write(f"{folder}/data.txt", folder)
    start = cell(f"{project.mark('start')}\nn = open('data.txt').read()")

    found = texts(
        project,
        "a/one",
        start,
        value("n"),
        "a/two",
        start,
        value("n * 2"),
        "b/one",
        start,
        value("n"),
    )

    assert found[1::2] == ["a", "aa", "b"]
    assert project.ran() == ["start"] * 2


SAMPLES = {
    "random": "import random\nx = random.random()",
    "numpy": "import numpy as np\nx = [np.random.default_rng().random(), np.random.rand()]",
    "hidden": "import random\n_x = [random.random()]",
    "clock": "import time\nx = time.time_ns()",
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_document_never_mixes_two_runs_of_one_cell(project, either_branching, kind):
    name = "_x" if kind == "hidden" else "x"

    def shown(edit):
        start = cell(SAMPLES[kind])
        page = [start, figure(f"print({name}); {edit}"), figure(f"print({name})"), value(name)]
        found = texts(
            project,
            "a",
            *page,
            cell("y = 1"),
            value(f"str({name})"),
            "b",
            start,
            cell(f"print({name});"),
        )
        return set(filter(None, found))

    assert len(shown("pass")) == 1
    project.stop()
    assert len(shown("1;")) == 1


def test_figures_after_threaded_libraries_and_open_files_do_not_hang_or_disturb_each_other(project):
    project.write("lines.txt", "a\nb\nc\n")
    sessions = {
        "sklearn": (
            "import numpy as np\nfrom sklearn.cluster import KMeans\n"
            "X = np.arange(4000.0).reshape(-1, 2)\nKMeans(2).fit(X);",
            "print(len(KMeans(3).fit(X).cluster_centers_))",
            "3",
        ),
        "polars": (
            "import polars as pl\nt = pl.DataFrame({'a': range(9999)})\nt.group_by('a').len();",
            "print(t.sort('a').group_by('a').len().height)",
            "9999",
        ),
        "file": (
            "f = open('lines.txt', 'rb', buffering=0)\nf.read(2);",
            "print(f.read(1).decode())",
            "b",
        ),
        "threads": (
            "from concurrent.futures import ThreadPoolExecutor\n"
            "pool = ThreadPoolExecutor(1)\npool.submit(int).result();",
            "print(pool.submit(abs, -1).result())",
            "1",
        ),
    }
    blocks = []
    for name, (start, code, _) in sessions.items():
        options = f"session={name}, timeout=200"
        blocks += [
            cell(f"{project.mark(name)}\n{start}", options),
            figure(code, options),
            figure(f"{code};", options),
        ]

    found = texts(project, *blocks)

    assert found == [
        text for _, _, expected in sessions.values() for text in ("", expected, expected)
    ]
    ran = project.ran()
    assert (ran.count("file"), ran.count("threads")) == (1 if has_feature("fork") else 2, 2)


def test_independent_figures_run_at_the_same_time(project):
    project.write("vt-publish.toml", "[kernels]\njobs = 2")
    pipe = project.root.with_name("pipe")
    os.mkfifo(pipe)

    found = texts(
        project,
        cell("pass"),
        figure(f"with open({str(pipe)!r}, 'a') as f: f.write('met')", "timeout=60"),
        figure(f"print(open({str(pipe)!r}).read())", "timeout=60"),
    )

    assert found[2] == "met"


def test_outputs_come_in_order_and_in_their_best_form(project):
    code = """
        import sys, pandas as pd, sympy
        from IPython.display import HTML, JSON, Markdown, clear_output, display
        print("cleared"); clear_output(wait=True)
        print("\\x1b[31mred\\x1b[0m 10%\\r100%\\x00"); print("private", file=sys.stderr)
        handle = display(Markdown("old"), display_id=True); handle.update(Markdown("**new**"))
        display(HTML("<b>bold</b>"), JSON({"a": 1}), sympy.Symbol("x") ** 2, object())
        !echo from a shell
        pd.DataFrame({"a": [1.5]})
    """
    (answer,) = build(project, cell(code))

    *rest, table = answer.parts
    assert [(part.type, part.text) for part in rest] == [
        ("printed", "100%\n"),
        ("markdown", "**new**"),
        ("html", "<b>bold</b>"),
        ("json", '{\n  "a": 1\n}'),
        ("latex", "$\\displaystyle x^{2}$"),
        ("printed", "from a shell\n"),
    ]
    assert (rest[2].plain, table.rows) == ("**bold**", (("1.5",),))


def test_a_figure_is_drawn_while_its_style_is_in_force_and_without_stray_text(
    project, either_branching
):
    styled = "with plt.rc_context({'savefig.facecolor': 'red'}):\n    plt.plot([1]); plt.show()"
    blocks = [
        cell(f"%matplotlib inline\n{PLOT}fig, ax = plt.subplots()"),
        figure(styled),
        figure("ax.hist([1, 2])"),
    ]

    answers = build(project, *blocks, formats=("pdf",))
    assert (
        b"1 0 0 rg" in pypdf.PdfReader(answers[1].parts[0].path).pages[0].get_contents().get_data()
    )

    answers = build(project, *blocks)
    assert Image.open(io.BytesIO(pictures(answers[1])[0])).getpixel((0, 0))[:3] == (255, 0, 0)
    assert [len(answer.parts) for answer in answers] == [1, 1, 1]
    assert pictures(answers[0]) != pictures(answers[2])


def test_a_chart_without_its_renderer_is_an_error_that_says_what_to_install(project):
    project.write(
        "altair/__init__.py",
        """\
        class TopLevelMixin:
            def to_json(self): return "{}"
            def to_html(self, **options): return "<div></div>"
            def save(self, path, **options): raise ValueError("no renderer")
        """,
    )

    error = failure(project, figure("import altair\naltair.TopLevelMixin()"))

    assert error.code == "no-image" and "vl-convert" in error.remedy


def test_a_traceback_points_into_the_document_even_from_a_warm_kernel(project):
    build(project, cell("def f():\n    return 1 / 0"), value("1 + 1"))

    moved = [
        cell("pass", "session=other"),
        cell("# A note\ndef f():\n    return 1 / 0"),
        figure("x = 1\nf()"),
    ]
    error = failure(project, *moved)

    assert str(error.location).endswith("paper.doc:23")
    assert 'paper.doc", line 23' in error.detail and 'paper.doc", line 14' in error.detail


def test_a_failing_figure_leaves_the_others_and_a_failing_cell_stops_what_follows(
    project, either_branching
):
    answers = resolve(
        project,
        cell("a = 1"),
        figure("1 / 0"),
        value("a.nope"),
        value("a + 1"),
        cell("b"),
        value("a + 2"),
    )

    assert [bool(answer.error) for answer in answers] == [False, True, True, False, True, True]
    assert "NameError" in answers[5].error.message


def test_a_notebook_runs_from_the_top_through_the_cell_with_jupyters_tags(project):
    cells = [
        ("year = 1", "setup"),
        ("year = 2020", "parameters"),
        ("raise SystemError", "skip-execution"),
        ("1 / 0", "raises-exception"),
        ("year = 0\nprint('branch')", "vt-figure"),
        ("%%capture\nprint('hidden')", "quiet"),
        ("import asyncio\nawait asyncio.sleep(0)\n%env A=1\nprint(year)", "fit"),
        f"{project.mark('last')}",
    ]
    project.write("a.ipynb", notebook(*cells))
    blocks = [
        source(f"filename=a.ipynb, {text}")
        for text in ("cell=fit", "cell=id6, params={year=1999}", "cell=4", "cell=3")
    ]

    *found, raised = texts(project, *blocks)

    assert found == ["env: A=1\n2020", "env: A=1\n1999", "branch"]
    assert (
        raised.endswith("ZeroDivisionError: division by zero") and str(project.root) not in raised
    )
    assert project.ran() == []
    project.write("a.ipynb", notebook("a = 1", "\n\nb = c"))
    assert 'a.ipynb", cell 1, line 3' in failure(project, source("filename=a.ipynb")).detail


@needs_feature("fork")
def test_editing_a_late_cell_keeps_the_slow_cells_and_the_other_figures(project):
    def script(title):
        return f"""\
            # %% Load
            {project.mark("slow")}
            import matplotlib.pyplot as plt
            def f():
            # %% Only a comment, since it is inside a statement.
                return [1, 2]
            # %% [markdown]
            # Prose
            # %% tags=["first"]
            fig, ax = plt.subplots(); ax.plot(f())
            # %%
            ax.set_title("finished here"); fig.savefig("a.png")
            # %%
            {project.mark("late")}
            plt.title("{title}")
            """

    blocks = [
        source("filename=a.py"),
        source("filename=a.py, output=a"),
        source("filename=a.py, cell=first"),
    ]
    project.write("a.py", script("one"))
    before = build(project, *blocks)
    project.ran()
    project.write("a.py", script("two"))
    after = build(project, *blocks)

    assert project.ran() == ["late"]
    assert [len(pictures(answer)) for answer in after] == [2, 1, 1]
    assert pictures(after[0])[0] == pictures(after[1])[0] != pictures(after[2])[0]
    assert [old.result == new.result for old, new in zip(before, after, strict=True)] == [
        False,
        True,
        True,
    ]


def test_a_number_that_now_selects_other_code_gets_a_warning(project):
    blocks = [source("filename=a.ipynb, cell=1"), source("filename=a.ipynb, output=1")]
    tides, waves = (f"plt.title('{name}');" for name in ("tides", "waves"))
    project.write("a.ipynb", notebook(PLOT, tides, waves))
    build(project, *blocks)

    project.write("a.ipynb", notebook(PLOT, f"{tides} plt.grid()", waves))
    assert [answer.warnings for answer in build(project, *blocks)] == [(), ()]
    project.write("a.ipynb", notebook(PLOT, waves, f"{tides} plt.grid()"))
    assert all("other code" in answer.warnings[0] for answer in build(project, *blocks))


def test_r_gives_figures_tables_and_values_and_its_reads_are_tracked(project):
    need("R")
    project.write("data.csv", "x\n1\n2\n")
    blocks = [
        cell("d <- read.csv('data.csv')\nd", "kernel=ir"),
        value("mean(d$x) / 9:.9f"),
        value("base::paste('a', 'b')"),
        figure("plot(d$x)"),
    ]

    table, mean, text, plot = build(project, *blocks)
    assert (table.parts[0].rows, mean.text, text.text) == ((("1",), ("2",)), "0.166666667", "a b")
    assert pictures(plot)[0].startswith(b"\x89PNG")

    project.write("data.csv", "x\n9\n")
    assert texts(project, *blocks[:2])[1] == "1.000000000"
    assert "boom" in failure(project, cell("stop('boom')", "kernel=ir")).message
    assert "installed kernels" in failure(project, cell("1", "kernel=nonesuch")).remedy


@needs_feature("fork")
def test_more_sessions_than_may_stay_live_each_run_once(project):
    project.write("vt-publish.toml", "[kernels]\nmax_sessions = 2")
    pages = [
        [str(n), cell(f"{project.mark(n)}\na = {n}"), figure("print(a)"), figure("print(-a)")]
        for n in range(6)
    ]

    build(project, *(block for page in pages for block in page))

    assert project.ran() == list("012345")


LEFT_BEHIND = {
    "folder": (
        "import glob, os, shutil\nshutil.rmtree('o', ignore_errors=True); os.mkdir('o')",
        "for i in range(%d): open(f'o/{i}.txt', 'w').close()",
        "len(glob.glob('o/*.txt'))",
    ),
    "database": (
        "import sqlite3\ndef sql(text):\n"
        "    c = sqlite3.connect('t.db'); rows = c.execute(text).fetchall()\n"
        "    c.commit(); c.close(); return rows\n"
        "sql('DROP TABLE IF EXISTS t'); sql('CREATE TABLE t (a)');",
        "sql('INSERT INTO t VALUES (%d)');",
        "sql('SELECT sum(a) FROM t')[0][0]",
    ),
    "appended": (
        "open('log.txt', 'w').close()",
        "with open('log.txt', 'a') as f: f.write('x' * %d)",
        "len(open('log.txt').read())",
    ),
}


@pytest.mark.parametrize("kind", LEFT_BEHIND)
def test_an_edited_cell_does_not_meet_the_files_that_its_old_version_wrote(project, kind):
    first, middle, total = LEFT_BEHIND[kind]

    for number in (3, 2):
        assert texts(project, cell(first), cell(middle % number), value(total))[2] == str(number)


@needs_feature("fork")
def test_figures_that_save_into_the_folder_that_a_cell_made_keep_its_checkpoint(project):
    start = cell(f"{project.mark('start')}\nimport os\nos.makedirs('figures', exist_ok=True)")
    for text in "ab":
        build(
            project,
            start,
            figure(f"open('figures/{text}.txt', 'w').close()"),
            figure("open('figures/c', 'w').close()"),
        )

    assert project.ran() == ["start"]


def test_a_long_frame_is_published_whole_only_when_it_is_asked_for(project):
    project.write("a.py", "import pandas as pd\nframe = pd.DataFrame({'n': range(7000, 8500)})")
    glance, styled, named = build(
        project,
        cell("from a import frame\nframe"),
        cell("frame.style"),
        source("filename=a.py, output=frame"),
    )

    assert "8499" in repr(glance.parts) and "7750" not in repr(glance.parts)
    assert "7750" in repr(styled.parts) and "7750" in repr(named.parts)
