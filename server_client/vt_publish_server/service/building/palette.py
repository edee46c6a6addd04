"""The modules that a workflow's environment has. A kernel is asked once, and its answer is kept
until a package is installed or one of the project's module files changes.
"""

from __future__ import annotations

import ast
import functools
import json
import os
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vt_publish.code import parse, read_module
from vt_publish.errors import VtError
from vt_publish.runtime.flow.registry import LOCAL
from vt_publish.stamps import Signature, signature
from vt_publish.workflows.jobs import Batch, Job
from vt_publish.workflows.pipelines import Module, Pipeline
from vt_publish.workflows.steps import Context, make_step
from vt_publish_server.models import Workflow
from vt_publish_server.service.building.consulting import consulting
from vt_publish_server.service.running import Running

Key = tuple[str, str]  # A package, and a module's name with any namespace in front.

_FOR_PYTHON, _FOR_VISTRAILS = "runtime.flow.palette", "legacy.runtime.palette"
_DEPTH = 3
_MOST_FOLDERS = 200
_MAKES_A_MODULE = re.compile(r"(\w+\.)*(module|Module|command)\b")


@dataclass(eq=False)
class Shelf:
    """What is known so far of one environment, in the form of `runtime.flow.palette`."""

    offered: list[dict[str, str]] = field(default_factory=list)
    described: dict[Key, dict[str, Any]] = field(default_factory=dict)
    lineages: dict[str, list[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    packages: set[str] = field(default_factory=set)  # Those that were asked for by name.
    watched: dict[str, Signature] = field(default_factory=dict)
    # Listing loads every package, and describing a few modules need not wait for that.
    listing: threading.Lock = field(default_factory=threading.Lock)
    describing: threading.Lock = field(default_factory=threading.Lock)


def key_of(module: Module) -> Key:
    return module["package"], "|".join(filter(None, [module.get("namespace"), module["name"]]))


class Palettes:
    def __init__(self, running: Running) -> None:
        self._running = running
        self._shelves = functools.lru_cache(32)(lambda *_: Shelf())

    def whole(self, workflow: Workflow, pipeline: Pipeline, *, look: bool = False) -> Shelf:
        """With all that is on offer. With `look`, the project is searched for new module files."""
        shelf = self._shelf(workflow, pipeline)
        with shelf.listing:
            if "dialect" in pipeline:
                if not shelf.offered:
                    self._ask(shelf, workflow, _FOR_VISTRAILS, modules=[])
            elif look or not shelf.offered or not _local_packages(pipeline) <= shelf.packages:
                self._ask_for_python(shelf, workflow, _local_packages(pipeline))
        return shelf

    def of(self, workflow: Workflow, pipeline: Pipeline) -> Shelf:
        """With the ports of this pipeline's modules."""
        if "dialect" not in pipeline:
            return self.whole(workflow, pipeline)
        shelf = self._shelf(workflow, pipeline)
        plain = {key_of(module) for module in pipeline["modules"] if "pipeline" not in module}
        if plain - shelf.described.keys():
            with shelf.describing:
                if unknown := sorted(plain - shelf.described.keys()):
                    self._ask(shelf, workflow, _FOR_VISTRAILS, modules=unknown)
        return shelf

    def _ask_for_python(self, shelf: Shelf, workflow: Workflow, used: set[str]) -> None:
        files = dict(_module_files(workflow.project))
        packages = {*files, *used}
        if not shelf.offered or not packages <= shelf.packages:
            watched = {str(path): signature(str(path)) for path in files.values()}
            self._ask(shelf, workflow, _FOR_PYTHON, packages=sorted(packages))
            shelf.packages, shelf.watched = packages, shelf.watched | watched

    def _shelf(self, workflow: Workflow, pipeline: Pipeline) -> Shelf:
        """All vistrails in one environment have the same modules."""
        caller = self._running.local_caller
        project = None if "dialect" in pipeline else workflow.project
        shelf = self._shelves(project, workflow.environment, caller and caller.python)
        if any(signature(path) != status for path, status in shelf.watched.items()):
            self._shelves.cache_clear()
            return self._shelf(workflow, pipeline)
        return shelf

    def _ask(self, shelf: Shelf, workflow: Workflow, compiler: str, **wanted: Any) -> None:
        code = json.dumps({"compiler": compiler, "params": {}, **wanted})
        step = make_step(None, "wire", code, Context(folder="."), label="palette", origin=None)
        keys = (step.key,)
        job = Job(targets=keys, state=step.key, hidden=True, scratch=True, forced=keys)
        with consulting(self._running, workflow) as build:
            steps, caller = {step.key: step}, build.caller()
            batch = Batch(build=build.id, caller=caller, steps=steps, jobs=(job,), archive_limit=0)
            for failure in filter(None, build.send(batch)):
                raise VtError.from_json(failure["error"])
            answer = (next(build.store.runs(step.key, "")).flow or {})["palette"]
        shelf.lineages |= answer["lineages"]
        shelf.watched = {path: signature(path) for path in answer["folders"]} | shelf.watched
        shelf.described |= {key_of(item): item for item in answer["modules"] if "inputs" in item}
        if not wanted.get("modules"):
            shelf.problems = answer["problems"]
            shelf.offered = [_entry(item) for item in answer["modules"]]


def _entry(module: dict[str, Any]) -> dict[str, str]:
    summary = module.get("doc", "").partition("\n")[0]
    return {"package": module["package"], "name": module["name"], "doc": summary}


def _local_packages(pipeline: Pipeline) -> set[str]:
    return {item["package"] for item in pipeline["modules"] if item["package"].startswith(LOCAL)}


def _module_files(project: Path) -> Iterator[tuple[str, Path]]:
    """The importable files that define modules, by package. They are only read."""
    for _, (folder, folders, names) in zip(range(_MOST_FOLDERS), os.walk(project), strict=False):
        parts = Path(folder).relative_to(project).parts
        is_last = len(parts) >= _DEPTH - 1 or "pyvenv.cfg" in names
        folders[:] = [] if is_last else sorted(filter(str.isidentifier, folders))
        for path in (Path(folder, name) for name in sorted(names)):
            if path.suffix == ".py" and path.stem.isidentifier() and _defines_modules(path):
                stem = [path.stem] * (path.stem != "__init__" or not parts)
                yield LOCAL + ".".join([*parts, *stem]), path


def _defines_modules(path: Path) -> bool:
    try:
        text = read_module(path)
    except (OSError, VtError):
        return False
    parsed = parse(text) if "vt_publish" in text else None
    marks: list[ast.expr] = []
    for node in parsed[0].body if parsed else ():
        marks += [*getattr(node, "decorator_list", ()), *getattr(node, "bases", ())]
        marks += [node.value] if isinstance(node, ast.Assign) else []
    return any(_MAKES_A_MODULE.match(ast.unparse(mark)) for mark in marks)
