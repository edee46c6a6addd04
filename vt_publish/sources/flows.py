"""Dataflow workflows as steps: define the file, wire the graph, run its modules."""

from __future__ import annotations

import ast
import json
import os
from collections.abc import Mapping
from typing import Any

from vt_publish.code import parse
from vt_publish.errors import Location, VtError, suggest
from vt_publish.project import PRIVATE_FOLDER
from vt_publish.settings import Settings
from vt_publish.sources.files import Source
from vt_publish.workflows import pipelines
from vt_publish.workflows.steps import Context, Step, make_step

_VISTRAIL_COMPILER = "legacy.runtime.wiring"  # Only the kernel loads it.
_DOWNLOADERS = ("DownloadFile", "HTTPFile", "HTTPDirectory")


def workflow_names(source: Source) -> dict[str, ast.FunctionDef]:
    """The functions that a Python file marks as workflows. Nothing runs."""
    text = source.text if source.path.suffix.casefold() == ".py" else ""
    parsed = parse(text) if "workflow" in text else None
    return {
        node.name: node
        for node in (parsed[0].body if parsed else ())
        if isinstance(node, ast.FunctionDef)
        and any(ast.unparse(mark).rpartition(".")[2] == "workflow" for mark in node.decorator_list)
    }


def inputs_of(function: ast.FunctionDef) -> list[tuple[ast.arg, ast.expr | None]]:
    """A workflow's parameters in order, each with its default if it has one."""
    given = function.args
    places = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(places) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    return list(zip([*places, *given.kwonlyargs], defaults, strict=True))


def chosen_workflow(source: Source, name: str | None) -> str | None:
    """The workflow that a reference means: "" for a stored pipeline, None for plain code."""
    if source.version.pipeline is not None:
        return ""
    names = workflow_names(source)
    if name is None and len(names) <= 1:
        return next(iter(names), None)
    if name is None:
        message = f"{source.path.name} has several workflows"
        raise VtError(
            message, "unknown-workflow", f"Choose one with workflow=: {', '.join(names)}."
        )
    if name not in names and parse(source.text):  # Else running it will tell of the syntax error.
        message = f'{source.path.name} has no workflow "{name}"'
        raise VtError(message, "unknown-workflow", suggest(name, names, "workflows"))
    return name


def parameter_names(source: Source, name: str | None) -> set[str]:
    """What `params=` can set in a source of any kind. `name` chooses one of its workflows."""
    if source.version.pipeline is not None:
        return set(pipelines.parameters(source.version.pipeline))
    if function := workflow_names(source).get(chosen_workflow(source, name) or ""):
        return {item.arg for item, _ in inputs_of(function)}
    return set(source.parameters())


def flow_steps(
    source: Source, name: str, params: Mapping[str, str], settings: Settings
) -> list[Step]:
    """The last two are the wiring and the running."""
    version, origin = source.version, Location(str(source.path))
    title = f"{source.path.name} workflow {name}" if name else version.workflow
    steps = []
    wanted: dict[str, Any]
    if version.pipeline is None:
        context, wanted = source.context(()), {"workflow": name}
        steps.append(
            make_step(None, "define", source.text, context, label=source.path.name, origin=origin)
        )
    elif version.pipeline.get("dialect") == "vistrails":
        context = source.context(())
        wanted = _vistrail(source, version.pipeline, context, settings)
        if params:
            code = json.dumps(wanted, sort_keys=True)
            steps.append(make_step(None, "load", code, context, label=title, origin=origin))
    else:
        context = Context(folder=".", workflow=version.workflow, version=version.id)
        wanted = {"pipeline": version.pipeline}
    code = json.dumps({**wanted, "params": dict(params)}, sort_keys=True)
    steps.append(
        make_step(steps[0] if steps else None, "wire", code, context, label=title, origin=origin)
    )
    return [*steps, make_step(steps[-1], "flow", "", context, label=title, origin=origin)]


def _vistrail(
    source: Source, pipeline: pipelines.Pipeline, context: Context, settings: Settings
) -> dict[str, Any]:
    """The mirrors are part of the step, so a change to them is a change to the workflow."""
    stored = pipelines.essential(pipeline)
    folder = settings.project / context.folder
    mirrors = {
        url: path
        if os.path.isabs(path) or "://" in path
        else os.path.relpath(settings.project / path, folder).replace(os.sep, "/")
        for url, path in (settings.mirrors.items() if _downloads(stored) else ())
    }
    return {
        "compiler": _VISTRAIL_COMPILER,
        "pipeline": stored,
        "upgrades": [pipelines.essential(other) for other in source.upgrades()],
        "mirrors": mirrors,
        "private": PRIVATE_FOLDER,
    }


def _downloads(pipeline: pipelines.Pipeline) -> bool:
    return any(module["name"] in _DOWNLOADERS for module in pipelines.all_modules(pipeline))
