"""`vt-publish checkout`."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import sys
from collections import defaultdict
from pathlib import Path

from vt_publish.cli.histories import Opened, add_source, open_history
from vt_publish.cli.output import print_json
from vt_publish.code import read_module
from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed
from vt_publish.project import relative
from vt_publish.sources import notebook, restoring, vistrails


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
    targets = _targets(args, opened, files) if args.output else {}
    replaced = [path for path, new in targets.items() if path.exists() and path.read_bytes() != new]
    if replaced and not args.force:
        remedy = "Choose another name, or replace it with --force."
        raise VtError("the file is already there", "exists", remedy, Location(str(replaced[0])))
    for path in _not_in_tree(replaced, opened):
        fact = (
            f"the tree does not hold all of it, so it is kept as {restoring.set_aside(path).name}"
        )
        print(f"{path}: warning: {fact}", file=sys.stderr)
    for path, content in targets.items():
        write_if_changed(path, content, durable=True)
    written = {path.resolve() for path in targets}
    if opened.source and not opened.shared and opened.source.path.resolve() in written:
        open_history(args)  # The file is now that version, so the next edit branches from it.
    if args.json:
        number = opened.history.public(version.id)
        print_json({"version": number, "written": list(map(str, targets)), "files": files})
    else:
        main_text = next(iter(files.values()))
        sys.stdout.write("".join(f"Wrote {path}\n" for path in targets) or main_text)
    return 0


def _targets(args: argparse.Namespace, opened: Opened, files: dict[str, str]) -> dict[Path, bytes]:
    out, history = Path(args.output), opened.history
    if not (out.is_dir() or args.output.endswith(("/", os.sep))):
        if vistrails.is_vistrail(out):
            return {out: _vistrail(opened, out, alone=args.single)}
        return {out: _content(next(iter(files.values())), out)}
    if history.is_vistrail:
        path = out / Path(history.workflow).with_suffix(".vt").name
        return {path: _vistrail(opened, path, alone=args.single)}
    paths = {
        name: out.joinpath(
            *(part for part in Path(name).parts if part not in ("..", Path(name).anchor))
        )
        for name in files
    }
    return {paths[name]: _content(text, paths[name]) for name, text in files.items()}


def _content(text: str, path: Path) -> bytes:
    """A notebook that is there keeps its prose, if all of that has a place in this version."""
    if notebook.is_notebook(path) and path.is_file():
        with contextlib.suppress(
            ValueError, LookupError, TypeError, VtError
        ):  # One is no notebook.
            text = restoring.refilled(text, path) or text
    return restoring.encoded(text, path)


def _not_in_tree(paths: list[Path], opened: Opened) -> list[Path]:
    """The source's own files that have what no version has: later comments, prose or run logs."""
    project, history = opened.build.settings.project, opened.history
    own = {path: relative(path.resolve(), project) for path in paths}
    if history.is_vistrail:
        return [path for path, name in own.items() if name == history.workflow]
    held = defaultdict(set)
    for node, objects in history.walk() if paths else ():
        for name, text in history.version(node.id, objects).files.items():
            held[name].add(text)
    return [
        path for path, name in own.items() if name in held and read_module(path) not in held[name]
    ]


def _vistrail(opened: Opened, path: Path, *, alone: bool) -> bytes:
    history, suffix = opened.history, path.suffix.casefold()
    if suffix == ".vtl":
        return vistrails.link_to(
            history, opened.version, embed=True, whole=not alone, anonymous=False
        )
    history = vistrails.single(history, opened.version) if alone else history
    return vistrails.write_bundle(history) if suffix == ".vt" else vistrails.write_xml(history)
