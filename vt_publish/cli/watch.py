"""`vt-publish watch`: it waits on exactly the files, and the server, that the last build used."""

from __future__ import annotations

import argparse
import os
import sys
import time

import watchfiles

from vt_publish.cli import build
from vt_publish.cli.documents import Documents
from vt_publish.errors import VtError, shorten
from vt_publish.project import PRIVATE_FOLDER
from vt_publish.stamps import signature

configure = build.configure

_ASKING_INTERVAL = 3  # Seconds.


def main(args: argparse.Namespace) -> int:
    build.check(args)
    try:
        while True:
            documents = Documents(args, look=False)
            documents.recall = False
            try:
                documents.run()
            except VtError as error:
                print(error, file=sys.stderr)
            args.force, args.rerun = False, []
            sys.stdout.flush()
            print("Watching for changes. Press Ctrl-C to stop.", file=sys.stderr)
            print(f"{shorten(_wait(documents))} changed", file=sys.stderr)
    except KeyboardInterrupt:
        return 0


def _wait(documents: Documents) -> str:
    """The first file to differ from how the build saw it, which it may do already."""
    watched, asked = documents.watched, time.monotonic()
    files = {path: status for path, status in watched.items() if PRIVATE_FOLDER not in path}
    folders = {
        folder
        for path in files
        for folder in (path, os.path.dirname(path))
        if os.path.isdir(folder)
    }
    # Events only make it prompt. The regular look also serves network folders, which send none.
    events = watchfiles.watch(
        *folders,
        recursive=False,
        watch_filter=None,
        rust_timeout=1000,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    while not (changed := [path for path, status in files.items() if signature(path) != status]):
        if time.monotonic() > asked + _ASKING_INTERVAL:
            if any(item.has_news() for item in documents.builds):
                changed = ["something on the server"]
                break
            asked = time.monotonic()
        next(events)
    events.close()
    return min(changed, key=os.path.isdir)
