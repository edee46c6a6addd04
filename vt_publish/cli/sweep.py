"""`vt-publish sweep`."""

from __future__ import annotations

import argparse
import ast
import contextlib
import json
import sys
from pathlib import Path

from vt_publish import sweeping
from vt_publish.cli.arguments import assignment, file_of, format_of
from vt_publish.cli.output import print_json
from vt_publish.cli.progress import Progress
from vt_publish.errors import VtError, shorten
from vt_publish.files import write_if_changed
from vt_publish.grammar import split_words
from vt_publish.references import IMAGE_FORMATS
from vt_publish.sweeping import Point, Sweep
from vt_publish.sweeps import dimensions
from vt_publish.sweeps.exports import ANIMATION_FORMATS, GRID_FORMATS

_MOST_ERRORS = 3  # In full.


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a file, or a workflow's name")
    add(
        "--param",
        action="append",
        required=True,
        type=_parameter,
        metavar="K=VALUES",
        help="a,b,c or 2019..2022 or 0..1:5; in turn the rows, columns, sheets and time",
    )
    add("--output", metavar="NAME", help="a figure, a variable or a part of one")
    grid, film = file_of(*GRID_FORMATS), file_of(*ANIMATION_FORMATS)
    add("--grid", metavar="FILE", type=grid, help="write all points as one labelled picture")
    add("--animation", metavar="FILE", type=film, help="write a film along the last dimension")
    add("--csv", metavar="FILE", type=Path, help="write the values")
    add("--out", metavar="DIR", help="write every point's images here, with the grid and values")
    add("--cell", help="run from the top through this cell")
    for name in ("--version", "--tag", "--workflow", "--kernel"):
        add(name)
    add("--args", type=split_words, default=[], help='the script\'s arguments, as --args="--fast"')
    add("--timeout", type=float, metavar="SECONDS", help="for each step of each point")
    add("--format", choices=IMAGE_FORMATS, help="of the points' images")
    add("--dpi", type=int)
    add("--force", action="store_true", help="run even the points whose results are fresh")


def _parameter(text: str) -> tuple[str, str]:
    return assignment(text, "NAME=VALUES")


def main(args: argparse.Namespace) -> int:
    try:
        asked = dimensions.parse(args.param)
    except VtError as error:
        print(error, file=sys.stderr)
        if args.json:
            print_json({"ok": False, "error": error.to_json()})
        return 2
    own = ("param", "grid", "animation", "csv", "json", "parser")
    options = {key: value for key, value in vars(args).items() if key not in own}
    if args.grid and format_of(args.grid) == "pdf":
        options["format"] = args.format or "pdf"
    params = {name: list(map(ast.literal_eval, values)) for name, values in asked}
    with contextlib.closing(Progress()) as progress:
        found = sweeping.sweep(params=params, listener=progress, **options)
    _complain(found, args.source)
    if args.json:
        print_json(found.to_json())
    else:
        names = [name for name, _ in dimensions.varying(asked) or asked]
        print("\n".join(_line(point, names) for point in found))
    for path, content in _files(found, args).items():
        write_if_changed(path.absolute(), content)
        print(f"wrote {shorten(path)}", file=sys.stderr)
    return int(bool(found.failed))


def _files(found: Sweep, args: argparse.Namespace) -> dict[Path, bytes]:
    grid, values = args.grid, args.csv
    if args.out:
        grid, values = grid or Path(args.out, "grid.png"), values or Path(args.out, "values.csv")
    files = {values: found.csv().encode()} if values else {}
    if grid:
        files[grid] = found.grid(format_of(grid))
    if args.animation:
        files[args.animation] = found.animation(format_of(args.animation))
    return files


def _line(point: Point, names: list[str]) -> str:
    if point.error:
        outcome = f"failed: {point.error.message}"
    elif point.value is not None:
        is_text = isinstance(point.value, str)
        outcome = point.value if is_text else json.dumps(point.value, ensure_ascii=False)
    else:
        outcome = " ".join(map(shorten, point.images)) or point.stdout
    return f"{_where(point, names)}  {' '.join(outcome.splitlines())}".rstrip()


def _where(point: Point, names: list[str]) -> str:
    return " ".join(f"{name}={point.params[name]}" for name in names)


def _complain(found: Sweep, source: str) -> None:
    for warning in found.warnings:
        print(f"{source}: warning: {warning}", file=sys.stderr)
    for point in found.failed[:_MOST_ERRORS]:
        print(f"at {_where(point, list(point.params))}:\n{point.error}", file=sys.stderr)
    if found.failed:
        print(f"{len(found.failed)} of {len(found)} points failed", file=sys.stderr)
