"""`vt-publish add`. The settings file keeps its comments and layout."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

import tomlkit

from vt_publish.cli.documents import make_build
from vt_publish.cli.output import print_json
from vt_publish.errors import Location, VtError
from vt_publish.files import read_text, write_if_changed
from vt_publish.project import SETTINGS_FILE
from vt_publish.sources.files import load_source


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--name", help="the wfid; by default, the file's name without its suffix")


def main(args: argparse.Namespace) -> int:
    here = Path.cwd()
    inside = Path(os.path.realpath(args.file)).is_relative_to(here)
    build = make_build(args, here if inside else args.file, look=True)
    settings = build.settings
    file = Path(os.path.realpath(Path(args.file).parent), Path(args.file).name)
    version = load_source(file, build.disk, None).version
    known = [name for name, path in settings.workflows.items() if path == version.workflow]
    name = (args.name or next(iter(known), file.stem)).strip()
    path = settings.project / SETTINGS_FILE
    if settings.workflows.get(name, version.workflow) != version.workflow:
        message = f'the name "{name}" already stands for {settings.workflows[name]}'
        raise VtError(message, "name-taken", "Choose another with --name.", Location(str(path)))
    document = tomlkit.parse(read_text(path) if path.exists() else "")
    key = next((key for key in document if key.casefold() == "workflows"), "workflows")
    document.setdefault(key, tomlkit.table())[name] = version.workflow
    newline = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
    if name not in settings.workflows:
        write_if_changed(path, tomlkit.dumps(document).replace("\n", newline), durable=True)
    if args.json:
        print_json({"wfid": name, "workflow": version.workflow, "version": version.id})
    else:
        print(name)
    return 0
