"""`vt-publish prune`."""

from __future__ import annotations

import argparse

from vt_publish.cli.histories import acknowledge, add_source, open_history


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--undo", action="store_true", help="show it again")


def main(args: argparse.Namespace) -> int:
    opened = open_history(args)
    opened.store.annotate(opened.history, opened.version, pruned=not args.undo)
    fact = "is shown again" if args.undo else "is hidden"
    if not args.undo and opened.version in {node.id for node in opened.history.visible()}:
        fact = "is pruned, but stays in view for as long as it leads to the latest version"
    acknowledge(args, opened, fact, pruned=not args.undo)
    return 0
