"""`vt-publish add`: name a source in the settings, which keep their layout, or upload it."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

import tomlkit

from vt_publish.cli.documents import make_build
from vt_publish.cli.output import print_json
from vt_publish.errors import Location, VtError
from vt_publish.files import read_text, write_if_changed
from vt_publish.project import SETTINGS_FILE, relative
from vt_publish.references import Reference
from vt_publish.workflows.versions import public_version
from vt_publish_client import Build


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?")
    parser.add_argument("--name", help="for wfid=; by default, the file's name without its suffix")
    add = parser.add_argument_group("to upload it to a shared server").add_argument
    add("--server", metavar="URL", nargs="?", const="", help="without URL, the project's")
    add("--wfid", type=int, help="the workflow there that this is a copy of")
    add("--with-data", action="store_true", help="send the files that it reads, too")
    add("--data", action="append", default=[], metavar="PATH", help="send these files, too")
    add("--public", action=argparse.BooleanOptionalAction, help="let anyone see and run it")
    add(
        "--open",
        action="append",
        metavar="NAME[=MIN..MAX|=A,B]",
        help='a parameter that visitors may set; "" for none',
    )
    add(
        "--open-output",
        action="append",
        metavar="NAME",
        help='a variable, or stdout, that visitors may ask for; "" for none',
    )


def main(args: argparse.Namespace) -> int:
    if args.file is None and args.server and "://" not in args.server:
        args.file, args.server = args.server, ""
    if args.file is None:
        args.parser.error("name the FILE to add")
    here = Path.cwd()
    inside = Path(os.path.realpath(args.file)).is_relative_to(here)
    build = make_build(args, here if inside else args.file, look=True)
    given = (args.server, args.wfid, args.public, args.open, args.open_output)
    if args.with_data or args.data or any(value is not None for value in given):
        from vt_publish.cli.upload import upload

        return upload(args, build)
    return _register(args, build)


def _register(args: argparse.Namespace, build: Build) -> int:
    settings, file = build.settings, Path(args.file)
    reference = Reference(
        kind="source", origin=Location(args.file), folder=Path.cwd(), filename=args.file
    )
    version = build.catalogue().source(reference).version
    workflow = relative(Path(os.path.realpath(file.parent), file.name), settings.project)
    known = [name for name, path in settings.workflows.items() if path == workflow]
    name = (args.name or next(iter(known), file.stem)).strip()
    path = settings.project / SETTINGS_FILE
    if settings.workflows.get(name, workflow) != workflow:
        message = f'the name "{name}" already stands for {settings.workflows[name]}'
        raise VtError(message, "name-taken", "Choose another with --name.", Location(str(path)))
    document = tomlkit.parse(read_text(path) if path.exists() else "")
    key = next((key for key in document if key.casefold() == "workflows"), "workflows")
    document.setdefault(key, tomlkit.table())[name] = workflow
    newline = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
    if name not in settings.workflows:
        write_if_changed(path, tomlkit.dumps(document).replace("\n", newline), durable=True)
    if args.json:
        print_json({"wfid": name, "workflow": workflow, "version": public_version(version.id)})
    else:
        print(name)
    return 0
