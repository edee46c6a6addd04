"""`vt-publish notebook edit|insert|delete`."""

import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat import v4

from notebook.helpers import code, read, written
from support import BIN
from vt_publish.sources.notebook_edit import CELL_TYPES, update


@pytest.fixture
def path(project):
    cells = v4.new_markdown_cell("# Marées"), code("x = 1\nprint(x)", "fit", old="1\n")
    return project.write("tides.ipynb", written(*cells))


def test_an_edit_changes_only_the_source_and_starts_nothing(project, path):
    expected = read(path)
    expected.cells[1].source = "x = 2\n\nprint('é', x)"

    report = project.json(
        "notebook", "edit", path, "--index", 1, "--content", expected.cells[1].source
    )

    assert report == {
        "ok": True,
        "action": "edit",
        "index": 1,
        "type": "code",
        "total": 2,
        "source": expected.cells[1].source,
    }
    assert read(path) == expected
    assert json.loads(path.read_bytes())["cells"][1]["source"] == ["x = 2\n", "\n", "print('é', x)"]
    assert sorted(os.listdir(project.root)) == ["tides.ipynb", "vt-publish.toml"]


def test_an_edit_keeps_the_type_and_says_so(project, path):
    done = project.vt("notebook", "edit", path, "--index", 0, "--content", "", "--type", "code")

    assert "stays markdown" in done.stderr
    assert (read(path).cells[0].cell_type, read(path).cells[0].source) == ("markdown", "")


def test_an_inserted_cell_is_code_that_has_not_run_and_comes_last(project, path):
    report = project.json("notebook", "insert", path, "--content", "y = 2")

    cell = read(path).cells[2]
    assert (report["index"], report["type"], report["total"]) == (2, "code", 3)
    assert (cell.source, cell.outputs, cell.execution_count) == ("y = 2", [], None)
    assert cell.id


def test_a_format_without_ids_gets_none(project):
    path = project.write("old.ipynb", written(nbformat_minor=4))

    project.vt("notebook", "insert", path, "--index", 0, "--content", "a", "--type", "Markdown")

    assert read(path).cells == [{"cell_type": "markdown", "metadata": {}, "source": "a"}]


def test_deleting_reports_the_removed_source(project, path):
    done = project.vt("notebook", "delete", "tides.ipynb", "--index", 1)

    assert done.stdout == "tides.ipynb: deleted code cell 1 (1 cell now)\nx = 1\nprint(x)\n"
    assert [cell.source for cell in read(path).cells] == ["# Marées"]


@pytest.mark.parametrize(
    ("piped", "status", "source"),
    [
        ("\ufeffa = 'é'\r\nb = 2".encode(), 0, "a = 'é'\nb = 2"),
        (b"", 1, "# Marées"),
        ("é".encode("latin-1"), 1, "# Marées"),
    ],
)
def test_content_can_be_piped_but_a_bad_pipe_changes_nothing(project, path, piped, status, source):
    command = [BIN / "vt-publish", "notebook", "edit", path, "--index=0", "--content=-"]
    done = subprocess.run(command, input=piped, capture_output=True)

    assert (done.returncode, read(path).cells[0].source) == (status, source)
    assert b"Traceback" not in done.stderr


def test_a_terminal_gets_a_short_highlighted_preview(project, path):
    pty = pytest.importorskip("pty")
    source = "\n".join(f"import module{number}" for number in range(12))
    screen, terminal = pty.openpty()
    environment = {**project.environment(), "TERM": "xterm", "NO_COLOR": ""}
    command = [BIN / "vt-publish", "notebook", "insert", path, "--content", source]

    subprocess.run(command, stdout=terminal, env=environment, check=True)
    os.write(terminal, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)

    assert b"mimport\x1b[0m" in shown
    assert b"module7" in shown and b"module8" not in shown and b"4 more" in shown


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (None, "delete --index 0", "a.ipynb: error: there is no such file"),
        (
            b'{\n<<<<<<< HEAD\n"cells"',
            "delete --index 0",
            "a.ipynb:2: error: the file is not valid",
        ),
        (b"", "run", "not valid JSON"),
        (b'{"cells": ["\xe9"]}', "delete --index 0", "not valid JSON"),
        (b"[" * 100_000, "delete --index 0", "not valid JSON"),
        (b'{"worksheets": []}', "insert --content x", 'no "cells" list'),
        (b"[]", "insert --content x", 'no "cells" list'),
        (b'{"cells": [3]}', "edit --index 0 --content x", "cell 0: error: the cell is damaged"),
        (written(), "delete --index 0", "no cells yet"),
        (written(code("x")), "edit --index 1 --content x", "Use 0 to 0."),
        (written(code("x")), "delete --index -1", "index -1 is out of range"),
        (written(code("x")), "insert --index 2 --content x", "Use 0 to 1."),
        (written(code("x")), "edit --index 0", "no content"),
        (written(code("x")), "insert --index 0", "no content"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_explained_and_changes_nothing(project, content, arguments, message):
    path = project / "a.ipynb" if content is None else project.write("a.ipynb", content)
    action, *options = arguments.split()

    done = project.vt("notebook", action, "a.ipynb", *options, expect=1)

    assert message in done.stderr
    assert (path.read_bytes() if path.exists() else None) == content


@pytest.mark.parametrize(
    "arguments", ["delete", "edit --content x", "run --index 0", "run --timeout 0"]
)
def test_missing_and_meaningless_options_are_bad_usage(project, path, arguments):
    action, *options = arguments.split()

    assert "usage:" in project.vt("notebook", action, path, *options, expect=2).stderr


def test_what_other_programs_wrote_is_kept_to_the_byte(path):
    cell = {"source": "one\nstring", "cell_type": "future", "metadata": {"z": 1.0, "a": "\ud83d"}}
    data = {"nbformat": 4, "nbformat_minor": 5, "cells": [cell], "extra": {"trusted": None}}
    original = (json.dumps(data, indent=1) + "\n").replace("\n", "\r\n").encode()
    path.write_bytes(original)
    path.chmod(0o640)
    mode = path.stat().st_mode

    update(path, lambda notebook: notebook.insert(0, "x"))
    update(path, lambda notebook: notebook.delete(0))

    assert (path.read_bytes(), path.stat().st_mode) == (original, mode)


def test_a_save_between_our_reading_and_writing_is_kept(path):
    saves = [written(code("saved by the author"))]

    def insert(notebook):
        if saves:
            path.write_bytes(saves.pop())
        notebook.insert(None, "ours")

    update(path, insert)

    assert [cell.source for cell in read(path).cells] == ["saved by the author", "ours"]


def test_commands_given_at_once_all_take_effect(project, path):
    command = [BIN / "vt-publish", "notebook", "insert", path, "--content"]
    running = [subprocess.Popen([*command, name], stdout=subprocess.DEVNULL) for name in "abcdef"]

    assert [process.wait() for process in running] == [0] * 6
    assert sorted(cell.source for cell in read(path).cells[2:]) == list("abcdef")


STEPS = st.tuples(
    st.sampled_from(["insert", "edit", "delete"]),
    st.integers(0, 99),
    st.sampled_from(CELL_TYPES),
    st.text(st.characters(codec="utf-8", exclude_characters="\r")),
)


@given(st.lists(STEPS, max_size=6))
def test_any_changes_leave_a_valid_notebook_with_just_those_cells(tmp_path_factory, steps):
    path = tmp_path_factory.getbasetemp() / "random.ipynb"
    path.write_bytes(written())
    expected = []

    def apply(notebook):
        for action, number, cell_type, source in steps:
            if action == "insert" or not expected:
                index = number % (len(expected) + 1)
                notebook.insert(index, source, cell_type)
                expected.insert(index, (cell_type, source))
            elif action == "edit":
                index = number % len(expected)
                notebook.edit(index, source)
                expected[index] = (expected[index][0], source)
            else:
                index = number % len(expected)
                change = notebook.delete(index)
                assert (change.type, change.source) == expected.pop(index)

    update(path, apply)

    assert [(cell.cell_type, cell.source) for cell in read(path).cells] == expected
