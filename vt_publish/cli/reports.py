"""An adapter's report as plain data, for printing, for `--json` and for stamps."""

from __future__ import annotations

import argparse
import os
from typing import Any

from vt_publish.answers import Answer, Grid, Picture, Report, plain_text
from vt_publish.cli.output import print_document, print_json
from vt_publish.errors import shorten

_EMPTY = '""'


def summarise(report: Report, *, look: bool) -> dict[str, Any]:
    answers = report.answers
    errors = {str(error): error for error in (*(a.error for a in answers), *report.errors) if error}
    once = {
        (error.message, error.detail) if error.detail else text: text
        for text, error in reversed(errors.items())
    }
    warnings = {
        text: f"{a.reference.origin}: warning: {text}"
        for a in reversed(answers)
        for text in a.warnings
    }
    stale = look and any(answer.state == "stale" for answer in answers)
    return {
        "document": shorten(report.document),
        "ok": not errors and not stale,
        "output": report.output and shorten(os.path.abspath(report.output)),
        "written": report.written,
        "results": [_result(answer) for answer in answers],
        "changes": list(dict.fromkeys(filter(None, map(_change, answers)))),
        "notes": [*dict.fromkeys(text for a in answers for text in a.notices), *report.notes],
        "errors": [error.to_json() for error in errors.values()],
        "messages": [*reversed(warnings.values()), *reversed(once.values())],
    }


def show_report(report: Report, args: argparse.Namespace) -> int:
    """Print it as `build` does, and return the exit status."""
    summary = summarise(report, look=False)
    print_document(summary, look=False, as_json=args.json)
    if args.json:
        print_json(summary)
    return int(not summary["ok"])


def _result(answer: Answer) -> dict[str, Any]:
    result = answer.result
    return {
        "name": answer.reference.label,
        "location": str(answer.reference.origin),
        "kind": answer.reference.kind,
        "state": answer.state,
        "reasons": answer.reasons,
        "result": result and result.id,
        "workflow": result and result.workflow,
        "version": result and result.version,
        "value": answer.text if result and answer.reference.kind == "value" else None,
        "link": answer.link,
        "error": answer.error and answer.error.message,
    }


def _change(answer: Answer) -> str | None:
    if answer.before is None or answer.error:
        return None
    label = answer.reference.label
    if answer.reference.kind == "value":
        return f"{label} {plain_text(answer.before) or _EMPTY} -> {answer.text or _EMPTY}"
    kinds = {Picture: "figure", Grid: "table"}
    what = kinds.get(type(answer.parts[0]), "output") if answer.parts else "output"
    where = label if answer.reference.source or answer.reference.name else answer.reference.origin
    return f"{where}: the {what} changed"
