"""`vt-publish login`. The token is never an argument, which other users could see."""

from __future__ import annotations

import argparse
import getpass
import select
import sys

from vt_publish.cli.output import print_json
from vt_publish.errors import VtError
from vt_publish_client.remote import credentials
from vt_publish_client.remote.http import Server
from vt_publish_client.remote.workflows import who_am_i


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL")
    parser.add_argument("--forget", action="store_true", help="remove the kept token")


def main(args: argparse.Namespace) -> int:
    address = credentials.server_address(args.url)
    if args.forget:
        credentials.forget_token(address)
        report, line = {}, f"No token is kept for {address}."
    else:
        server = Server(address, token=(token := _token(address)))
        caller = who_am_i(server)
        credentials.keep_token(address, token)
        if address.startswith("http:") and not server.is_loopback:
            print(f"{address}: warning: without https, others can read the token", file=sys.stderr)
        report = {"name": caller.name, "rights": caller.rights}
        line = f"Logged in to {address} as {caller.name}, who may {', '.join(caller.rights)}."
    if args.json:
        print_json({"server": address, **report})
    else:
        print(line)
    return 0


def _token(address: str) -> str:
    """Typed or piped in; failing that, the one in the environment."""
    at_hand = credentials.environment_token()
    if sys.stdin.isatty():
        given = getpass.getpass(f"Token for {address}: ")
    elif at_hand and sys.platform != "win32" and not select.select([sys.stdin], [], [], 1)[0]:
        given = ""  # A CI job's input may stay open, and silent, for ever.
    else:
        given = sys.stdin.readline()
    if token := credentials.checked_token(given) or at_hand:
        return token
    raise VtError("no token was given", "token", "Type it, pipe it in, or set VT_PUBLISH_TOKEN.")
