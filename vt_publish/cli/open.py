"""`vt-publish open`. The browser gets a ticket that works once, and never the server's token."""

from __future__ import annotations

import argparse
import contextlib
import os
import subprocess
import sys
from dataclasses import asdict
from urllib.parse import quote, urlencode

from vt_publish.cli.documents import adapter, adapter_name, make_build
from vt_publish.cli.histories import open_history
from vt_publish.cli.output import print_json
from vt_publish.errors import VtError
from vt_publish_client import Build
from vt_publish_client.connection import Connection, Unreachable
from vt_publish_client.local import connect


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="DOC|SOURCE", help="by default, the whole project"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.set_defaults(version=None, tag=None)


def main(args: argparse.Namespace) -> int:
    name = args.source or "."
    build = make_build(args, name if os.path.exists(name) else ".", look=True)
    document = _document(name)
    source = None if document or os.path.isdir(name) else open_history(args)
    if source and source.shared:
        url = page = f"{build.calls.server.address}/workflows/{quote(name, safe='')}"
    else:
        url, page = _local_addresses(build, document, source.history.workflow if source else None)
    if args.json:
        print_json({"url": url, "page": page})
    else:
        print(url if args.no_browser else page)
    if not args.no_browser and not _browse(url):
        print(f"No browser could be started. Open this in one:\n{url}", file=sys.stderr)
    return 0


def _local_addresses(build: Build, document: str | None, workflow: str | None) -> tuple[str, str]:
    """The one that signs a browser in, and the page to which it leads."""
    caller = build.caller()
    path = f"/sources?{urlencode({'name': workflow})}" if workflow else "/"
    try:
        server = connect(build.settings.project, caller)
        path = _hand_over(server, build, document) if document else path
        ticket = server.ask("POST", "/api/tickets", asdict(caller))["ticket"]
    except Unreachable:
        raise VtError("the local server went away", "server", "Run the command again.") from None
    base = server.address.url
    return f"{base}/enter?{urlencode({'ticket': ticket, 'next': path})}", base + path


def _document(name: str) -> str | None:
    if os.path.isdir(name) and not os.path.isfile(os.path.join(name, "conf.py")):
        return None
    return str(adapter(name)[1]) if adapter_name(name) else None


def _hand_over(server: Connection, build: Build, document: str) -> str:
    """The server knows no kind of document, so it is told a command that reads and writes this."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "vt_publish.cli.choices",
        document,
        str(build.store.project),
    ]
    body = {"path": document, "command": command, "environ": dict(os.environ)}
    return str(server.ask("POST", "/documents", body)["page"])


def _browse(url: str) -> bool:
    """In a process of its own, because some browsers hold their caller until they are closed."""
    program = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.stdin.read()))"
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", program],
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    )
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.communicate(url.encode(), timeout=3)
    return not process.returncode
