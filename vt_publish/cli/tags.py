"""`vt-publish tags`: the names of a source's versions, or of a document's drafts and cells."""

from __future__ import annotations

import argparse

from vt_publish.cli.drafts import is_document, names_of_drafts
from vt_publish.cli.histories import add_source, open_history
from vt_publish.cli.output import print_json
from vt_publish.errors import VtError


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)


def main(args: argparse.Namespace) -> int:
    has_drafts = is_document(args.source)
    drafts = names_of_drafts(args, args.source) if has_drafts else []
    tags: dict[str, int | str | None] = dict.fromkeys(drafts)
    try:
        history = open_history(args).history
        tags |= {name: history.public(tag.version) for name, tag in sorted(history.tags.items())}
    except VtError as error:
        if not (has_drafts and error.code == "no-history"):
            raise
    if args.json:
        print_json(tags)
        return 0
    lines = [
        f"{'' if version is None else f'{version}  '}{name}" + " (a draft)" * (name in drafts)
        for name, version in tags.items()
    ]
    print("\n".join(lines) or "There are no tags.")
    return 0
