"""`vt-publish tag`."""

from __future__ import annotations

import argparse

from vt_publish.cli.histories import acknowledge, add_source, open_history


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--move", action="store_true", help="take the name from another version")


def main(args: argparse.Namespace) -> int:
    opened = open_history(args)
    opened.store.tag(opened.history, opened.version, args.name, move=args.move)
    acknowledge(args, opened, f"is tagged {args.name}", tag=args.name)
    return 0
