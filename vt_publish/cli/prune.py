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
    acknowledge(args, opened, "is shown again" if args.undo else "is hidden", pruned=not args.undo)
    return 0
