"""What the commands on version trees share. None of them runs the author's code."""

from __future__ import annotations

import argparse
import os

from vt_publish.cli.documents import adapter_name, make_build
from vt_publish.cli.output import print_json
from vt_publish.errors import Location, VtError
from vt_publish.opening import Opened as Opened
from vt_publish.opening import open_source
from vt_publish.project import relative


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", help="a file, a workflow's name, or a document with cells"
    )
    parser.add_argument("--version", help="a version's id; by default, the latest")
    parser.add_argument("--tag", help="a version's tag")
    parser.add_argument("--workflow", help="one of the file's workflows")


def version_options(args: argparse.Namespace) -> dict[str, str]:
    return {key: f"{{{value}}}" for key in ("version", "tag") if (value := getattr(args, key))}


def open_history(args: argparse.Namespace) -> Opened:
    name = args.source
    build = make_build(args, name if os.path.exists(name) else ".", look=True)
    if not (os.path.exists(name) and (adapter_name(name) or name.lower().endswith(".rst"))):
        return open_source(build, name, version_options(args))
    catalogue = build.catalogue()
    history = catalogue.history(relative(os.path.realpath(name), build.settings.project))
    if not history.nodes:
        raise VtError(
            "no cells of this document have been built here",
            "no-history",
            "Name one of its sources, or the page that has the cells.",
            Location(name),
        )
    version = history.find(args.version, tag=args.tag)
    return Opened(build, catalogue.histories, history, version, None)


def acknowledge(args: argparse.Namespace, opened: Opened, fact: str, **more: object) -> None:
    version = opened.history.public(opened.version)
    if args.json:
        print_json({"workflow": opened.history.workflow, "version": version, **more})
    else:
        print(f"Version {version} of {opened.history.workflow} {fact}.")
