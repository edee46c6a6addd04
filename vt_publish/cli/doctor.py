"""`vt-publish doctor`. It starts a kernel, but runs none of the author's code."""

from __future__ import annotations

import argparse
import importlib.util
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tomlkit

from vt_publish import __version__, environment, leftovers
from vt_publish.api import Session
from vt_publish.cli.documents import make_build
from vt_publish.cli.output import print_json
from vt_publish.errors import VtError
from vt_publish.project import SETTINGS_FILE
from vt_publish_client import Build
from vt_publish_client.addresses import address_file
from vt_publish_client.local import stop_server

Check = tuple[str, str, str]  # Its name; "ok", "note" or "failed"; and what was found.

_PROBE = """
import json, platform
from _vt_runtime.tracking import tracker
print(json.dumps([platform.python_version(), tracker.native]))
"""


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def main(args: argparse.Namespace) -> int:
    checks: list[Check] = [("vt-publish", "ok", __version__)]
    try:
        checks += _project(make_build(args, ".", look=True))
    except VtError as error:
        checks.append(("settings", "failed", str(error)))
    checks += _hosts()
    ok = all(state != "failed" for _, state, _ in checks)
    if args.json:
        print_json(
            {
                "ok": ok,
                "checks": [
                    dict(zip(("name", "state", "detail"), item, strict=True)) for item in checks
                ],
            }
        )
    else:
        print("\n".join(f"{state:<7}{name:<12}{detail}" for name, state, detail in checks))
    return int(not ok)


def _project(build: Build) -> Iterator[Check]:
    project, python = build.settings.project, build.caller().python
    environment.require_python(python, project)
    yield "project", "ok", str(project)
    for name, path in build.settings.workflows.items():
        if not (project / path).is_file():
            yield "workflows", "failed", f"{name} names {path}, which is not there"
    yield "server log", "ok", str(address_file(project).with_suffix(".log"))
    # In a folder of its own, so that the project is left as it is.
    with tempfile.TemporaryDirectory(
        prefix=leftovers.prefix(), ignore_cleanup_errors=True
    ) as folder:
        Path(folder, SETTINGS_FILE).write_text(tomlkit.dumps({"python": python}), encoding="utf-8")
        try:
            (cell,) = Session(folder=folder, mode="per-call").run(_PROBE)
            if cell.error:
                raise cell.error
        except VtError as error:
            yield "kernel", "failed", error.describe()
            return
        finally:
            stop_server(Path(folder))
    version, native = json.loads(cell.text)
    yield "kernel", "ok", f"Python {version}, {python}"
    if native:
        yield "tracking", "ok", "every file access is seen"
    else:
        yield (
            "tracking",
            "note",
            "reads by native code and child processes are guessed, so more may run again",
        )
    packages = environment.installed(environment.site_folders(python), build.disk)
    found = packages.get("matplotlib")
    yield "matplotlib", "ok" if found else "note", found[0] if found else "not in that environment"


def _hosts() -> Iterator[Check]:
    for program in ("pdflatex", "latexmk"):
        path = shutil.which(program)
        yield (
            program,
            "ok" if path else "note",
            path or "not found; LaTeX papers need it, from TeX Live",
        )
    has_sphinx = importlib.util.find_spec("sphinx") is not None
    yield (
        "sphinx",
        "ok" if has_sphinx else "note",
        "installed" if has_sphinx else "not installed; sites need it: pip install sphinx",
    )
