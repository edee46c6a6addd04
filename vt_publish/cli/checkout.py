"""`vt-publish checkout`."""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path

from vt_publish.cli.histories import Opened, add_source, open_history
from vt_publish.cli.output import print_json
from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed
from vt_publish.sources import vistrails


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="a file; or a folder/, which also gets the local modules. A pipeline's .vt, .xml"
        " or .vtl gets its whole history",
    )
    parser.add_argument("--single", action="store_true", help="in a vistrail, only this version")
    parser.add_argument("--force", action="store_true", help="replace files that are there")


def main(args: argparse.Namespace) -> int:
    opened = open_history(args)
    version = opened.history.version(opened.version)
    files = version.files or {f"{version.workflow}.json": json.dumps(version.pipeline, indent=1)}
    main_text = next(iter(files.values()))
    targets: dict[Path, bytes] = {}
    is_folder = args.output and (os.path.isdir(args.output) or args.output.endswith(("/", os.sep)))
    if is_folder and opened.history.is_vistrail:
        path = Path(args.output, Path(version.workflow).with_suffix(".vt").name)
        targets = {path: _vistrail(opened, path, alone=args.single)}
    elif is_folder:
        inside = {
            name: [part for part in Path(name).parts if part not in ("..", Path(name).anchor)]
            for name in files
        }
        targets = {Path(args.output, *inside[name]): text.encode() for name, text in files.items()}
    elif args.output and vistrails.is_vistrail(args.output):
        targets = {Path(args.output): _vistrail(opened, Path(args.output), alone=args.single)}
    elif args.output:
        targets = {Path(args.output): main_text.encode()}
    for path, text in targets.items():
        if path.exists() and not args.force and path.read_bytes() != text:
            remedy = "Choose another name, or replace it with --force."
            raise VtError("the file is already there", "exists", remedy, Location(str(path)))
    for path, text in targets.items():
        write_if_changed(path, text, durable=True)
    written = {path.resolve() for path in targets}
    if opened.source and not opened.shared and opened.source.path.resolve() in written:
        open_history(args)  # The file is now that version, so the next edit branches from it.
    if args.json:
        print_json(
            {
                "version": opened.history.public(version.id),
                "written": [str(path) for path in targets],
                "files": files,
            }
        )
    else:
        sys.stdout.write("".join(f"Wrote {path}\n" for path in targets) or main_text)
    return 0


def _vistrail(opened: Opened, path: Path, *, alone: bool) -> bytes:
    history, suffix = opened.history, path.suffix.casefold()
    if suffix == ".vtl":
        return vistrails.link_to(
            history, opened.version, embed=True, whole=not alone, anonymous=False
        )
    history = vistrails.single(history, opened.version) if alone else history
    return vistrails.write_bundle(history) if suffix == ".vt" else vistrails.write_xml(history)
