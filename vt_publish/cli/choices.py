"""What the pages of `vt-publish open DOC` call to list a document's results and to change one.

`python -m vt_publish.cli.choices DOC PROJECT` reads a choice as JSON, or null, and writes JSON.
A choice is {"number", "mark", "version", "tag", "params"}.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

from vt_publish.answers import Answer, Grid, Options, Picture
from vt_publish.cli.documents import adapter
from vt_publish.errors import VtError, as_vt_error
from vt_publish.project import relative
from vt_publish.references import Reference
from vt_publish.results import digest
from vt_publish_client import Build
from vt_publish_office import editing

_SELECTORS = ("cell", "workflow", "kernel", "diff", "query", "example")


def main() -> None:
    document, project = sys.argv[1:]
    choice = json.load(sys.stdin)
    try:
        reply = _write(document, project, choice) if choice else _listing(document, project)
    except (VtError, OSError) as error:
        reply = {"error": as_vt_error(error).to_json()}
    print("\n" + json.dumps(reply))  # A Sphinx extension may have printed before it.


def _listing(document: str, project: str) -> dict[str, Any]:
    module, path = adapter(document)
    build = Build(project, look=True)
    report = module.status(path, build)
    return {
        "editable": module.__name__ == editing.__package__,
        "entries": [_entry(n, answer, build) for n, answer in enumerate(report.answers, 1)],
        "problems": [error.to_json() for error in report.errors],
    }


def _entry(number: int, answer: Answer, build: Build) -> dict[str, Any]:
    reference, result, origin = answer.reference, answer.result, answer.reference.origin
    first = next(iter(answer.parts), None)
    drawing = reference.flags & {"showworkflow", "showtree"}
    options = {
        "output": reference.code if reference.kind == "value" else reference.output,
        **{name: getattr(reference, name) for name in _SELECTORS},
        **dict.fromkeys(drawing, "true"),
    }
    return {
        "number": number,
        "mark": _mark(reference),
        "label": reference.label,
        "place": origin.place or f"{Path(origin.file).name}, line {origin.line}",
        "state": answer.state,
        "reasons": [answer.error.message] if answer.error else answer.reasons,
        "source": _source(reference, build),
        "version": reference.version,
        "tag": reference.tag,
        "params": dict(reference.params),
        "args": reference.args,
        "options": {name: value for name, value in options.items() if value},
        "result": result and result.id,
        "link": answer.link if "://" in (answer.link or "") else None,
        "picture": str(first.path) if isinstance(first, Picture) and first.path else None,
        "text": "a table" if isinstance(first, Grid) else answer.text[:80],
    }


def _source(reference: Reference, build: Build) -> str | None:
    """As the project's pages name it: a path in the project, or a workflow's name."""
    if reference.filename:
        path = os.path.realpath(reference.folder / reference.filename)
        return relative(path, build.settings.project)
    return build.settings.workflows.get(reference.wfid or "", reference.wfid)


def _mark(reference: Reference) -> str:
    """Tells whether a number still means the same reference, after the author's edits."""
    asked = (reference.source, reference.version, reference.tag, reference.params)
    return digest(reference.origin.place, reference.label, *asked)


def _write(document: str, project: str, choice: dict[str, Any]) -> dict[str, Any]:
    module, path = adapter(document)
    build, number = Build(project), choice["number"]
    found = module.references(path, build)[number - 1 : number]
    if not found or _mark(found[0]) != choice["mark"]:
        remedy = "Go back to the list of its results, and choose again."
        raise VtError(f"{path.name} has changed since this page was shown", "changed", remedy)
    change = editing.Change(
        {key: choice[key] and _braced(choice[key]) for key in ("version", "tag")},
        choice["params"],
        [name for name, _ in found[0].params if name not in choice["params"]],
    )
    report = editing.retarget(path, build, number, change, Options())
    return {"written": report.written}


def _braced(name: str) -> str:
    return name if name.isalnum() else f"{{{name}}}"


if __name__ == "__main__":
    main()
