"""Edit, insert or delete a notebook's cell, or run the notebook and store its outputs."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from vt_publish.cli.output import count, print_json
from vt_publish.cli.progress import Progress
from vt_publish.errors import Location, VtError, shorten
from vt_publish.sources.notebook_edit import CELL_TYPES, Change, CodeCell, Notebook, update
from vt_publish_client.addresses import address_file

PREVIEW_LINES = 8

_DONE = {"edit": "edited", "insert": "inserted", "delete": "deleted"}
_UNUSED = {"delete": ("content", "type"), "run": ("index", "content", "type")}
_REMEDIES = {
    "code-failed": "Fix the cell, or tag it raises-exception. No outputs were stored.",
    "timeout": "Raise --timeout, or leave it out. No outputs were stored.",
}

T = TypeVar("T")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=[*_DONE, "run"])
    add("file", type=Path, metavar="FILE", help="an .ipynb file")
    add("--index", type=int, metavar="N", help="the cell, from 0 (insert: the end by default)")
    add("--content", metavar="TEXT", help="the cell's source, or - to read standard input")
    add("--type", type=str.lower, choices=CELL_TYPES, help="of an inserted cell (default: code)")
    add("--run", action="store_true", help="after the change, run the notebook")
    add("--timeout", type=float, metavar="SECONDS", help="for each cell (default: no limit)")


def main(args: argparse.Namespace) -> int:
    _check_usage(args)
    report: dict[str, Any] = {"ok": True, "action": args.action}
    if args.action != "run":
        change = _apply(args)
        report |= asdict(change)
        if not args.json:
            _show(args.file, change)
    if args.action == "run" or args.run:
        try:
            report |= _run(args.file, args.project, args.timeout)
        except VtError as error:  # Any change has been made, and is still to be reported.
            print(error, file=sys.stderr)
            report |= {"ok": False, "error": error.to_json()}
    if args.json:
        print_json(report)
    elif "executed" in report:
        cells = count(report["executed"], "cell")
        print(f"{shorten(args.file)}: ran {cells} and stored the outputs")
    return 0 if report["ok"] else 1


def _check_usage(args: argparse.Namespace) -> None:
    if args.action in ("edit", "delete") and args.index is None:
        args.parser.error(f"{args.action} needs --index")
    for option in _UNUSED.get(args.action, ()):
        if getattr(args, option) is not None:
            args.parser.error(f"{args.action} takes no --{option}")
    if args.timeout is not None and not 0 < args.timeout < 1e9:
        args.parser.error("--timeout must be a positive number")


def _apply(args: argparse.Namespace) -> Change:
    if args.action == "delete":
        return _update(args.file, lambda notebook: notebook.delete(args.index))
    source = _content(args)
    if args.action == "insert":
        cell_type = args.type or "code"
        return _update(args.file, lambda notebook: notebook.insert(args.index, source, cell_type))
    change = _update(args.file, lambda notebook: notebook.edit(args.index, source))
    if args.type not in (None, change.type):
        warning = f"the cell stays {change.type}; to change its type, delete it and insert another"
        print(f"{shorten(args.file)}: warning: {warning}", file=sys.stderr)
    return change


def _update(path: Path, change: Callable[[Notebook], T]) -> T:
    """Take turns with our other commands. The lock is kept out of the author's folder."""
    lock = address_file(path).with_name("notebooks.lock")
    lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(lock):
        return update(path, change)


def _content(args: argparse.Namespace) -> str:
    place = Location(str(args.file))
    try:
        content = sys.stdin.buffer.read().decode("utf-8-sig") if args.content == "-" else None
    except UnicodeDecodeError:
        raise VtError("standard input is not UTF-8", "encoding", "Convert it.", place) from None
    # An empty pipe is usually a command that failed, and must not empty the cell.
    if args.content is None or content == "":
        remedy = 'Give the source with --content. For an empty cell, write --content "".'
        raise VtError(f"there is no content to {args.action}", "no-content", remedy, place)
    return content or str(args.content)


def _run(path: Path, project: str | None, timeout: float | None) -> dict[str, int]:
    """Run the notebook from the top in a new kernel. A run that fails stores nothing."""
    notebook = Notebook.read(path)
    code_cells = notebook.code_cells()
    cells = [cell for cell in code_cells if cell.source.strip()]
    results = _execute(notebook, cells, project, timeout) if cells else {}

    def store(saved: Notebook) -> tuple[int | None, int]:
        return saved.store(code_cells, results), len(saved.cells)

    changed, total = _update(path, store)
    if changed is not None:
        raise VtError(
            "the code was changed while the notebook ran",
            "changed",
            "The change is kept, and only the cells above have new outputs. Run it again.",
            notebook.place(changed),
        )
    return {"total": total, "executed": len(cells)}


def _execute(
    notebook: Notebook, cells: list[CodeCell], project: str | None, timeout: float | None
) -> dict[int, tuple[int | None, list[dict[str, Any]]]]:
    from vt_publish.api import Session

    session = Session(
        f"notebook-{os.getpid()}",
        folder=notebook.path.parent,
        project=project,
        kernel=None if notebook.language == "python" else notebook.kernelspec.get("name"),
        mode="per-call",
    )

    def listener(event: dict[str, Any]) -> None:
        if event["event"] == "state" or event.get("type") == "stream":
            label = f"cell {cells[event['cell']].index}"
            progress({**event, "step": label, "label": label})

    with contextlib.closing(Progress()) as progress:
        runs = session.run(
            [cell.source for cell in cells],
            timeout=timeout,
            keep_going=[at for at, cell in enumerate(cells) if cell.may_raise],
            listener=listener,
        )
    results = {}
    for cell, run in zip(cells, runs, strict=True):
        place = notebook.place(cell.index)
        for warning in run.warnings:
            print(f"{place}: warning: {warning}", file=sys.stderr)
        if (error := run.error) and not (cell.may_raise and error.code == "code-failed"):
            # The session numbers only the cells that it was given.
            message = re.sub(r"\bcell \d+", "the cell", error.message, count=1)
            remedy = _REMEDIES.get(error.code, error.remedy)
            raise VtError(message, error.code, remedy, place, error.detail)
        if run.state == "cancelled":
            raise VtError("the run was stopped", "cancelled", "Run it again.", place)
        results[cell.index] = (run.execution_count, run.outputs)
    return results


def _show(path: Path, change: Change) -> None:
    done = f"{_DONE[change.action]} {change.type} cell {change.index}"
    print(f"{shorten(path)}: {done} ({count(change.total, 'cell')} now)", flush=True)
    if sys.stdout.isatty():
        _preview(path, change)
    elif change.source:
        print(change.source.removesuffix("\n"), flush=True)


def _preview(path: Path, change: Change) -> None:
    from rich.console import Console
    from rich.syntax import Syntax

    lines = change.source.splitlines()
    # A deleted cell is shown whole: this is the only copy left.
    shown = lines if change.action == "delete" else lines[:PREVIEW_LINES]
    language = Notebook.read(path).language if change.type == "code" else change.type
    console = Console()
    console.print(Syntax("\n".join(shown), language, theme="ansi_dark", word_wrap=True))
    if hidden := len(lines) - len(shown):
        console.print(f"... and {hidden} more", style="dim", highlight=False)
