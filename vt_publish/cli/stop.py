"""`vt-publish stop`."""

from __future__ import annotations

import argparse
from pathlib import Path

from vt_publish.cli.output import print_json
from vt_publish.project import find_project
from vt_publish_client.local import stop_server


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def main(args: argparse.Namespace) -> int:
    stopped = stop_server(Path(args.project or find_project(".")))
    if args.json:
        print_json({"stopped": stopped})
    else:
        print("Stopped the server." if stopped else "No server is running for this project.")
    return 0
