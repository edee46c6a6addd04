"""`vt-publish status`."""

from __future__ import annotations

import argparse

from vt_publish.cli.documents import Documents


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("documents", nargs="+", metavar="DOC")


def main(args: argparse.Namespace) -> int:
    return Documents(args, look=True).run()
