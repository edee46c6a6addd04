"""`vt-publish serve`."""

from __future__ import annotations

import argparse
import ipaddress
import json
import os
from pathlib import Path

_LOOPBACK = "127.0.0.1,::1"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=_port, default=8080, help="default: 8080; 0 takes any free one")
    add("--host", default="127.0.0.1", help="the address to listen on; default: this machine only")
    add_store(parser)
    add("--cert", metavar="FILE", help="a TLS certificate, as PEM")
    add("--key", metavar="FILE", help="its private key, if that is in another file")
    add(
        "--behind-proxy",
        nargs="?",
        const=_LOOPBACK,
        type=_networks,
        metavar="ADDRESS",
        help="a proxy provides TLS; it is on this machine, or at this address",
    )
    add("--cluster", metavar="ADDRESS", help="send the runs to this Dask scheduler's workers")


def add_store(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--store", metavar="DIR", help="the server's folder; default: in the user's data folder"
    )


def store_folder(args: argparse.Namespace) -> Path:
    from platformdirs import user_data_dir

    own = os.environ.get("VT_PUBLISH_STATE") or user_data_dir("vt-publish", appauthor=False)
    return Path(args.store or Path(own, "shared-server")).resolve()


def main(args: argparse.Namespace) -> int:
    if args.key and not args.cert:
        args.parser.error("--key needs --cert")
    from vt_publish_server.shared import FIRST_TOKEN, Options, serve

    store = store_folder(args)

    def announce(address: str, token: str | None) -> None:
        lines = [f"Serving {store} at {address}"]
        if token:
            lines.append(f'The first token, "{FIRST_TOKEN}", is shown only now: {token}')
        report = json.dumps({"url": address, "store": str(store), "token": token})
        print(report if args.json else "\n".join(lines), flush=True)

    options = Options(
        store=store,
        host=args.host,
        port=args.port,
        cert=args.cert,
        key=args.key,
        proxy=args.behind_proxy,
        cluster=args.cluster,
    )
    serve(options, announce)
    return 0


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 65536):
        raise argparse.ArgumentTypeError(f"{text} is not a port")
    return int(text)


def _networks(text: str) -> str:
    """A host's name would be taken, and never match."""
    try:
        for part in text.split(","):
            ipaddress.ip_network(part.strip())
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is not an IP address or network") from None
    return text
