"""What the commands on version trees share. None of them runs the author's code."""

from __future__ import annotations

import argparse
import os
from dataclasses import dataclass

from vt_publish.api import source_reference
from vt_publish.catalogue import Catalogue
from vt_publish.cli.documents import adapter_name, make_build
from vt_publish.cli.output import print_json
from vt_publish.errors import Location, VtError
from vt_publish.project import relative
from vt_publish.sources.files import Source
from vt_publish.store.histories import Histories
from vt_publish.workflows.versions import History
from vt_publish_client import Build


@dataclass(frozen=True, slots=True)
class Opened:
    build: Build
    store: Histories
    history: History
    version: str  # The one that the options name, by default the latest.
    source: Source | None  # At that version. None for a document's cells.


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
    """A file that was saved since it was last looked at gets its new version now."""
    name = args.source
    build = make_build(args, name if os.path.exists(name) else ".", look=True)
    catalogue = Catalogue(build.settings, build.store, build.disk)
    if os.path.exists(name) and (adapter_name(name) or name.lower().endswith(".rst")):
        history = catalogue.history(relative(os.path.realpath(name), build.settings.project))
        if not history.nodes:
            message = "no cells of this document have been built here"
            raise VtError(
                message,
                "no-history",
                "Name one of its sources, or the page that has the cells.",
                Location(name),
            )
        return Opened(
            build, catalogue.histories, history, history.find(args.version, tag=args.tag), None
        )
    options = version_options(args)
    if not options and not os.path.exists(name):  # A deleted file still has its latest version.
        head = catalogue.histories.head(relative(os.path.realpath(name), build.settings.project))
        options = {"version": head} if head and name not in catalogue.pipelines() else {}
    source = catalogue.source(source_reference(name, build, options))
    history = catalogue.history(source.version.workflow)
    if history.head is not None and source.version.pipeline is None:
        catalogue.record(history.version(history.head))
    return Opened(build, catalogue.histories, history, source.version.id, source)


def acknowledge(args: argparse.Namespace, opened: Opened, fact: str, **more: object) -> None:
    if args.json:
        print_json({"workflow": opened.history.workflow, "version": opened.version, **more})
    else:
        print(f"Version {opened.version} of {opened.history.workflow} {fact}.")
