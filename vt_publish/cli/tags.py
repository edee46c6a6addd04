"""`vt-publish tags`."""

from __future__ import annotations

import argparse

from vt_publish.cli.histories import add_source, open_history
from vt_publish.cli.output import print_json


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)


def main(args: argparse.Namespace) -> int:
    history = open_history(args).history
    tags = {name: history.public(tag.version) for name, tag in sorted(history.tags.items())}
    if args.json:
        print_json(tags)
    else:
        print(
            "\n".join(f"{version}  {name}" for name, version in tags.items())
            or "There are no tags."
        )
    return 0
