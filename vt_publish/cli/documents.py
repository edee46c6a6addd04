"""What `build`, `status` and `watch` share: finding a document's adapter, and going through them.

Nothing heavy is imported until a document proves to have no valid stamp.
"""

from __future__ import annotations

import argparse
import os
import sys
from importlib import import_module

from vt_publish.cli.output import print_document, print_json
from vt_publish.project import SETTINGS_FILE, find_project
from vt_publish.stamps import Signature, Stamp, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import ExitStack
    from typing import Any

    from vt_publish_client import Build

_LATEX, _SPHINX = "vt_publish_latex", "vt_publish_sphinx"
_ADAPTERS = {
    _LATEX: "tex ltx",
    f"{_SPHINX}.markup": "md markdown html htm wiki mediawiki",
    "vt_publish_office": "docx docm dotx dotm pptx pptm potx potm ppsx ppsm doc ppt",
}
_MOST_ROUNDS = 4
MOST_TEXT_BYTES = 64 << 20


def adapter_name(document: str) -> str | None:
    if os.path.isdir(document) or os.path.basename(document) == "conf.py":
        return _SPHINX
    suffix = os.path.splitext(document)[1][1:].lower()
    return next((name for name, suffixes in _ADAPTERS.items() if suffix in suffixes.split()), None)


def adapter(document: str) -> tuple[Any, Any]:
    """The adapter, and the document's path as it takes it."""
    from pathlib import Path

    if (path := _path_of(document)) is None:
        raise _refusal(document)
    return import_module(str(adapter_name(document))), Path(path)


def _whole(name: str) -> str:
    """A LaTeX chapter may name its main file."""
    if adapter_name(name) != _LATEX or not os.path.isfile(name):
        return name
    from vt_publish_latex.roots import main_file

    return main_file(name)


def _path_of(document: str) -> str | None:
    """None if it cannot be built."""
    folder, base = os.path.split(os.path.abspath(document))
    path, name = os.path.join(os.path.realpath(folder), base), adapter_name(document)
    if name is None or not os.path.exists(path):
        return None
    if name != "vt_publish_office" and os.path.getsize(path) > MOST_TEXT_BYTES:
        return None
    return os.path.dirname(path) if base == "conf.py" else path


def _refusal(document: str) -> Exception:
    from vt_publish.errors import Location, VtError, suggest

    folder, base = os.path.split(os.path.abspath(document))
    if not os.path.exists(os.path.join(folder, base)):
        nearby = filter(adapter_name, os.listdir(folder) if os.path.isdir(folder) else ())
        remedy = suggest(base, nearby, "documents there")
        return VtError("there is no such document", "missing-file", remedy, Location(document))
    if adapter_name(document) is None:
        message = "this is not a kind of document that can be built"
        remedy = "Name a .tex, Word, PowerPoint, Markdown or HTML file, or a folder with conf.py.\n"
        remedy += "To run a script, use: vt-publish run"
        return VtError(message, "unknown-document", remedy, Location(document))
    message = f"the document is larger than {MOST_TEXT_BYTES >> 20} MB"
    return VtError(message, "too-large", "Split it.", Location(document))


def make_build(
    args: argparse.Namespace,
    document: str | os.PathLike[str],
    *,
    look: bool = False,
    id: str | None = None,
) -> Build:
    """A build of the document's project, with the options in `args` and progress on stderr."""
    from vt_publish.cli.progress import Progress
    from vt_publish_client import Build

    return Build(
        args.project or find_project(document),
        frozen=getattr(args, "frozen", False),
        force=getattr(args, "force", False),
        rerun=getattr(args, "rerun", ()),
        look=look,
        listener=Progress(),
        id=id,
    )


def end_progress(build: Build) -> None:
    """Take down the display that `make_build` gave it."""
    from vt_publish.cli.progress import Progress

    if isinstance(build.listener, Progress):
        build.listener.close()


class Documents:
    """One `build` or `status` of some documents."""

    def __init__(self, args: argparse.Namespace, *, look: bool) -> None:
        self.args, self.look = args, look
        self.id = os.urandom(8).hex()
        self.builds: list[Build] = []
        self.wanted: set[str] = set()  # The builds share it.
        self.sought_writers = False
        self._settings: dict[str, Signature] = {}  # A build whose settings are bad notes nothing.
        self.recall = not (getattr(args, "force", False) or getattr(args, "rerun", ()))

    @property
    def watched(self) -> dict[str, Signature]:
        """What the outcome depends on, as it was last seen."""
        seen = {
            path: status for build in self.builds for path, status in build.disk.watched.items()
        }
        return self._settings | seen

    def run(self) -> int:
        given = map(_whole, self.args.documents)
        names = list({os.path.abspath(name): name for name in given}.values())
        reports: dict[str, dict[str, Any]] = {}
        due = names
        for _ in range(_MOST_ROUNDS):
            builds = {}
            for name in due:
                before = len(self.builds)
                reports[name] = _merged(reports.get(name), self._one(name))
                builds[name] = self.builds[before:]
            if not (due := self._due_again(names, builds)):
                break
        unknown = self._unknown_names()
        for report in reports.values():
            print_document(report, look=self.look, as_json=self.args.json)
        ok = all(report["ok"] for report in reports.values())
        if unknown and ok:
            raise unknown
        if self.args.json:
            executed = [label for build in self.builds for label in build.executed]
            documents = [
                {k: v for k, v in report.items() if k != "messages"} for report in reports.values()
            ]
            print_json({"ok": ok, "executed": executed, "documents": documents})
        return int(not ok)

    def _due_again(self, names: list[str], builds: dict[str, list[Build]]) -> list[str]:
        """One document's code may write a file that another's reads."""
        if self.look or len(names) < 2:
            return []
        if not self.sought_writers and any(
            build.has_disowned_files() for build in self.builds[-1:]
        ):
            self.sought_writers, self.recall = True, False
            return names
        wrote = [name for name, made in builds.items() if any(build.wrote for build in made)]
        return names[: names.index(wrote[-1])] if wrote else []

    def _one(self, name: str) -> dict[str, Any]:
        args = self.args
        options = {
            key: value
            for key, value in vars(args).items()
            if key not in ("documents", "json", "parser")
        }
        project = args.project or find_project(name)
        stamp = Stamp(project, self.look, os.getcwd(), name, options)
        stamped = self.look or adapter_name(name) != _SPHINX  # Sphinx knows more than we do.
        if self.recall and stamped and (report := stamp.recall()):
            return dict(report)
        from contextlib import ExitStack

        with ExitStack() as stack:
            report, build = self._work(name, self._begin(name, project, stack))
        if build and stamped and report["ok"] and not build.always and not report["messages"]:
            settled = {
                **report,
                "written": False,
                "changes": [],
                "notes": report["notes"] * self.look,
            }
            settled["results"] = [
                {**item, "reasons": item["reasons"] * (item["state"] != "fresh")}
                for item in report["results"]
            ]
            stamp.keep(build.disk.watched, build.variables, settled)
        return report

    def _begin(self, name: str, project: str, stack: ExitStack) -> object:
        """What need not wait for the imports: start a server, take our turn, and start TeX."""
        args, path = self.args, _path_of(name)
        if self.look or path is None:
            return None
        if not args.frozen:
            from vt_publish_client.starting import prepare

            prepare(project, os.path.join(path, "conf.py") if os.path.isdir(path) else path)
        from vt_publish.locks import turn

        waiting = f"{name}: waiting for another build of it"
        stack.enter_context(turn(project, path, lambda: print(waiting, file=sys.stderr)))
        if adapter_name(name) != _LATEX or args.frozen or args.results_only:
            return None
        from vt_publish_latex.head_start import head_start

        return stack.enter_context(head_start(project, path, args.engine))

    def _work(self, name: str, head_start: object) -> tuple[dict[str, Any], Build | None]:
        from pathlib import Path

        from vt_publish.answers import Options, Report
        from vt_publish.cli.reports import summarise
        from vt_publish.errors import Location, VtError, as_vt_error

        args, build = self.args, None
        settings = os.path.join(args.project or find_project(name), SETTINGS_FILE)
        self._settings[settings] = signature(settings)
        try:
            build = make_build(args, name, look=self.look, id=self.id)
            build.wanted = self.wanted
            self.builds.append(build)
            if not os.path.isdir(name):
                build.watch(name)
            module, path = adapter(name)
            if self.look:
                report = module.status(path, build)
            else:
                output = Path(os.path.abspath(args.output)) if args.output else None
                options = Options(
                    output=output,
                    results_only=args.results_only,
                    engine=args.engine,
                    head_start=head_start,
                    overwrite=args.overwrite,
                    track=args.track,
                )
                report = module.build(path, build, options)
        except (VtError, OSError) as error:
            known = as_vt_error(error)
            report = Report(document=Path(name), errors=(known.at(Location(name)),))
        finally:
            if build is not None:
                end_progress(build)
        return summarise(report, look=self.look), build

    def _unknown_names(self) -> Exception | None:
        named = {name for build in self.builds for name in build.named}
        for name in set(getattr(self.args, "rerun", ())) - named:
            from vt_publish.errors import VtError

            remedy = "Give a source, an output, a session, a name= or a result id.\n"
            remedy += "See them with: vt-publish list DOC"
            return VtError(f'no reference is called "{name}"', "unknown-name", remedy)
        return None


def _merged(first: dict[str, Any] | None, second: dict[str, Any]) -> dict[str, Any]:
    """The report of a document that was built twice."""
    if first is None:
        return second
    lists = {key: list(dict.fromkeys([*first[key], *second[key]])) for key in ("changes", "notes")}
    messages = second["messages"] or first["messages"] * first["ok"]
    return {
        **second,
        **lists,
        "messages": messages,
        "written": first["written"] or second["written"],
    }
