"""`vt-publish run`."""

from __future__ import annotations

import argparse
import ast
import contextlib
import sys

from vt_publish import api
from vt_publish.cli.arguments import assignment
from vt_publish.cli.output import print_json
from vt_publish.cli.progress import Progress
from vt_publish.errors import shorten
from vt_publish.grammar import split_words
from vt_publish.literals import literal
from vt_publish.references import IMAGE_FORMATS


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a file, or a workflow's name")
    add("--param", action="append", default=[], type=_parameter, metavar="K=V")
    add("--output", metavar="NAME", help="a figure, a variable or a part of one")
    add("--out", metavar="DIR", help="write the images here")
    add("--cell", help="run from the top through this cell")
    add("--version", help="an earlier version's id")
    add("--tag")
    add("--workflow")
    add("--args", type=split_words, default=[], help='the script\'s arguments, as --args="--fast"')
    add("--kernel")
    add("--timeout", type=float, metavar="SECONDS")
    add("--format", choices=IMAGE_FORMATS)
    add("--dpi", type=int)
    add("--showworkflow", action="store_true", help="draw its graph, in the place of its result")
    add("--showtree", action="store_true", help="draw its version tree")
    add("--force", action="store_true", help="run it even if its result is fresh")


def _parameter(text: str) -> tuple[str, object]:
    name, value = assignment(text, "NAME=VALUE")
    return name, ast.literal_eval(literal(value))


def main(args: argparse.Namespace) -> int:
    options = {
        key: value for key, value in vars(args).items() if key not in ("param", "json", "parser")
    }
    with contextlib.closing(Progress()) as progress:
        result = api.run(params=dict(args.param), listener=progress, **options)
    for warning in result.warnings:
        print(f"{args.source}: warning: {warning}", file=sys.stderr)
    if args.json:
        print_json(result.to_json())
        return 0
    if args.output is None and not (
        sys.stdout.isatty() and sys.stderr.isatty() and result.executed
    ):
        sys.stdout.write(result.stdout)  # On a terminal it has just been shown as it came.
    if result.value is not None:
        print(result.value)
    for path in result.images:
        print(shorten(path))
    print(f"result {result.result} of {result.workflow}, version {result.version}", file=sys.stderr)
    return 0
