"""Never silently stale: every kind of input is noticed, and nothing else causes a run."""

import os
import shutil
import sqlite3
import subprocess
import sys
import sysconfig

import pytest

from core.helpers import PLOT, build, cell, failure, figure, pictures, source, status, texts, value

N = value("n", "filename=stats.py")


def write_parquet(path, number):
    import pandas as pd

    pd.DataFrame({"x": [number]}).to_parquet(path)


def write_hdf5(path, number):
    import h5py

    with h5py.File(path.with_suffix(".new"), "w") as file:
        file["x"] = [number]
    path.with_suffix(".new").replace(path)


def write_database(path, number):
    database = sqlite3.connect(path)
    database.executescript(f"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT {number} AS x;")
    database.close()


def write_text(path, number):
    path.write_text(str(number))


READERS = {
    "open": (write_text, "n = open(name).read()"),
    "pandas": (write_parquet, "import pandas; n = pandas.read_parquet(name).x[0]"),
    "polars": (write_parquet, "import polars; n = polars.read_parquet(name)['x'][0]"),
    "h5py": (write_hdf5, "import h5py; n = h5py.File(name)['x'][0]"),
    "sqlite": (
        write_database,
        "import sqlite3; (n,) = sqlite3.connect(name).execute('SELECT x FROM t').fetchone()",
    ),
    "uri": (
        write_database,
        "import sqlite3; c = sqlite3.connect(f'file:{name}?mode=ro', uri=True)\n"
        "(n,) = c.execute('SELECT x FROM t').fetchone()",
    ),
    "child": (write_text, "import subprocess; n = subprocess.getoutput('cat ' + name)"),
    "daemon": (
        write_text,
        "import subprocess as s; n = int(s.check_output(['cat', name], start_new_session=True))",
    ),
}


def test_every_way_of_reading_a_file_is_noticed(project, either_platform):
    blocks = [value("n", f"filename=read_{reader}.py") for reader in READERS]
    (project / "data").mkdir()
    for reader, (_, code) in READERS.items():
        project.write(f"read_{reader}.py", f"name = 'data/' + '{reader}' + '.dat'\n{code}")

    for number in (1, 2):
        for reader, (write, _) in READERS.items():
            write(project / f"data/{reader}.dat", number)
        if number == 2:
            for reader, (state, why) in zip(READERS, status(project, *blocks), strict=True):
                assert state == "stale" and f"data/{reader}.dat changed" in why
        assert texts(project, *blocks) == [str(number)] * len(READERS)
        assert {state for state, _ in status(project, *blocks)} == {"fresh"}

    guessed = build(project, blocks[2])[0].result.files
    assert [item.path for item in guessed] == ["data/polars.dat"] * (either_platform == "linux")


def test_without_a_listener_a_figure_depends_on_no_other_file_unless_it_uses_lxml(
    project, monkeypatch
):
    monkeypatch.setenv("VT_PUBLISH_PORTABLE", "1")
    drawing = "import io, matplotlib.pyplot as plt\nplt.savefig(io.BytesIO(), format='pdf')\n"
    project.write("plain.py", f"{drawing}n = 0")
    project.write(
        "tree.py", f"{drawing}from lxml import etree\nn = etree.parse('n.' + 'xml').getroot().text"
    )
    blocks = [value("n", "filename=plain.py"), value("n", "filename=tree.py")]
    project.write("n.xml", "<n>1</n>")
    assert texts(project, *blocks) == ["0", "1"]

    project.write("n.xml", "<n>2</n>")

    assert [state for state, _ in status(project, *blocks)] == ["fresh", "stale"]


def test_listings_absent_files_sizes_variables_and_outside_files_are_inputs(
    project, either_platform, monkeypatch
):
    outside = project.write("../elsewhere/gain.txt", "1").resolve()
    project.write("raw/a.csv", "")
    project.write("sized.bin", "1")
    project.write(
        "stats.py",
        f"""\
        import glob, os, pathlib
        {project.mark("stats")}
        n = [len(glob.glob("*.csv")), len(os.listdir("raw")),
             len(list(pathlib.Path().rglob("*.nc"))), os.path.exists("flag"),
             os.path.getsize("sized.bin"), os.getenv("TIDE"), open({str(outside)!r}).read()]
        """,
    )
    assert texts(project, N) == ["[0, 1, 0, False, 1, None, '1']"]

    edits = [
        (lambda: project.write("new.csv", ""), "the files in the project's folder changed"),
        (lambda: project.write("raw/b.txt", ""), "the files in raw changed"),
        (lambda: project.write("deep/er/c.nc", ""), "the files in the project's folder changed"),
        (lambda: project.write("flag", ""), "flag appeared"),
        (lambda: project.write("sized.bin", "22"), "sized.bin changed"),
        (lambda: monkeypatch.setenv("TIDE", "high"), "the environment variable TIDE changed"),
        (lambda: outside.write_text("2"), f"{outside} changed"),
    ]
    for edit, reason in edits:
        edit()
        assert status(project, N) == [("stale", reason)]
        (text,) = texts(project, N)
    assert text == "[1, 2, 1, True, 2, 'high', '2']"

    project.ran()
    project.write("notes.txt", "")
    monkeypatch.setenv("UNREAD", "1")
    build(project, N)
    assert project.ran() == []


def test_a_file_that_becomes_a_folder_is_a_change_and_so_is_the_reverse(project):
    project.write("stats.py", "import os\nn = os.path.isdir('raw')")
    raw = project.write("raw", "")
    assert texts(project, N) == ["False"]

    raw.unlink()
    raw.mkdir()
    assert texts(project, N) == ["True"]

    raw.rmdir()
    raw.write_text("")
    assert texts(project, N) == ["False"]


def test_touching_comments_and_what_tex_leaves_behind_run_nothing(project, either_platform):
    project.write("paper.tex", "")
    project.write("data.txt", "1")
    project.write("helper.py", "A = 1")
    script = (
        f"{project.mark('stats')}\nimport os, helper\nos.listdir()\nn = open('data.txt').read()"
    )
    project.write("stats.py", script)
    build(project, N)
    project.ran()

    for name in (
        "paper.aux",
        "paper.log",
        "paper.pdf",
        "paper.synctex.gz",
        "paper.tex",
        "~$report.docx",
    ):
        project.write(name, "new")
    os.utime(project / "data.txt", (1, 1))
    project.write("helper.py", b"# A note\r\n\r\nA = 1  # One\r\n")
    project.write("stats.py", f"# A note\n\n{script}  # Read it\n")
    build(project, N)

    assert project.ran() == []


@pytest.mark.parametrize("size", [1, 2_000_000])
def test_a_file_rewritten_with_the_same_size_and_time_is_noticed(project, size):
    project.write("stats.py", "import helper\nn = open('data.txt').read(1) + helper.A")
    for digit in "12":
        for name, text in (("data.txt", digit * size), ("helper.py", f"A = '{digit}'")):
            os.utime(project.write(name, text), (1e9, 1e9))
        subprocess.run([sys.executable, "-c", "import helper"], cwd=project.root, check=True)

        assert texts(project, N) == [digit * 2]


def test_a_large_input_is_hashed_only_when_its_status_changes(project, monkeypatch):
    from vt_publish import disk

    project.write("stats.py", "n = len(open('big.bin').read())")
    path = project.write("big.bin", "x" * 2_000_000)
    build(project, N)
    hashed, original = [], disk._hash
    monkeypatch.setattr(disk, "_hash", lambda name: hashed.append(name) or original(name))

    build(project, N)
    assert str(path) not in hashed
    path.touch()
    build(project, N)
    assert hashed.count(str(path)) == 1


def test_a_file_that_changes_during_the_run_is_noticed(project, either_platform):
    path = project.write("data.txt", "old")
    project.write(
        "stats.py", "import time\nn = open('data.txt').read()\nprint('read')\ntime.sleep(1)"
    )

    def change_it(event):
        if event["event"] == "output" and path.read_text() == "old":
            path.write_text("new")

    assert texts(project, N, listener=change_it) == ["new"]


def test_a_warm_kernel_never_serves_an_old_module_or_matplotlibrc(project):
    project.write("paper/helper.py", "def y(): return [1, 2]")
    blocks = [cell(f"{PLOT}import helper"), figure("plt.plot(helper.y())")]

    def drawn():
        return pictures(build(project, *blocks, name="paper/a.doc")[1])[0]

    seen = [drawn()]
    for name, text in [
        ("paper/helper.py", "def y(): return [2, 1]"),
        ("matplotlibrc", "lines.linewidth: 5"),
        ("matplotlibrc", "lines.linewidth: 9"),
        ("paper/matplotlibrc", "lines.linewidth: 3"),
    ]:
        project.write(name, text)
        seen.append(drawn())
    assert len(set(seen)) == len(seen)


def test_a_module_that_was_missing_or_is_now_shadowed_is_noticed(project):
    project.write(
        "stats.py",
        "import colorsys\ntry:\n    from extra import n\n"
        "except ImportError:\n    n = getattr(colorsys, 'n', 0)",
    )
    assert texts(project, N) == ["0"]
    project.write("colorsys.py", "n = 1")
    assert texts(project, N) == ["1"]
    project.write("extra.py", "n = 2")
    assert texts(project, N) == ["2"]


def test_a_link_that_now_leads_elsewhere_is_noticed(project):
    project.write("stats.py", "import pathlib\nn = pathlib.Path('latest').resolve().read_text()")
    for name in "ab":
        (project / "latest").unlink(missing_ok=True)
        (project / "latest").symlink_to(project.write(name, name))

        assert texts(project, N) == [name]


def test_code_runs_in_the_projects_environment_and_follows_its_packages(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    (site,) = (project / ".venv").glob("lib/*/site-packages")
    project.write("stats.py", "import sys, gauge\nn = f'{gauge.V} {sys.prefix[-5:]}'")
    assert "pip install ipykernel" in failure(project, N).remedy

    (site / "kernel.pth").write_text(sysconfig.get_path("purelib"))

    def install(version, text):
        for old in site.glob("gauge*"):
            shutil.rmtree(old)
        project.write(site / "gauge/__init__.py", f"V = {text!r}")
        project.write(site / f"gauge-{version}.dist-info/RECORD", f"gauge/__init__.py,{text},")

    install("2.2", "old")
    assert texts(project, N) == ["old .venv"]
    install("2.3", "new")
    assert status(project, N) == [("stale", "gauge 2.2 -> 2.3")]
    assert texts(project, N) == ["new .venv"]
    install("2.3", "patched")
    assert texts(project, N) == ["patched .venv"]

    project.write("child.py", "import os, gauge\nprint(gauge.V)")
    project.write("stats.py", "import subprocess\nn = subprocess.getoutput('python child.py')")
    assert texts(project, N) == ["patched"]
    install("2.4", "newer")
    assert status(project, N) == [("stale", "gauge 2.3 -> 2.4")]


def test_a_file_that_one_source_writes_and_another_reads_is_right_after_one_build(
    project, either_platform
):
    project.write("raw.txt", "1")
    writer = f"{project.mark('writer')}\nn = int(open('raw.txt').read()) * %d\n"
    writer += "f = open('mid.txt', 'w')\nf.write(str(n))"
    project.write("writer.py", writer % 10)
    project.write("stats.py", f"n = open('mid.txt').read()\n{project.mark('reader')}")
    blocks = [N, value("n", "filename=writer.py")]
    assert texts(project, *blocks) == ["10", "10"]

    project.ran()
    project.write("raw.txt", "2")
    assert texts(project, *blocks) == ["20", "20"]
    assert project.ran() == ["reader", "writer"]

    (project / "mid.txt").unlink()
    assert texts(project, *blocks) == ["20", "20"]
    assert project.ran() == ["writer"]

    for factor in (100, 10):  # Going back finds the writer's old run, but not its old file.
        project.write("writer.py", writer % factor)
        assert texts(project, *blocks) == [str(2 * factor)] * 2


def test_a_later_cell_gets_the_file_that_an_earlier_cell_wrote(project):
    first = cell("open('mid.txt', 'w').write('made');")
    build(project, first, value("open('mid.txt').read()"))
    (project / "mid.txt").unlink()

    assert texts(project, first, value("open('mid.txt').read().upper()"))[1] == "MADE"


def test_code_that_rewrites_its_own_input_runs_once_in_a_build(project):
    project.write("count.txt", "0")
    blocks = [
        cell("n = int(open('count.txt').read())"),
        cell("open('count.txt', 'w').write(str(n + 1));"),
    ]

    build(project, *blocks)

    assert (project / "count.txt").read_text() == "1"


def test_a_script_that_lists_the_folder_it_writes_to_runs_once(project, either_platform):
    script = "import os\nos.makedirs('out', exist_ok=True)\n"
    script += "n = len(os.listdir())\nopen('log.txt', 'w').close()"
    project.write("stats.py", f"{project.mark('stats')}\n{script}")

    build(project, N)
    build(project, N)

    assert project.ran() == ["stats"]


def test_declared_inputs_count_even_if_unread(project):
    project.write("stats.py", f"{project.mark('stats')}\nn = 1")
    project.write("raw/a.nc", "1")
    block = value("n", "filename=stats.py, inputs={raw/*.nc}")
    build(project, block, N)
    build(project, block, N)
    assert project.ran() == ["stats"]

    for edit in (
        lambda: project.write("raw/a.nc", "2"),
        lambda: project.write("raw/b.nc", ""),
        (project / "raw/a.nc").unlink,
    ):
        edit()
        build(project, block)
        assert project.ran() == ["stats"]


def test_buildalways_force_and_rerun_run_once_for_each_build(project):
    for name in ("stats", "other"):
        project.write(f"{name}.py", f"{project.mark(name)}\nimport random\nn = random.random()")
    always, other = value("n", "filename=stats.py, buildalways"), value("n", "filename=other.py")
    first = texts(project, always, N, other)
    project.ran()

    second = texts(project, always, N, other, id="one")
    assert texts(project, always, name="b.doc", id="one") == second[:1]
    assert second[0] == second[1] != first[0] and project.ran() == ["stats"]

    build(project, N, other, rerun=["other.py"])
    assert project.ran() == ["other"]
    third = texts(project, N, other, force=True)
    assert project.ran() == ["other", "stats"]

    assert status(project, N, name="b.doc")[0][0] == "stale"
    assert texts(project, N, name="b.doc") == third[:1]
    build(project, always, frozen=True)
    assert project.ran() == []


def test_a_result_on_hold_is_kept_with_a_warning_until_it_is_named(project):
    project.write("stats.py", "n = open('data.txt').read()\nm = n")
    project.write("data.txt", "1")
    blocks = [value("n", "filename=stats.py, hold"), value("m", "filename=stats.py")]
    build(project, *blocks)
    project.write("data.txt", "2")

    held = build(project, *blocks)
    assert [(answer.text, answer.state) for answer in held] == [("1", "stale")] * 2
    assert "data.txt changed" in held[0].warnings[0] and "--rerun stats.py" in held[0].warnings[0]
    assert status(project, *blocks)[0][0] == "stale"
    assert texts(project, *blocks, rerun=["stats"]) == ["2", "2"]


def test_a_frozen_build_runs_nothing_and_fails_on_what_is_stale(project):
    project.write("stats.py", f"{project.mark('stats')}\nn = open('data.txt').read()")
    project.write("data.txt", "1")
    assert failure(project, N, frozen=True).code == "stale"
    build(project, N)
    project.write("data.txt", "2")
    project.write("vt-publish.toml", "frozen = true")

    assert "data.txt changed" in failure(project, N).message
    assert project.ran() == ["stats"]
    assert texts(project, N, rerun=["stats.py"]) == ["2"]


def test_damaged_or_deleted_stored_files_are_made_again(project):
    project.write("plots.py", f"{PLOT}plt.plot([1, 2])")
    block = source("filename=plots.py")
    (answer,) = build(project, block)
    good = pictures(answer)

    answer.parts[0].path.write_bytes(b"damaged")
    assert pictures(build(project, block)[0]) == good
    for path in (answer.parts[0].path, *(project / ".vt-publish/store/files").glob("*/*")):
        path.write_bytes(b"damaged")
    assert pictures(build(project, block)[0]) == good
    project.write("vistrails-results/paper-doc/results.jsonl", '<<<<<<<\n{"entry": 1}\n[]')
    shutil.rmtree(project / ".vt-publish")
    assert pictures(build(project, block)[0]) == good


def test_a_file_that_the_code_made_because_it_was_missing_is_an_input(project, either_platform):
    scripts = {
        "a": "import pathlib\np = pathlib.Path('a.txt')\n"
        "if not p.exists(): p.write_text('made')\nn = p.read_text()",
        "b": "try:\n    n = open('b.txt').read()\n"
        "except OSError:\n    open('b.txt', 'w').write(n := 'made')",
    }
    blocks = [value("n", f"filename={name}.py") for name in scripts]
    for name, script in scripts.items():
        project.write(f"{name}.py", f"{project.mark(name)}\n{script}")
    assert texts(project, *blocks) == texts(project, *blocks) == ["made"] * 2
    assert project.ran() == ["a", "b"]

    for name in scripts:
        project.write(f"{name}.txt", "edited")

    assert texts(project, *blocks) == ["edited"] * 2


def test_a_time_counts_where_the_code_asks_for_it_and_comments_where_it_reads_them(project):
    newest = "max(glob.glob('*.txt'), key=os.path.getmtime)"
    project.write(
        "stats.py", f"import glob, os, helper\nn = {newest}, len(open('helper.py').read())"
    )
    project.write("helper.py", "#")
    for time, name in enumerate(("a.txt", "b.txt")):
        os.utime(project.write(name, ""), (time, time))
    assert texts(project, N) == ["('b.txt', 1)"]

    (project / "a.txt").touch()
    assert texts(project, N) == ["('a.txt', 1)"]
    project.write("helper.py", "##")
    assert texts(project, N) == ["('a.txt', 2)"]
