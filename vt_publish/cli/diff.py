"""`vt-publish diff`: of two versions, of two results, or of a document and its tagged draft."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import sys
from pathlib import Path

from vt_publish.cli import drafts
from vt_publish.cli.arguments import file_of
from vt_publish.cli.output import print_json
from vt_publish.cli.pictures import drawing_file, write_drawing
from vt_publish.cli.progress import Progress
from vt_publish.errors import VtError
from vt_publish.project import find_project
from vt_publish.provenance.differences import differences
from vt_publish.results import Result

_RESULT_ID = re.compile("[0-9a-f]{6,16}")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s SOURCE A [B] | DOC NAME | RESULT RESULT [options]"
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a file, a workflow's name, a document or a result's id")
    add("a", metavar="A", help="a version or tag; a draft's name; the other result's id")
    add("b", metavar="B", nargs="?", help="a version or tag; by default, the latest")
    add("--workflow", help="one of the file's workflows")
    add("-o", "--drawing", metavar="FILE", type=drawing_file, help="draw both as one graph")
    add(
        "--results",
        metavar="FILE",
        type=file_of("png", "pdf", "jpg", "gif"),
        help="run both, and put them side by side",
    )
    add("--output", metavar="NAME", help="for --results: the figure or variable to compare")


def main(args: argparse.Namespace) -> int:
    if args.output and not args.results:
        args.parser.error("--output needs --results FILE")
    if args.b is None and drafts.is_document(args.source):
        return drafts.diff_document(args, args.source, args.a)
    names = (args.source, args.a)
    if args.b is None and all(map(_RESULT_ID.fullmatch, names)) and not os.path.exists(args.source):
        from vt_publish.tracing.records import Records

        records = Records(Path(args.project or find_project(".")))
        if first := records.result(args.source):
            return _diff_results(args, first, records.result(args.a))
    return _diff_versions(args)


def _diff_versions(args: argparse.Namespace) -> int:
    from vt_publish import exploring

    found = exploring.diff(
        args.source, args.a, args.b, workflow=args.workflow, project=args.project
    )
    report = found.to_json()
    if args.drawing:
        write_drawing(found.draw().dot, args.drawing)
        report["drawing"] = os.path.abspath(args.drawing)
    lines, errors = [str(found)], []
    if args.results:
        with contextlib.closing(Progress()) as progress:
            results = found.results(args.output, listener=progress)
        report |= {**results.to_json(), "picture": str(results.save(args.results))}
        lines.append(str(results))
        errors = [point.error for point in results.points.failed]
        for problem in (*results.points.warnings, *errors):
            print(problem, file=sys.stderr)
    if args.json:
        print_json(report)
    else:
        print("\n".join(lines))
    return int(bool(errors))


def _diff_results(args: argparse.Namespace, old: Result, new: Result | None) -> int:
    if new is None:
        remedy = "Take its id from a provenance page, or from: vt-publish trace FILE"
        raise VtError(f'there is no result "{args.a}" here', "unknown-result", remedy)
    found = differences(old, new)
    if args.json:
        print_json({"a": old.id, "b": new.id, "differences": [item._asdict() for item in found]})
    else:
        print("\n".join(map(str, found)) or "They were made alike.")
    return 0
