"""Any source's pipeline, as far as it can be known without running anything."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from vt_publish.sources.files import Source
from vt_publish.sources.notebook import runs
from vt_publish.workflows.pipelines import Pipeline

_PACKAGE = "vt-publish"


def static_pipeline(source: Source, params: Mapping[str, str] | None = None) -> Pipeline:
    """A stored pipeline as it is. A script is one module, and a notebook's cells are a chain."""
    if source.version.pipeline is not None:
        return source.version.pipeline
    owners = source.parameters() if params else {}
    modules: list[dict[str, Any]] = []
    connections: list[list[Any]] = []
    trunk = None
    for cell in filter(runs, source.cells):
        own = {name: text for name, text in (params or {}).items() if owners.get(name) is cell}
        title = next(iter(cell.tags), None) or (cell.line and cell.id) or f"cell {cell.index}"
        modules.append(
            {
                "id": cell.index,
                "package": _PACKAGE,
                "name": title if source.marked else source.path.name,
                "namespace": "",
                "functions": [{"name": name, "params": [text]} for name, text in own.items()],
                "source": cell.source,
            }
        )
        connections += [] if trunk is None else [[trunk, "value", cell.index, "value"]]
        trunk = trunk if "vt-figure" in cell.tags else cell.index
    return {"modules": modules, "connections": connections}
