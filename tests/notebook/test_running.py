"""`vt-publish notebook run`, and `--run` after a change, on real kernels."""

import subprocess

from nbformat import v4

from notebook.helpers import code, read, written
from support import BIN, eventually, need


def printed(path):
    """What each code cell printed."""
    cells = [cell for cell in read(path).cells if cell.cell_type == "code"]
    return ["".join(output.get("text", "") for output in cell.outputs) for cell in cells]


def test_a_run_stores_what_jupyter_would(project):
    project.write("work/height.txt", "1.4")
    cells = [
        v4.new_markdown_cell("# Tides"),
        code("height = open('height.txt').read()\nprint('a')\nprint(height)", old="stale"),
        code("raise SystemExit", "skip-execution", old="kept"),
        code("  ", old="stale"),
        code("1 / 0", "raises-exception"),
        code("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\nfloat(height) * 2"),
    ]
    path = project.write("work/tides.ipynb", written(*cells))

    report = project.json("notebook", "run", "work/tides.ipynb")

    prose, first, skipped, blank, raising, last = read(path).cells
    assert report == {"ok": True, "action": "run", "total": 6, "executed": 3}
    assert (prose, skipped) == (cells[0], cells[2])
    assert first.outputs == [v4.new_output("stream", text="a\n1.4\n")]
    assert (blank.outputs, blank.execution_count) == ([], None)
    assert [output.ename for output in raising.outputs] == ["ZeroDivisionError"]
    assert [output.output_type for output in last.outputs] == ["display_data", "execute_result"]
    assert last.outputs[0].data["image/png"].startswith("iVBOR")
    assert last.outputs[1].data["text/plain"] == "2.8"
    assert [cell.execution_count for cell in (first, raising, last)] == [1, 2, 3]


def test_a_display_shows_its_last_update_from_any_cell(project):
    cells = code("handle = display(1, display_id=True)"), code("handle.update(2)")
    path = project.write("a.ipynb", written(*cells))

    project.vt("notebook", "run", path)

    first, second = read(path).cells
    assert ([output.data for output in first.outputs], second.outputs) == (
        [{"text/plain": "2"}],
        [],
    )


def test_each_run_after_an_edit_starts_afresh(project):
    path = project.write("a.ipynb", written(code("x = 1"), code("print(globals().get('x'))")))
    project.vt("notebook", "run", path)
    assert printed(path) == ["", "1\n"]

    report = project.json("notebook", "edit", path, "--index", 0, "--content", "y = 1", "--run")

    assert (report["action"], report["source"], report["executed"]) == ("edit", "y = 1", 2)
    assert printed(path) == ["", "None\n"]


def test_a_failure_names_the_cell_and_keeps_the_edit_and_the_old_outputs(project):
    cells = v4.new_markdown_cell("Prose"), code("print(1)", old="a"), code("print(2)", old="b")
    path = project.write("a.ipynb", written(*cells))
    source = "x = 1\nraise ValueError('no tide')"

    done = project.vt(
        "notebook", "insert", "a.ipynb", "--index", 2, "--content", source, "--run", expect=1
    )

    assert "a.ipynb: cell 2: error: the cell raised ValueError: no tide" in done.stderr
    assert read(path).cells[2].source == source
    assert printed(path) == ["a", "", "b"]


def test_a_cell_that_may_raise_may_not_time_out(project):
    before = written(code("import time; time.sleep(600)", "raises-exception", old="a"))
    path = project.write("a.ipynb", before)

    report = project.json("notebook", "run", path, "--timeout", 1, expect=1)

    assert report["error"]["location"]["place"] == "cell 0"
    assert path.read_bytes() == before


def run_while_saving(project, cells, saved_cells):
    """Run a notebook whose first cell waits until the author has saved other cells below it."""
    wait = code(
        "import os, time\nos.mkdir('started')\nwhile not os.path.exists('go'): time.sleep(0.02)"
    )
    path = project.write("a.ipynb", written(wait, *cells))
    command = [BIN / "vt-publish", "notebook", "run", path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually((project / "started").exists)
            path.write_bytes(written(wait, *saved_cells))
        finally:
            project.write("go", "")
        messages = process.communicate()[1]
    return path, process.returncode, messages


def test_prose_saved_during_the_run_is_kept_beside_the_new_outputs(project):
    cell = code("print('new')", old="old")

    path, status, _ = run_while_saving(project, [cell], [v4.new_markdown_cell("Added"), cell])

    assert status == 0
    assert read(path).cells[1].source == "Added"
    assert printed(path) == ["", "new\n"]


def test_code_saved_during_the_run_is_kept_and_gets_no_outputs_of_other_code(project):
    above, below = code("print('above')"), code("print(x)", old="old")

    path, status, messages = run_while_saving(
        project, [above, code("x = 1"), below], [above, code("x = 2"), below]
    )

    assert status == 1
    assert "cell 2: error: the code was changed" in messages
    assert read(path).cells[2].source == "x = 2"
    assert printed(path) == ["", "above\n", "", "old"]


def test_a_notebook_in_another_language_runs_on_its_own_kernel(project):
    need("R")
    kernelspec = {"name": "ir", "display_name": "R", "language": "R"}
    path = project.write(
        "a.ipynb", written(code("cat(sum(1:4))"), metadata={"kernelspec": kernelspec})
    )

    project.vt("notebook", "run", path)

    assert printed(path) == ["10"]
