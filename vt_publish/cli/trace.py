"""`vt-publish trace`."""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vt_publish import leftovers, tracing
from vt_publish.cli.output import count, print_json
from vt_publish.errors import Location, VtError, shorten
from vt_publish.project import PRIVATE_FOLDER, RESULTS_FOLDER, find_project
from vt_publish.tracing.found import Found, printable

if TYPE_CHECKING:
    from vt_publish.tracing.records import Records

_MOST_INPUTS = 20


def configure(parser: argparse.ArgumentParser) -> None:
    what = "a PDF, Word or PowerPoint file, web page, image, or a built site's folder"
    parser.add_argument("file", metavar="FILE", help=what)
    parser.add_argument(
        "--uses", action="store_true", help="FILE is an input: list the results that depend on it"
    )


def main(args: argparse.Namespace) -> int:
    if args.uses:
        return _uses(args)
    path = Path(args.file)
    results, items = _traced(path, args.project)
    if args.json:
        print_json(items)
    else:
        print("".join(f"{printable(line)}\n" for line in _lines(results, items)), end="")
    if not results:
        print(no_results(path), file=sys.stderr)
    for item in items:
        if problem := item.get("problem"):
            print(printable(f"{shorten(path)}: {item['place']}: error: {problem}"), file=sys.stderr)
    return int(any("problem" in item for item in items))


def no_results(path: Path) -> str:
    advice = " Name the PDF that is built from it." * (path.suffix.casefold() == ".tex")
    return f"{shorten(path)}: no results of vt-publish were found in it.{advice}"


def project_of(path: Path, named: str | None, results: Sequence[Found]) -> Records | None:
    """The one that is named, else the file's or the working folder's if it knows the results."""
    near = (find_project(path), os.path.dirname(os.path.realpath(path)), find_project("."))
    built = [
        folder
        for folder in dict.fromkeys(near)
        if os.path.isdir(os.path.join(folder, PRIVATE_FOLDER))
        or any(next(Path(folder).glob(depth + RESULTS_FOLDER), None) for depth in ("", "*/"))
    ]
    is_shared = any(item.label and item.label.wfid is not None for item in results)
    if not (named or is_shared or (built and results)):
        return None
    from vt_publish.tracing.records import Records

    for folder in [named] if named else built:
        records = Records(Path(folder))
        if named or any(item.id in records.entries for item in results):
            return records
    return Records(Path(find_project("."))) if is_shared else None  # It may name the server.


def _traced(path: Path, project: str | None) -> tuple[list[Found], list[dict[str, Any]]]:
    if path.suffix.casefold() == ".zip" or path.is_dir():
        from vt_publish.provenance.bundles import is_bundle, open_bundle

        if is_bundle(path):
            prefix = leftovers.prefix()
            with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder:
                bundle = open_bundle(path, Path(folder))
                return _traced(bundle.published, str(bundle.project))
    results = tracing.read(path)
    records = project_of(path, project, results)
    for found in results:
        if records and found.linked:
            found.label = records.label(found.linked)
    return results, [
        found.to_json() | (records.details(found.label) if records and found.label else {})
        for found in results
    ]


def _lines(results: Sequence[Found], items: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Long facts that several results share are given once."""
    first: dict[tuple[str, ...], int] = {}
    for number, (found, item) in enumerate(zip(results, items, strict=True), 1):
        if (label := found.label) is None:
            continue
        yield f"{number}. {found.place}: {label.title}"
        shared = f", wfid {label.wfid} version {label.number}" * (label.wfid is not None)
        yield f"   result {label.result}, version {label.version}{shared}"
        for name, lines in _facts(item):
            if lines and (earlier := first.setdefault((name, *lines), number)) != number:
                lines = lines if len("".join(lines)) < 60 else [f"as for {earlier}"]
            yield from (
                f"   {'' if n else name:<11}{line}".rstrip() for n, line in enumerate(lines)
            )


def _facts(item: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    yield "params", _assignments(item["params"])
    points = item.get("points", ())
    yield (
        "points",
        [f"{', '.join(_assignments(p['params']))}: result {p['result']}" for p in points],
    )
    yield "args", [" ".join(item["args"])] if "args" in item else []
    inputs = [f"{read['path']}  sha256 {read['sha256']}" for read in item["inputs"][:_MOST_INPUTS]]
    unlisted = item.get("more_inputs", 0)
    more = len(item["inputs"]) - len(inputs) + unlisted
    where = "its project has them all" if unlisted else "--json lists all"
    yield "inputs", inputs + [f"and {more} more; {where}"] * (more > 0)
    packages = ", ".join(f"{name}=={version}" for name, version in item["packages"].items())
    yield "packages", textwrap.wrap(packages, 80, break_on_hyphens=False)
    if "changes" in item:
        yield "since", item["changes"] or ["nothing has changed"]
        yield "runs", [f"{run['started']}  {run['step']}: {run['state']}" for run in item["log"]]
        yield "code", item["code"].expandtabs().splitlines()


def _assignments(params: dict[str, Any]) -> list[str]:
    return [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in params.items()]


def _uses(args: argparse.Namespace) -> int:
    from vt_publish.tracing.records import Records
    from vt_publish.tracing.uses import uses

    path = Path(os.path.abspath(args.file))
    own = find_project(path)
    is_built = any(os.path.isdir(os.path.join(own, n)) for n in (PRIVATE_FOLDER, RESULTS_FOLDER))
    items = list(
        uses(Records(Path(args.project or (own if is_built else find_project(".")))), path)
    )
    if not items and not path.exists():
        raise VtError(
            "there is no such file", "missing-file", "Check the name.", Location(str(path))
        )
    if args.json:
        print_json(items)
        return 0
    for item in items:
        where = item["document"] + f" (draft {item['draft']})" * bool(item["draft"])
        what = " ".join(filter(None, [item["shows"], item["selection"], "of", item["workflow"]]))
        through = f", through {', '.join(item['through'])}" * bool(item["through"])
        print(printable(f"{where}: {what}, result {item['result']}{through}"))
    documents = count(len({item["document"] for item in items}), "document")
    print(f"{args.file}: used by {count(len(items), 'result')} in {documents}, as last built")
    return 0
