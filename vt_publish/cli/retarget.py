"""`vt-publish retarget`."""

from __future__ import annotations

import argparse

from vt_publish.answers import Options
from vt_publish.cli.insert import edit
from vt_publish.grammar import split_options
from vt_publish.literals import literal
from vt_publish_office import documents, editing


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("document", metavar="DOC")
    add("which", metavar="RESULT", help="its number in `list`, or a source, output, value or name")
    version = parser.add_mutually_exclusive_group().add_argument
    version("--version", help="use this version of the source")
    version("--tag", help="use the version with this tag")
    version("--latest", action="store_true", help="follow the source as it is now")
    add("--param", action="append", default=[], metavar="K=V", help="set a parameter")
    add("--set", default="", metavar="OPTIONS", help='set other options: "output=b, width=8cm"')
    add("--unset", action="append", default=[], metavar="NAME", help="drop a parameter or option")
    add("--overwrite", action="store_true", help="replace text that was typed over the result")
    add("--track", action="store_true", help="write changes to a Word file as revisions")


def main(args: argparse.Namespace) -> int:
    changes: dict[str, str | None] = dict(split_options(args.set))
    if args.version or args.tag or args.latest:
        changes |= {"version": args.version, "tag": args.tag}
    params = {}
    for name, equals, value in (item.partition("=") for item in args.param):
        if not equals:
            args.parser.error(f"--param {name} has no value; write --param {name}=VALUE")
        params[name.strip()] = literal(value)
    if not (changes or params or args.unset):
        args.parser.error("say what to change: --version, --tag, --latest, --param or --set")
    document = documents.located(args.document)
    change = editing.Change(changes, params, args.unset)
    options = Options(overwrite=args.overwrite, track=args.track)
    return edit(args, lambda run: editing.retarget(document, run, args.which, change, options))
