"""`vt-publish tag`: name a version of a source, or keep a draft of a document."""

from __future__ import annotations

import argparse

from vt_publish.cli import drafts
from vt_publish.cli.histories import acknowledge, add_source, open_history


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    add = parser.add_argument
    add("name", metavar="NAME")
    add("--move", action="store_true", help="take the name from another version or draft")
    add("--delete", action="store_true", help="delete a document's draft")


def main(args: argparse.Namespace) -> int:
    is_draft = drafts.is_document(args.source) and not (args.version or args.tag)
    if args.delete and not is_draft:
        args.parser.error("--delete is for a draft of a document")
    if is_draft:
        act = drafts.delete_draft if args.delete else drafts.tag_document
        return act(args, args.source, args.name)
    opened = open_history(args)
    opened.store.tag(opened.history, opened.version, args.name, move=args.move)
    acknowledge(args, opened, f"is tagged {args.name}", tag=args.name)
    return 0
