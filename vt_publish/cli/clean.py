"""`vt-publish clean`."""

from __future__ import annotations

import argparse
import sys

from vt_publish.cli.documents import make_build
from vt_publish.cli.output import count, print_json
from vt_publish.store.cleaning import clean
from vt_publish.store.mending import mend
from vt_publish_client.local import stop_server


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def main(args: argparse.Namespace) -> int:
    build = make_build(args, ".", look=True)
    stop_server(build.settings.project, when="idle")
    if warning := mend(build.store):  # What is in use may be among what was lost, so drop nothing.
        print(f"vt-publish: warning: {warning}", file=sys.stderr)
    runs, size = (0, 0) if warning else clean(build.store, build.disk)
    if args.json:
        print_json({"runs": runs, "bytes": size})
    else:
        print(f"Dropped {count(runs, 'unused run')}, and freed {size / 1e6:.1f} MB.")
    return 0
