"""The builder's view of a version that is code: its files, or a notebook's cells."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from vt_publish.code import unix_lines
from vt_publish.errors import VtError, suggest
from vt_publish.sources import notebook
from vt_publish.sources.files import source_at
from vt_publish.sources.flows import workflow_names
from vt_publish.workflows.versions import Version
from vt_publish_server.access import Refusal
from vt_publish_server.service.building.actions import Action


def shown(version: Version) -> dict[str, Any]:
    """A version keeps no text of a notebook's other cells, but it keeps their places."""
    source, files = source_at(version), dict(version.files)
    cells = None
    if notebook.is_notebook(source.path):
        del files[version.workflow]
        cells = [
            {"index": cell.index, "source": cell.source, "tags": cell.tags, "type": cell.type}
            for cell in source.cells
        ]
    return {"files": files, "cells": cells, "workflows": list(workflow_names(source))}


def rewritten(version: Version, action: Action) -> dict[str, str]:
    """The text of each file after a "write"."""
    if action.do != "write":
        raise Refusal(400, "this workflow is made of code, not of modules", 'Use "write".')
    for name in action.files.keys() - version.files.keys():
        remedy = suggest(name, version.files, "files")
        raise VtError(f'the version has no file "{name[:200]}"', "missing-file", remedy)
    files = version.files | {path: unix_lines(text) for path, text in action.files.items()}
    if action.cells is not None:
        path = Path(version.workflow)
        if not notebook.is_notebook(path):
            raise Refusal(400, f"{path.name} is not a notebook", "Send its text under files.")
        old, kernelspec = notebook.notebook_cells(version.files[version.workflow], path)
        known: dict[int | None, notebook.Cell] = dict(enumerate(old))
        blank = notebook.Cell(index=0, type="code", source="")
        cells = [
            replace(known.pop(item.index, blank), source=unix_lines(item.source))
            for item in action.cells
        ]
        files[version.workflow] = notebook.bare_notebook(cells, kernelspec)
    return files
