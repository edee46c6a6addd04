"""The command line. Each command is a module with `configure` and `main`, imported only if used."""

from __future__ import annotations

import argparse
import atexit
import gc
import os
import sys
from importlib import import_module

from vt_publish import __version__

_COMMANDS = {
    "build": "bring documents up to date",
    "status": "say what is stale and why; runs nothing",
    "watch": "build again whenever a document or an input changes",
    "run": "run a script or notebook, and report its result",
    "list": "list what a source offers, or what a document references",
    "add": "give a source a name for wfid=, or upload it to a server",
    "pull": "bring a workflow's new versions back from the server",
    "login": "keep a token for a shared server",
    "open": "show the project, or a document's results, in a browser",
    "show": "show a version's modules and connections",
    "log": "list a source's versions, or its runs",
    "tags": "list a source's tags",
    "tag": "name a version, or keep a document's results as submitted",
    "note": "describe a version",
    "prune": "hide a version and those after it",
    "checkout": "write an earlier version's code",
    "diff": "compare two versions, two results, or a document with its tagged draft",
    "analogy": "apply the change between two versions to a third",
    "query": "find versions by words, fields or an example",
    "sweep": "run a source over lists and ranges of parameters",
    "data": "store a file for workflows to name, or list what is stored",
    "notebook": "edit or run a notebook",
    "insert": "put a live result into a Word or PowerPoint file",
    "retarget": "point a live result at another version or parameters",
    "detach": "turn live results into ordinary content",
    "trace": "say how each result in a published file was made; runs nothing",
    "verify": "run a published file's results again, and compare",
    "export": "write a paper for arXiv or a journal, or a document's provenance",
    "artifact": "print the whole of an output that was cut short",
    "serve": "run the shared server",
    "server": "manage a shared server's tokens, jobs, workflows and backups",
    "init": "write the settings file",
    "stop": "stop this project's local server",
    "clean": "drop the results that no document uses",
    "doctor": "check the set-up",
    "tex": None,  # vistrails.sty calls it.
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Modules and records stay, so most searches are in vain.


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_leave_quickly)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    if not arguments or arguments[0] not in _COMMANDS:
        _explain(arguments)
    command = import_module(f"{__name__}.{arguments[0]}")
    parser = argparse.ArgumentParser(
        f"vt-publish {arguments[0]}", description=_COMMANDS[arguments[0]]
    )
    command.configure(parser)
    parser.add_argument("--json", action="store_true", help="report as JSON")
    parser.add_argument(
        "--project", metavar="DIR", type=_folder, help="the project, if the file is not inside it"
    )
    args = getattr(command, "parse", argparse.ArgumentParser.parse_args)(parser, arguments[1:])
    args.parser = parser
    try:
        return int(command.main(args))
    except KeyboardInterrupt:
        print("vt-publish: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        from vt_publish.cli.output import print_json
        from vt_publish.errors import VtError, as_vt_error

        if not isinstance(error, VtError | OSError):
            raise
        known = as_vt_error(error)
        print(known, file=sys.stderr)
        if args.json:
            print_json({"ok": False, "error": known.to_json()})
        return 1


def _leave_quickly() -> None:
    """Spare Python its last search for garbage, unless a conf.py may have left files open in it."""
    if "sphinx" not in sys.modules:
        gc.freeze()


def _explain(arguments: list[str]) -> None:
    """Print the help, the version or a usage error, and exit."""
    parser = argparse.ArgumentParser(
        "vt-publish",
        description="Live figures, tables and numbers for LaTeX, Sphinx, Word and PowerPoint.",
    )
    parser.add_argument("--version", action="version", version=f"vt-publish {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        if summary:
            commands.add_parser(name, help=summary)
    parser.parse_args(arguments)
    parser.error("give the command first")


def _folder(path: str) -> str:
    if not os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"there is no folder {path}")
    return os.path.realpath(path)
