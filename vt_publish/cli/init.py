"""`vt-publish init`."""

from __future__ import annotations

import argparse
from pathlib import Path

from vt_publish.cli.output import print_json
from vt_publish.errors import shorten
from vt_publish.files import write_if_changed
from vt_publish.project import SETTINGS_FILE

_TEMPLATE = """\
# Settings for vt-publish. This file also marks the project's folder.

# python = ".venv"                          # The environment that runs your code.
# link_base = "https://example.org/paper/"  # Where you publish the provenance pages.
# provenance = "full"                       # Or "no-code", or "none".
# frozen = false                            # True: never run code, only use stored results.

[workflows]
# tides = "analysis/tides.py"               # For wfid=tides. `vt-publish add` writes these.
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="DIR")


def main(args: argparse.Namespace) -> int:
    path = Path(args.folder or args.project or ".", SETTINGS_FILE).absolute()
    written = not path.exists() and write_if_changed(path, _TEMPLATE)
    if args.json:
        print_json({"settings": str(path), "written": written})
    else:
        print(f"Wrote {shorten(path)}" if written else f"{shorten(path)} is already there")
    return 0
