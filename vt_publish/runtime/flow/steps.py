"""The three steps of a workflow: define its file, wire its graph, and run its modules.

A pipeline in another dialect names a "compiler": a module of vt-publish whose `compile_graph`
makes a `Compiled`.
"""

from __future__ import annotations

import ast
import contextlib
import importlib
import inspect
import json
import os
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import cells, imports
from ..tracking import tracker
from ..values import Refused
from . import descriptions, registry
from .ambient import Ambient
from .authoring import KEEP, STORED, wire_up
from .graphs import Graph, Node, nearest
from .running import Execution
from .signatures import Signer
from .upgrades import upgraded

_MOUNT = "_vt_mounted"


class Compiled(NamedTuple):
    """`notes` go to the server with the graph, and may have these:

    variables  further names that a document can ask for, each with the module that sets it
    borrowed   libraries of ours that its modules need
    uncached   names of what the wiring itself must look at again in every build
    """

    graph: Graph
    notes: dict[str, Any]
    execution: Callable[..., Execution] = Execution


_file: types.ModuleType | None = None
_sources: list[str | bytes] = []  # The text of the file, and of every local module loaded so far.
_variables: set[str] = set()  # Of the environment, as the file read them.
_compiled = Compiled(Graph(), {})
_signer: Signer


def define(request: dict[str, Any]) -> None:
    """Load the file as an import would, so that its `__main__` block does not run."""
    global _file
    path = request["file"]
    name = os.path.splitext(os.path.basename(path))[0]
    _file = types.ModuleType(f"_vt_{name}" if name in sys.modules else name)
    _file.__file__ = path
    sys.modules[_file.__name__] = _file
    tree = cells.parse(request["code"], path, magics=False)
    exec(compile(tree, path, "exec", dont_inherit=True), vars(_file))
    _sources.append(request["code"])
    _variables.update(tracker.variables)
    _note_local_modules()


def load(request: dict[str, Any]) -> None:
    """Import a pipeline's libraries, by wiring it with its own values. Faults are for `wire`."""
    with contextlib.suppress(Exception):
        _compile({**json.loads(request["code"]), "params": {}}, request)


def wire(request: dict[str, Any]) -> dict[str, Any]:
    """What the server needs to know of the graph. No module runs."""
    global _compiled, _signer
    _compiled = _compile(json.loads(request["code"]), request)
    graph = _compiled.graph
    packages = registry.with_requirements(
        [node.spec.package for node in graph.nodes if node.spec.package]
    )
    graph.check()
    _check_data_names(graph)
    _note_local_modules()
    signer = _signer = Signer(request["view"] and request["view"][0])
    consumers = graph.consumers()
    codes: dict[Any, tuple[int, str]] = {}
    nodes = [_summary(node, signer, codes, bool(consumers[node])) for node in graph.nodes]
    return {
        **_compiled.notes,
        "nodes": nodes,
        "codes": [code for _, code in codes.values()],
        "outputs": {
            name: [str(source.node.id), source.port] for name, source in graph.outputs.items()
        },
        "setting": Ambient().digest(_sources),
        "programs": sorted(
            {*signer.programs, *(name for item in packages for name in item.programs)}
        ),
    }


def run(request: dict[str, Any], describe: Callable[[BaseException], Any]) -> dict[str, Any]:
    """The outputs become the session's variables. Returns a report for each module computed."""
    orders = {**request["orders"], "seed": request["seed"]}
    execution = _compiled.execution(_compiled.graph, _signer, orders, describe)
    cells.namespace().update(execution.run())
    return {"modules": execution.reports, "warnings": execution.warnings}


def _compile(wanted: dict[str, Any], request: dict[str, Any]) -> Compiled:
    params = {name: ast.literal_eval(text) for name, text in wanted["params"].items()}
    if "compiler" in wanted:
        compiled: Compiled = _mounted(wanted["compiler"]).compile_graph(wanted, params, request)
        return compiled
    if "pipeline" in wanted:
        description = upgraded(wanted["pipeline"])
        return Compiled(descriptions.load(description, params), {"graph": description})
    graph = wire_up(_workflow(wanted["workflow"]), params)
    return Compiled(graph, {"graph": descriptions.describe(graph, _variables | tracker.variables)})


def _mounted(name: str) -> Any:
    """Load a module of vt-publish by path, so that its relative imports find this very runtime."""
    runtime = __name__.rsplit(".", 2)[0]
    for loaded in [key for key in sys.modules if f"{key}.".startswith(f"{runtime}.")]:
        sys.modules[f"{_MOUNT}.runtime{loaded[len(runtime) :]}"] = sys.modules[loaded]
    root = sys.modules.setdefault(_MOUNT, types.ModuleType(_MOUNT))
    root.__path__ = [imports.OURS]
    return importlib.import_module(f"{_MOUNT}.{name}")


def _workflow(name: str) -> Any:
    found = {
        key: item
        for key, item in vars(_file).items()
        if inspect.isfunction(item) and hasattr(item, "vt_workflow")
    }
    if name not in found:
        raise Refused(
            f'there is no workflow "{name}"', "unknown-workflow", nearest(name, found, "workflows")
        )
    return found[name]


def _check_data_names(graph: Graph) -> None:
    """The server needs them before any module runs."""
    kept = set()
    for node in (node for node in graph.nodes if node.spec in (KEEP, STORED)):
        name = node.constants.get("name")
        if not name or node.links.keys() - {"value"}:
            message = f"{node.label} needs a fixed name and version"
            raise Refused(message, "bad-workflow", "Write them out, or make them parameters.")
        if node.spec is KEEP and name in kept:
            message = f'{node.label} keeps a second value as "{name}"'
            raise Refused(message, "bad-workflow", "Give each a name of its own.")
        kept.update([name] if node.spec is KEEP else [])


def _note_local_modules() -> None:
    for path in imports.local_modules:
        with contextlib.suppress(OSError), open(path, "rb") as file:
            _sources.append(file.read())


def _summary(
    node: Node, signer: Signer, codes: dict[Any, tuple[int, str]], consumed: bool
) -> dict[str, Any]:
    spec = node.spec
    signature, stateful = signer.sign(node)
    if spec not in codes:
        codes[spec] = len(codes), spec.text or _own_code(spec.definition)
    return {
        "id": str(node.id),
        "name": spec.name,
        "label": node.label,
        "signature": signature,
        "upstream": [
            str(source.node.id)
            for _, source in sorted(node.links.items(), key=lambda item: item[0])
        ],
        "sink": not consumed,
        "cache": spec.cache,
        "persist": spec.persist,
        "tied": spec.tied,
        "stateful": stateful,
        "code": codes[spec][0],
        "stored": node.constants if spec is STORED else None,
        "keep": node.constants.get("name") if spec is KEEP else None,
    }


def _own_code(definition: Any) -> str:
    """Its text if the workflow's own file has it. Helper modules are never published."""
    if _file is None or getattr(definition, "__module__", None) != _file.__name__:
        return ""
    with contextlib.suppress(OSError, TypeError):
        return inspect.getsource(definition)
    return ""
