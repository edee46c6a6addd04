"""`vt-publish pull`."""

from __future__ import annotations

import argparse
import os
import re
import sys
from pathlib import Path

from vt_publish.cli.documents import make_build
from vt_publish.cli.output import count, print_json
from vt_publish.errors import VtError
from vt_publish.project import relative
from vt_publish_client import Build
from vt_publish_client.remote.calls import configured_server
from vt_publish_client.remote.exchange import are_related
from vt_publish_client.remote.pulling import Pull
from vt_publish_client.remote.ties import Tie, keep_tie, read_ties
from vt_publish_client.remote.workflows import fetch, who_am_i


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a file that was added, or a wfid")
    parser.add_argument("--server", metavar="URL", help="by default, the project's")
    parser.add_argument("--wfid", help="the workflow that the file is a copy of")


def main(args: argparse.Namespace) -> int:
    build = make_build(args, args.source if os.path.isfile(args.source) else ".", look=True)
    project, wfid = build.settings.project, args.wfid or args.source
    ties = read_ties(project)
    own = _own_workflow(args.source, build, ties)
    ties = [
        tie
        for tie in ties
        if own in (None, tie.workflow)
        and ((own and not args.wfid) or wfid in (str(tie.wfid), tie.name))
    ]
    server = configured_server(build, args.server, ties[0].address if ties else "")
    caller = who_am_i(server)
    if not caller.rights:  # A visitor's copy lacks the modules that it imports.
        raise server.needs_token()
    store = caller.server
    tie = next((tie for tie in ties if tie.store == store), None)
    is_guess = own is not None and not tie and not args.wfid
    package = fetch(server, tie.wfid if tie else Path(args.source).stem if is_guess else wfid)
    workflow = own or (tie.workflow if tie else re.sub(r"(?i)\.vtl$", ".vt", package.workflow))
    pull = Pull(build, workflow, package.history, tie.marks if tie else {})
    if is_guess and not are_related(pull.catalogue.history(workflow), package.history):
        message = f"{workflow} shares no version with wfid {package.wfid}, which has its name"
        raise VtError(message, "unrelated", f"If it is a copy of that, add --wfid {package.wfid}.")
    pulled = pull.run()
    known = {"store": store, "address": server.address, "workflow": workflow, "name": package.name}
    keep_tie(project, Tie(**known, wfid=package.wfid or 0, marks=pulled.marks))
    for warning in pulled.warnings:
        print(f"{args.source}: warning: {warning}", file=sys.stderr)
    latest = package.history.public(package.history.head)
    if args.json:
        facts = {"added": pulled.added, "written": pulled.written, "warnings": pulled.warnings}
        print_json({"wfid": package.wfid, "workflow": workflow, "version": latest, **facts})
    else:
        news = count(pulled.added, "new version")
        print(f"{workflow}: {news} from wfid {package.wfid}, whose latest is {latest}")
        sys.stdout.write("".join(f"  wrote {name}\n" for name in pulled.written))
    return 0


def _own_workflow(name: str, build: Build, ties: list[Tie]) -> str | None:
    """What the project calls this source, unless it is only a wfid on the server."""
    settings = build.settings
    if name in settings.workflows:
        return relative(settings.project / settings.workflows[name], settings.project)
    path = Path(os.path.realpath(Path(name).parent), Path(name).name)
    workflow = relative(path, settings.project)
    if path.is_file() or (path.suffix and any(tie.workflow == workflow for tie in ties)):
        return workflow
    return name if name in build.catalogue().pipelines() else None
