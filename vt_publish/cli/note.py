"""`vt-publish note`."""

from __future__ import annotations

import argparse

from vt_publish.cli.histories import acknowledge, add_source, open_history


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("text", metavar="TEXT")


def main(args: argparse.Namespace) -> int:
    opened = open_history(args)
    opened.store.annotate(opened.history, opened.version, notes=args.text)
    acknowledge(args, opened, "has the note", notes=args.text)
    return 0
