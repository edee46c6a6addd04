"""Notebooks as Jupyter writes them, for the tests in this folder."""

import nbformat
from nbformat import v4


def code(source, *tags, old=None):
    """A code cell, perhaps with the `old` output of an earlier run."""
    cell = v4.new_code_cell(source, metadata={"tags": list(tags)} if tags else {})
    if old:
        cell.update(execution_count=99, outputs=[v4.new_output("stream", text=old)])
    return cell


def written(*cells, **fields):
    return (v4.writes(v4.new_notebook(cells=list(cells), **fields)) + "\n").encode()


def read(path):
    """The notebook, which must be valid and just as Jupyter would write it."""
    notebook = v4.reads(path.read_text(encoding="utf-8"))
    assert not list(nbformat.validator.iter_validate(notebook))
    assert path.read_bytes() == (v4.writes(notebook) + "\n").encode()
    return notebook
