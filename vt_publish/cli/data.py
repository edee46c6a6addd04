"""`vt-publish data`: files that workflows name with `vt.stored`."""

from __future__ import annotations

import argparse
from pathlib import Path

from vt_publish.cli.documents import make_build
from vt_publish.cli.output import print_json
from vt_publish.store.data import Data


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("add", "list"))
    parser.add_argument("file", nargs="?", metavar="FILE", help="for add")
    parser.add_argument("--name", help="by default, the file's name without its suffix")


def main(args: argparse.Namespace) -> int:
    if (args.action == "add") != bool(args.file):
        args.parser.error("add takes a FILE, and list takes none")
    store = make_build(args, ".", look=True).store
    data = Data(store)
    if args.action == "add":
        path = Path(args.file)
        found = [data.add(args.name or path.stem, store.copy(path), path.name)]
    else:
        found = [
            item
            for name in data.names()
            if args.name in (None, name)
            for item in data.versions(name)
        ]
    if args.json:
        print_json([item._asdict() for item in found])
    else:
        lines = [
            f"{item.name}, version {item.version}: {item.filename or 'a value'}, {item.sha256[:12]}"
            for item in found
        ]
        print("\n".join(lines) or "Nothing is stored.")
    return 0
