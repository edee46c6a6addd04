"""`vt-publish verify`."""

from __future__ import annotations

import argparse
import contextlib
import os
import tempfile
from pathlib import Path

from vt_publish import leftovers, tracing
from vt_publish.cli.output import print_json
from vt_publish.cli.progress import Progress
from vt_publish.cli.trace import no_results, project_of
from vt_publish.errors import Location, VtError, shorten
from vt_publish.files import write_if_changed
from vt_publish.provenance.bundles import is_bundle, open_bundle
from vt_publish.tracing.comparing import Verdict
from vt_publish.tracing.found import printable
from vt_publish.tracing.records import Records
from vt_publish.tracing.report import report, tally
from vt_publish.tracing.verifying import verify


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="what trace takes, or a bundle from export --to ro-crate")
    add("--trust", action="store_true", help="run code that came with the file or bundle")
    add("--bundle", metavar="ZIP", type=Path, help="take the code and inputs from this bundle")
    add("--report", metavar="FILE.html", type=_page, help="write a page with both sides")
    add("--tolerance", type=_share, default=1e-9, help="relative, for numbers (default: 1e-9)")


def _page(name: str) -> Path:
    if not name.casefold().endswith((".html", ".htm")):
        raise argparse.ArgumentTypeError("give a name that ends in .html")
    return Path(name)


def _share(text: str) -> float:
    if not 0 <= float(text) < 1:
        raise argparse.ArgumentTypeError("give a number from 0 to below 1")
    return float(text)


def main(args: argparse.Namespace) -> int:
    path = Path(args.file)
    if args.report and args.report.exists() and path.exists() and args.report.samefile(path):
        args.parser.error("the report would replace the file")
    with tempfile.TemporaryDirectory(
        prefix=leftovers.prefix(), ignore_cleanup_errors=True
    ) as scratch:
        verdicts = _verdicts(args, path, Path(scratch))
    if args.report:
        page = report(os.path.basename(os.path.abspath(path)), verdicts)
        write_if_changed(args.report, page.encode(errors="backslashreplace"))
    ok = all(verdict.ok for verdict in verdicts)
    if args.json:
        results = [
            item.found.to_json()
            | {"status": item.status, "reasons": item.reasons, "notes": item.notes}
            for item in verdicts
        ]
        print_json({"ok": ok, "file": args.file, "results": results})
        return int(not ok)
    for item in verdicts:
        title = f": {item.found.label.title}" if item.found.label else ""
        print(printable(f"{item.status:<17}{item.found.place}{title}"))
        for text in item.reasons:
            print(f"{'':<19}{printable(text)}")
    for note in dict.fromkeys(note for item in verdicts for note in item.notes):
        print(f"note: {printable(note)}")
    print(f"{shorten(path)}: {tally(verdicts)}" + f"; wrote {args.report}" * bool(args.report))
    return int(not ok)


def _verdicts(args: argparse.Namespace, path: Path, scratch: Path) -> list[Verdict]:
    bundle = path if is_bundle(path) else args.bundle
    results = [] if bundle == path else tracing.read(path, contents=True)
    records = None if bundle else project_of(path, args.project, results)
    if records and is_bundle(records.project.parent):  # It is no project of the user's own.
        bundle = records.project.parent
    if bundle:
        if not args.trust:
            remedy = "Read the code in it, then add --trust. To run nothing, use: vt-publish trace"
            fact = "verifying runs the bundle's code, with all your rights"
            raise VtError(fact, "untrusted", remedy, Location(str(bundle)))
        opened = open_bundle(bundle, scratch)
        results = tracing.read(opened.published, contents=True) if bundle == path else results
        records = Records(opened.project)
    if not results:
        raise VtError(no_results(path), "no-results", "Name a file that vt-publish has built.")
    records = records or Records(scratch)
    with contextlib.closing(Progress()) as progress:
        return verify(
            results, records, trust=args.trust, tolerance=args.tolerance, listener=progress
        )
