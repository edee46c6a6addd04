"""The runtime's entry points: get a kernel ready, and run one step in it.

A step's request and its report are JSON files in its artifact folder.
"""

from __future__ import annotations

import ast
import builtins
import getpass
import hashlib
import json
import os
import platform
import signal
import sys
import traceback
from typing import Any

from . import (
    cells,
    charts,
    display,
    drawing,
    ending,
    figures,
    imports,
    libraries,
    mime,
    tables,
    unheard,
    values,
)
from .entropy import entropy
from .scalars import is_scalar, kind_of
from .tracking import tracker

_MOST_PROMPTS = 100

_modules: set[str] = set()  # The top-level modules that earlier steps have reported.
_builtin_names: set[str] = set()
_state = {"displaying": False, "begun": False, "exited": False}


def install(native: bool, path: str) -> None:
    """Set the hooks, and describe the environment in the file at `path`."""
    imports.install()
    libraries.install()
    tracker.install(native)
    entropy.install()
    figures.install()
    charts.install()
    formatter = display.shell().display_formatter
    formatter.format(object())  # It sets itself up on first use, which each branch would repeat.
    formatter.format = _with_our_types(formatter.format)
    for name in ("exit", "quit", "open"):
        cells.namespace().pop(name, None)
    _builtin_names.update(cells.namespace())
    _modules.update(name.partition(".")[0] for name in sys.modules)
    environment = {"version": platform.python_version(), "sites": imports.SITE_FOLDERS}
    _write(path, {**environment, "libraries": imports.LIBRARY_FOLDERS})


def run(folder: str) -> None:
    with open(os.path.join(folder, "request.json"), "rb", opener=unheard.opener) as file:
        request = json.load(file)
    if not _state["begun"]:
        _begin_session(request)
    cells.return_to(request["depth"])
    if request["protect"] is not None:
        cells.protect(request["protect"])
    display.begin(folder)
    os.environ.update(request["variables"])
    drawing.begin(request["wanted"], request["spare"], request["locks"], request["final"])
    figures.begin(request["keep_figures"])
    charts.renditions = [*request["wanted"], *request["spare"]]
    report: dict[str, Any] = {"error": None, "warnings": [], "imported": []}

    def no_input(prompt: object = "", *_: Any, **__: Any) -> str:
        report["warnings"].append("the code asked for input, and got an empty reply")
        if len(report["warnings"]) > _MOST_PROMPTS:  # A debugger, say, would ask for ever.
            raise EOFError("nobody is here to answer")
        return ""

    sys.breakpointhook = lambda *_, **__: report["warnings"].append("breakpoint() was ignored")
    builtins.input = getpass.getpass = no_input
    builtins.exit = builtins.quit = sys.exit  # type: ignore[assignment]
    count = len(sys.modules)
    imports.look_afresh()
    tracker.begin(request["ignored"], request["view"])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with cells.outside_event_loop():
            _run(request, report)
    except BaseException as error:
        report["error"] = _describe(error)
        figures.close()
    finally:
        signal.signal(signal.SIGINT, previous)
    ending.flush(request["last"])
    report["accesses"] = tracker.end()
    is_unchanged = len(sys.modules) == count  # Then looking would only copy pages of a fork.
    loaded = set() if is_unchanged else {name.partition(".")[0] for name in list(sys.modules)}
    report["modules"] = sorted(loaded - _modules)
    report["submodules"] = [name for name in request["readers"] if name in sys.modules]
    _modules.update(loaded)
    if request["is_prologue"]:
        report["sources"] = imports.loaded_files()
    _write(os.path.join(folder, "report.json"), report)


def _begin_session(request: dict[str, Any]) -> None:
    if not _state["displaying"]:
        display.install()
    _state.update(displaying=True, begun=not request["is_prologue"])
    own = [] if request["is_prologue"] else [request["folder"]]  # It runs nothing of the author's.
    sys.path[:] = [*own, *filter(None, sys.path)]
    os.chdir(request["folder"])
    os.environ["PWD"] = request["folder"]
    sys.argv = [request["file"] or "", *request["args"]]
    figures.project = request["project"]
    if request["file"]:
        cells.namespace()["__file__"] = request["file"]


def _run(request: dict[str, Any], report: dict[str, Any]) -> None:
    kind, code = request["kind"], request["code"]
    is_python = kind not in ("load", "wire", "flow")
    filename = request["file"] if kind in ("script", "define") else request["name"]
    tree = cells.parse(code if is_python else "", filename, magics=kind == "cell")
    report["imported"] = sorted(_imported(tree))
    imports.prefer_local(report["imported"], request["folder"])
    entropy.begin(request["seed"])
    try:
        if kind == "script":
            with ending.as_a_program(cells.namespace):
                cells.run_script(tree, filename)
        elif kind in ("load", "define", "wire", "flow"):
            report["flow"] = _run_flow(request)
            report["warnings"] += (report["flow"] or {}).pop("warnings", [])
        elif kind == "lookup":
            report["value"] = _value(values.follow(code, cells.namespace()), request)
        elif kind == "value":
            report["value"] = _value(cells.run_cell(tree, filename), request)
        elif not _state["exited"]:
            _show_result(cells.run_cell(tree, filename), code, request["count"])
    except SystemExit as stop:
        if stop.code not in (None, 0):
            raise
        _state["exited"] = bool(request["file"])
    except Exception as error:
        if not request["may_raise"]:
            raise
        display.emit("error", _describe(error))
    figures.finish(cells.namespace())
    report["random"] = entropy.end() and kind != "flow"  # Its modules answer for themselves.
    if request["keep"] and kind in ("script", "cell", "flow"):
        names = set(cells.namespace()) if kind == "flow" else cells.mentioned(ast.unparse(tree))
        with tracker.paused():
            report.update(_keep(names, request))


def _run_flow(request: dict[str, Any]) -> Any:
    from .flow import steps

    if request["kind"] == "flow":
        return steps.run(request, _describe)
    return {"load": steps.load, "define": steps.define, "wire": steps.wire}[request["kind"]](
        request
    )


def _show_result(value: Any, code: str, count: int | None) -> None:
    if value is None or cells.is_silenced(code):
        return
    cells.namespace()["_"] = value
    data, metadata = display.shell().display_formatter.format(value)
    if data:
        content = {"data": data, "metadata": metadata, "execution_count": count}
        display.emit("execute_result", {**content, "incidental": _is_from_plotting(value)})


def _is_from_plotting(value: Any, depth: int = 0) -> bool:
    """Whether this is only what a plotting call happened to return."""
    if str(type(value).__module__).startswith(("matplotlib.", "seaborn.", "mpl_toolkits.")):
        return not kind_of(value, "matplotlib.Figure", "matplotlib.Colormap")
    if isinstance(value, dict):
        value = list(value.values())
    elif kind_of(value, "numpy.ndarray") and value.dtype.kind == "O":
        value = list(value.flat[:1])
    if depth > 1 or not isinstance(value, (list, tuple)):
        return False
    return any(_is_from_plotting(item, depth + 1) for item in value[:8])


def _value(value: Any, request: dict[str, Any]) -> dict[str, Any]:
    return {} if figures.show(value) else values.describe(value, request["specs"])


def _keep(mentioned: set[str], request: dict[str, Any]) -> dict[str, Any]:
    """The small variables, and a digest of those that this step may have changed."""
    space = cells.namespace()
    names = sorted(n for n in space if not n.startswith("_") and n not in _builtin_names)
    snapshot, kept, touched = values.Snapshot(), {}, []
    for name in sorted(names, key=lambda name: name not in mentioned):
        if name in mentioned or request["keep"] == "all" or is_scalar(space[name]):
            kept[name] = snapshot.node(space[name])
        if name in mentioned:
            touched.append([name, kept[name] or values.sketch(space[name])])
    text = json.dumps(touched).replace(json.dumps(request["project"])[1:-1], "")
    return {
        "variables": {name: kept.get(name, {}) for name in names},
        "state": None if request["branch"] else hashlib.sha256(text.encode()).hexdigest(),
    }


def _with_our_types(standard: Any) -> Any:
    def format_object(value: Any, *arguments: Any, **options: Any) -> Any:
        if kind_of(value, "matplotlib.Figure"):
            return figures.bundle(value), {}
        if chart := charts.bundle(value):
            return chart, {}
        ours = {mime.TABLE: tables.table(value)} if tables.is_shown_whole(value) else {}
        data, metadata = standard(value, *arguments, **options)
        return {**data, **ours}, metadata

    return format_object


def _imported(tree: ast.AST) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}


def _describe(error: BaseException) -> dict[str, Any]:
    """An exception as a Jupyter error, without our own frames."""
    with tracker.paused():
        summary = traceback.TracebackException.from_exception(error)
    ours = imports.OURS + os.sep
    part: traceback.TracebackException | None = summary
    while part is not None:
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(ours)]
        part = part.__cause__ or part.__context__
    if isinstance(error, values.Refused):
        return {"ename": "Refused", "evalue": str(error), "traceback": [], **vars(error)}
    name = type(error).__name__
    message = error.msg if isinstance(error, SyntaxError) else str(summary)
    return {"ename": name, "evalue": message, "traceback": "".join(summary.format()).splitlines()}


def _write(path: str, content: Any) -> None:
    with open(path, "wb", opener=unheard.opener) as file:
        file.write(json.dumps(content).encode())
