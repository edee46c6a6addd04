"""`vt-publish analogy`."""

from __future__ import annotations

import argparse
import shlex
import sys
from dataclasses import asdict

from vt_publish import exploring
from vt_publish.cli.output import print_json


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a file, or a workflow's name")
    add("a", metavar="A", help="the version or tag before the change")
    add("b", metavar="B", help="the one after it")
    add("--apply", metavar="C", help="the version to change likewise; by default, the latest")
    add("--tag", metavar="NAME", help="a tag for the new version")


def main(args: argparse.Namespace) -> int:
    made = exploring.analogy(
        args.source, args.a, args.b, apply=args.apply, tag=args.tag, project=args.project
    )
    for text in (*(f"not carried over: {item}" for item in made.skipped), *made.warnings):
        print(f"{args.source}: warning: {text}", file=sys.stderr)
    if args.json:
        print_json(asdict(made))
        return 0
    print(f"Version {made.version} of {made.workflow}, from {made.parent}:")
    for item in made.carried:
        print(f"  {item}")
    print(f"Run it with: vt-publish run {shlex.quote(args.source)} --version {made.version}")
    return 0
