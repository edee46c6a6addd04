"""`vt-publish add --server`: it says what it sends before it sends it."""

from __future__ import annotations

import argparse
import ast
import re
import sys
from typing import Any

from vt_publish import grammar
from vt_publish.api import source_reference
from vt_publish.cli.output import count, print_json
from vt_publish.literals import literal
from vt_publish_client import Build
from vt_publish_client.remote.calls import configured_server
from vt_publish_client.remote.publishing import Publication, Receipt
from vt_publish_client.remote.ties import read_ties

_NUMBER = r"-?\d+(?:\.\d+)?"


def upload(args: argparse.Namespace, build: Build) -> int:
    opened = None if args.open is None else dict(_opened(text, args) for text in args.open if text)
    publication = Publication(build, source_reference(args.file, build, {}))
    data = publication.data(found=args.with_data, patterns=args.data)
    workflow = publication.history.workflow
    last = (tie.address for tie in read_ties(build.settings.project) if tie.workflow == workflow)
    server = configured_server(build, args.server, next(last, ""))
    _say(f"Sending to {server.address}:", *_contents(publication, data, build))
    receipt = publication.send(
        server,
        name=args.name and args.name.strip(),
        wfid=args.wfid,
        data=data,
        public=args.public,
        opened=opened,
        outputs=args.open_output and [name for name in args.open_output if name],
    )
    link = server.address + receipt.page
    news = count(receipt.added, "new version")
    _say(f'wfid {receipt.wfid}, "{receipt.name}", version {receipt.version} ({news}): {link}')
    warnings = _warnings(receipt, publication, build)
    _say(*(f"{args.file}: warning: {text}" for text in warnings))
    if not build.settings.server:
        _say(f'To use it in documents, put this in vt-publish.toml: server = "{server.address}"')
    if args.json:
        names = ("wfid", "name", "version", "latest", "added")
        facts = {"workflow": workflow, "link": link, "sent": [*publication.files, *data]}
        print_json(
            {**{name: getattr(receipt, name) for name in names}, **facts, "warnings": warnings}
        )
    else:
        print(receipt.wfid)
    return 0


def _contents(publication: Publication, data: dict[str, str], build: Build) -> list[str]:
    history = publication.history
    versions = count(len(history.nodes) - history.is_vistrail, "version")
    lines = [f"{history.workflow}: {versions}, with tags, notes, users and dates"]
    lines += [
        f"{path}: a module that it imports"
        for path in publication.files
        if path != history.workflow
    ]
    lines += [f"{count(len(history.attachments), 'file')} inside it"] * bool(history.attachments)
    for path in data:
        lines.append(f"{path}: data, {(build.settings.project / path).stat().st_size:,} bytes")
    return [f"  {line}" for line in lines + ["no data"] * (not data)]


def _warnings(receipt: Receipt, publication: Publication, build: Build) -> list[str]:
    warnings = list(receipt.warnings)
    for node in publication.history.nodes.values():
        if node.is_original and (there := receipt.numbers.get(node.id, node.number)) != node.number:
            warnings.append(f"its version {node.number} is {there} on the server")
    if receipt.latest != receipt.version:
        warnings.append(
            f"the latest version there is {receipt.latest}. Get it with: vt-publish pull"
        )
    if str(receipt.wfid) in build.settings.workflows:
        warnings.append(f"in this project, wfid={receipt.wfid} means the entry in the settings")
    return warnings


def _opened(text: str, args: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    name, equals, values = (part.strip() for part in text.partition("="))
    if not name or (equals and not values):
        args.parser.error(f'--open "{text}" is not NAME, NAME=MIN..MAX or NAME=A,B,C')
    if bounds := re.fullmatch(rf"({_NUMBER})\s*\.\.\s*({_NUMBER})", values):
        low, high = (float(item) if "." in item else int(item) for item in bounds.groups())
        return name, {"min": low, "max": high}
    choices = [ast.literal_eval(literal(item)) for item in grammar.split_list(values)]
    return name, {"choices": choices} if choices else {}


def _say(*lines: str) -> None:
    sys.stderr.write("".join(f"{line}\n" for line in lines))
