"""`vt-publish checkout`."""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path

from vt_publish.cli.histories import add_source, open_history
from vt_publish.cli.output import print_json
from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="a file; or a folder/, which also gets the local modules",
    )
    parser.add_argument("--force", action="store_true", help="replace files that are there")


def main(args: argparse.Namespace) -> int:
    opened = open_history(args)
    version = opened.history.version(opened.version)
    files = version.files or {f"{version.workflow}.json": json.dumps(version.pipeline, indent=1)}
    main_text = next(iter(files.values()))
    targets = {}
    if args.output and (os.path.isdir(args.output) or args.output.endswith(("/", os.sep))):
        inside = {
            name: [part for part in Path(name).parts if part not in ("..", Path(name).anchor)]
            for name in files
        }
        targets = {Path(args.output, *inside[name]): text for name, text in files.items()}
    elif args.output:
        targets = {Path(args.output): main_text}
    for path, text in targets.items():
        if path.exists() and not args.force and path.read_bytes() != text.encode():
            remedy = "Choose another name, or replace it with --force."
            raise VtError("the file is already there", "exists", remedy, Location(str(path)))
    for path, text in targets.items():
        write_if_changed(path, text, durable=True)
    if opened.source and opened.source.path.resolve() in {path.resolve() for path in targets}:
        open_history(args)  # The file is now that version, so the next edit branches from it.
    if args.json:
        print_json(
            {"version": version.id, "written": [str(path) for path in targets], "files": files}
        )
    else:
        sys.stdout.write("".join(f"Wrote {path}\n" for path in targets) or main_text)
    return 0
