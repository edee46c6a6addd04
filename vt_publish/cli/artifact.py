"""`vt-publish artifact`."""

from __future__ import annotations

import argparse
import shutil
import sys

from vt_publish.cli.documents import make_build
from vt_publish.cli.output import print_json
from vt_publish_client.sessions import find_artifact


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="as the notice gives it")


def main(args: argparse.Namespace) -> int:
    path = find_artifact(make_build(args, ".", look=True), args.name)
    if args.json:
        print_json({"path": str(path), "bytes": path.stat().st_size})
    else:
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
    return 0
