"""`vt-publish tex`: what vistrails.sty calls under shell escape. TeX reads the standard output."""

from __future__ import annotations

import argparse
import os
import sys

from vt_publish.cli.documents import end_progress, make_build
from vt_publish.cli.reports import summarise
from vt_publish.errors import VtError, as_vt_error
from vt_publish_latex import shell

_ENGINES = {"pdftex": "pdflatex", "xetex": "xelatex", "luatex": "lualatex"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("engine", choices=_ENGINES)
    parser.add_argument("step", choices=("check", "read"))
    parser.add_argument("job", type=_codes, help="the job's name, as character codes: 97.98.")


def main(args: argparse.Namespace) -> int:
    job = os.fsdecode(bytes(args.job)) if args.engine == "pdftex" else "".join(map(chr, args.job))
    try:
        caller = shell.find_caller(job)
        run = make_build(args, caller.document, id=caller.build)
        try:
            orders, report = shell.serve(
                caller, _ENGINES[args.engine], run, lazily=args.step == "check"
            )
        finally:
            end_progress(run)
        messages = summarise(report, look=False)["messages"]
    except (VtError, OSError) as error:
        known = as_vt_error(error)
        orders, messages = [shell.failure(known)], [str(known)]
    for message in messages:
        print(f"\n{message}", file=sys.stderr)  # TeX may be in the middle of a line.
    sys.stdout.buffer.write("\n".join([*orders, ""]).encode(errors="replace"))
    return 0


def _codes(text: str) -> list[int]:
    return [int(code) for code in text.split(".") if code]
