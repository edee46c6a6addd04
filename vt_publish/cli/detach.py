"""`vt-publish detach`."""

from __future__ import annotations

import argparse
from pathlib import Path

from vt_publish.cli.output import print_json
from vt_publish.errors import shorten
from vt_publish.project import find_project
from vt_publish_office import documents, editing


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("document", metavar="DOC")
    add(
        "which",
        nargs="*",
        metavar="RESULT",
        help="its number in `list`, or a source, output, value or name; the default is all",
    )
    add("-o", "--output", type=Path, metavar="OUT", help="write a copy, and leave DOC live")


def main(args: argparse.Namespace) -> int:
    document = documents.located(args.document)
    project = Path(args.project or find_project(document))
    report = editing.detach(document, project, args.which, args.output)
    output = shorten(report.output or document)
    if args.json:
        print_json({"ok": True, "output": output, "written": report.written, "notes": report.notes})
    else:
        print("\n".join(f"{output}: {note}" for note in report.notes))
    return 0
