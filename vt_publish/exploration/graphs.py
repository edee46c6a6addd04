"""Any version as a graph with parameters, and as lines of code that a person can read."""

from __future__ import annotations

import ast
import json
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

from vt_publish.code import parse
from vt_publish.exploration.outlines import defaults, outline, written
from vt_publish.sources import notebook, parameters
from vt_publish.sources.files import source_at
from vt_publish.sources.flows import workflow_names
from vt_publish.sources.graphs import static_pipeline
from vt_publish.workflows.pipelines import Module, Pipeline
from vt_publish.workflows.versions import Version

SOURCE = "source"  # The port that holds a module's code.
_CELL = "# %%\u00a0"  # No line of Python can start so.


def graph_of(version: Version, flow: str | None = None) -> Pipeline:
    """Of a file with workflows: the one named `flow`, else all. Of a script: its cells."""
    if version.pipeline is not None:
        return version.pipeline
    source = source_at(version)
    if workflows := workflow_names(source):
        return _workflows_graph(version, workflows, flow)
    graph = static_pipeline(source)
    for module in graph["modules"] if source.kernel is None else ():
        module["functions"] = [
            {"name": name, "params": [written(value)]}
            for name, value in parameters.assignments(module["source"]).items()
            if all(not isinstance(part, ast.Name) for part in ast.walk(value))
        ]
    return graph


def _workflows_graph(
    version: Version, workflows: dict[str, ast.FunctionDef], flow: str | None
) -> Pipeline:
    """A workflow that has parameters gets a box for them."""
    trees = filter(None, map(parse, reversed(version.files.values())))
    used = {n.id for item in workflows.values() for n in ast.walk(item) if isinstance(n, ast.Name)}
    names = [name for name in workflows if (name == flow if flow else name not in used)]
    calls = ast.parse("\n".join(f"{name}()" for name in names)).body
    graph = outline((node for tree, _ in trees for node in tree.body), calls)
    for name in names:
        if given := defaults(workflows[name]):
            functions = [{"name": port, "params": [text]} for port, text in given.items()]
            box = {"package": "workflow", "name": name, "namespace": "", "functions": functions}
            graph["modules"].append({"id": len(graph["modules"]), **box})
    return graph


def code_of(module: Module) -> str:
    for function in module["functions"]:
        if is_code(function):
            return unquote(function["params"][0])
    return str(module.get("source", ""))


def is_code(function: dict[str, object]) -> bool:
    """A vistrail keeps a module's code in a parameter, percent-encoded."""
    return function["name"] == SOURCE and "types" in function and bool(function["params"])


def settings_of(module: Module) -> dict[str, str]:
    """All that is set on a module but its code, as text by name."""
    values = defaultdict(list)
    for function in module["functions"]:
        if not is_code(function):
            names = [alias for alias in function.get("aliases", ()) if alias]
            note = f" (alias {', '.join(names)})" * bool(names)
            values[function["name"]].append(", ".join(function["params"]) + note)
    for port in module.get("ports", ()):
        types = ", ".join(":".join(name.split(":")[:2]).split(":")[-1] for name in port["types"])
        values[f"{port['side']} port {port['name']}"].append(types + "[]" * port.get("depth", 0))
    found = {name: "; ".join(texts) for name, texts in values.items()}
    if variable := module.get("variable"):
        found["value"] = f"{variable['value']} (variable {variable['name']})"
    return {**found, **module.get("control_parameters", {})}


def lines_of(path: str, text: str) -> list[str]:
    """A notebook has one line for each cell's heading, and then its code."""
    if not (text and notebook.is_notebook(Path(path))):
        return text.split("\n")
    lines = []
    for cell in json.loads(text)["cells"]:
        heading = {"type": cell["cell_type"], "tags": cell["metadata"]["tags"]}
        lines.append(_CELL + json.dumps(heading))
        lines += "".join(cell["source"]).split("\n") if cell["source"] else []
    return lines


def text_of(path: str, lines: list[str], like: str) -> str:
    """The reverse of `lines_of`. A notebook's kernel and cell ids are those of `like`."""
    if not notebook.is_notebook(Path(path)):
        return "\n".join(lines)
    old, kernelspec = notebook.notebook_cells(like, Path(path))
    blocks = ("\n" + "\n".join(lines)).split("\n" + _CELL)[1:]
    ids = [cell.id for cell in old] if len(old) == len(blocks) else [None] * len(blocks)
    cells: list[notebook.Cell] = []
    for index, block in enumerate(blocks):
        heading, _, code = block.partition("\n")
        same = (cell.id for cell in old if cell.source == code)
        name = ids[index] or next((i for i in same if all(i != c.id for c in cells)), None)
        cells.append(notebook.Cell(index=index, source=code, id=name, **json.loads(heading)))
    return notebook.bare_notebook(cells, kernelspec)
