"""`vt-publish query`."""

from __future__ import annotations

import argparse
import os
import re
import sys
from pathlib import Path

from vt_publish import exploring
from vt_publish.cli.output import print_json
from vt_publish.cli.pictures import drawing_file, write_drawing
from vt_publish.exploration.examples import fragment
from vt_publish.files import read_text
from vt_publish.project import find_project


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [SOURCE | --all] [TEXT...] [options]"
    add = parser.add_argument
    add("words", nargs="*", metavar="SOURCE TEXT", help="words, user:NAME, tag:*, year>2020, ...")
    add(
        "--all", action="store_true", help="search every workflow of the project; SOURCE . does too"
    )
    add("--example", metavar="CODE", help="a fragment of a workflow in Python, or a file with one")
    add("--pruned", action="store_true", help="include pruned versions")
    add("--tree", metavar="FILE", type=drawing_file, help="draw the tree with the matches marked")
    add("--graph", metavar="FILE", type=drawing_file, help="draw the last match's graph")


def parse(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    """A term such as -tag:draft is no option, and options may stand between the terms."""
    terms = [f" {word}" if re.match("-(?!-|h$)", word) else word for word in arguments]
    return parser.parse_intermixed_args(terms)


def main(args: argparse.Namespace) -> int:
    words, source, project = [word.removeprefix(" ") for word in args.words], None, args.project
    if not (words or args.example):
        args.parser.error("give a SOURCE and what to look for")
    is_lone_text = len(words) == 1 and not (args.example or os.path.exists(words[0]))
    if words and not (args.all or is_lone_text):
        source = words.pop(0)
    if source and os.path.isdir(source):
        project, source = project or find_project(source), None
    example = args.example
    if example and example.lower().endswith(".py"):
        example = fragment(read_text(Path(example)), example)
    found = exploring.query(
        source, " ".join(words), example=example, pruned=args.pruned, project=project
    )
    if found and args.tree:
        write_drawing(found[-1].draw_tree().dot, args.tree)
    if found and args.graph:
        write_drawing(found[-1].draw().dot, args.graph)
    if args.json:
        print_json([item.to_json() for item in found])
        return 0
    for item in found:
        tags = [f"[{name}]" for name in item.tags]
        parts = [item.workflow, str(item.version), item.date[:10], item.user, *tags]
        print("  ".join(filter(None, [*parts, " ".join(item.notes.split())[:60]])))
    if not found:
        print("No version matches.", file=sys.stderr)
    return 0
