"""A stand-in for a project, with the inputs as they were, in which results are made again.

It is a scratch view of the project with an empty store and a server of its own. So no cache can
answer, and nothing that happens in it reaches the author's files or stored results.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vt_publish import leftovers
from vt_publish.answers import Answer, Target
from vt_publish.disk import listing
from vt_publish.errors import Location
from vt_publish.project import PRIVATE_FOLDER, private_folder, within
from vt_publish.results import Input, ancestry
from vt_publish.runtime.view import STAGE, View, is_link
from vt_publish.store.data import Data
from vt_publish.tracing.recipes import Recipe
from vt_publish.tracing.records import Records
from vt_publish.workflows.jobs import Caller
from vt_publish.workflows.versions import is_number
from vt_publish_client import Build
from vt_publish_client.local import stop_server

Listener = Callable[[dict[str, Any]], None]


def companies(recipes: Sequence[Recipe], project: Path) -> list[list[int]]:
    """The recipes, by position, in few groups that agree on every input and can share a stage."""
    groups: list[tuple[dict[object, str], list[int]]] = []
    for number, recipe in enumerate(recipes):
        needs: dict[object, str] = {path: sha256 for path, (sha256, _) in recipe.files.items()}
        for item in recipe.inputs:
            if item.kind == "absent":
                needs[project / item.path] = ""
            elif item.kind == "folder":
                needs[item.path, item.detail.partition("/")[2]] = item.sha256
            elif item.kind == "stored":
                needs[item.path] = item.detail
        for agreed, members in groups:
            if all(agreed.get(key, value) == value for key, value in needs.items()):
                agreed |= needs
                members.append(number)
                break
        else:
            groups.append((needs, [number]))
    return [members for _, members in groups]


class _Rehearsal(Build):
    """It uses the real project's Python, and finds the project's packages on the stage first."""

    python_path: Sequence[str] = ()

    def caller(self) -> Caller:
        caller = super().caller()
        paths = [*self.python_path, *filter(None, [caller.environ.get("PYTHONPATH")])]
        more = {"PYTHONPATH": os.pathsep.join(paths)} if paths else {}
        return replace(caller, environ=caller.environ | more)


class Stage:
    def __init__(
        self, records: Records, recipes: Sequence[Recipe], folder: str, listener: Listener
    ) -> None:
        self.records, self.recipes = records, recipes
        self.view = View(os.path.join(folder, STAGE), str(records.project))
        self.view.create(str(records.project), {})
        self._clear(records.project / PRIVATE_FOLDER)
        self.project = self._inner(records.project)
        self.build = _Rehearsal(self.project, force=True, scratch=True, listener=listener)
        python = records.build.caller().python
        self.build.settings = replace(
            self.build.settings, python=python, run="local", provenance="none", archive_limit_mb=0
        )
        self.unlike: set[Input] = set()  # The folders whose files could not be put back.
        self._lay_files()
        self._lay_versions()
        self._lay_data()
        self.build.python_path = sorted({root for item in recipes for root in self._roots(item)})

    def run(self, recipes: Sequence[Recipe], target: Target) -> list[Answer]:
        """For each, its own answer, or that of a cell before it which failed."""
        references = [
            replace(
                reference,
                folder=self._inner(reference.folder),
                origin=Location(str(self.project / reference.origin.file)),
                scope=str(number),
            )
            for number, recipe in enumerate(recipes)
            for reference in recipe.references
        ]
        document = Path(private_folder(self.project, os.urandom(4).hex()), "verified")
        answers = iter(self.build.resolve(document, references, target))
        own = [[next(answers) for _ in recipe.references] for recipe in recipes]
        return [next((item for item in found if item.error), found[-1]) for found in own]

    def _inner(self, path: Path) -> Path:
        return Path(self.view.inner(os.path.normpath(path)))

    def _clear(self, path: Path) -> Path:
        """Remove a file. Links on the way become folders first, so only links and copies go."""
        inner = self._inner(path)
        if not self.view.allow_write(str(inner.with_name(".vt-none")), "write"):
            raise PermissionError(0, "it cannot be copied", str(path))
        if inner.is_dir() and not is_link(str(inner)):
            shutil.rmtree(inner)
        elif os.path.lexists(inner):
            inner.unlink()
        return inner

    def _lay_files(self) -> None:
        project = self.records.project
        files = {path: file for item in self.recipes for path, (_, file) in item.files.items()}
        inputs = {item for recipe in self.recipes for item in recipe.inputs}
        steps = ancestry(step for recipe in self.recipes for step in recipe.entry.witnesses)
        unwanted = {name for step in steps for name in step.written}  # The code must make them.
        unwanted -= {item.path for item in inputs}
        for name in unwanted | {item.path for item in inputs if item.kind == "absent"}:
            if os.path.lexists(project / name) and not within(
                str(project), os.path.normpath(project / name)
            ):
                self._clear(project / name)
        for path, file in files.items():
            if file != path:
                (inner := self._clear(path)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, inner)
        for item in inputs:
            if item.kind == "present" and not os.path.lexists(self.project / item.path):
                (inner := self._clear(project / item.path)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                (inner.mkdir if item.detail == "folder" else inner.touch)()
        read = {item.path for item in inputs if item.kind != "absent"}
        read |= {folder.as_posix() for name in read for folder in Path(name).parents}
        for item in inputs:
            if item.kind == "folder":
                self._lay_listing(item, read)

    def _lay_listing(self, item: Input, read: set[str]) -> None:
        """Only a digest of the names is known: try without the unread, or the newest of those."""
        real, (count, *patterns) = self.records.project / item.path, item.detail.split("/")
        folder = self._inner(real)
        names = os.listdir(folder) if folder.is_dir() else []
        counted = [name for name in names if listing(str(folder), [name], patterns)[1]]
        unread = [name for name in counted if (Path(item.path) / name).as_posix() not in read]
        unread.sort(
            key=lambda name: -os.lstat(real / name).st_mtime if os.path.lexists(real / name) else 0
        )
        surplus = listing(str(folder), names, patterns)[1] - int(count)
        for extra in ([], unread, unread[: max(surplus, 0)]):
            if listing(str(folder), set(names) - set(extra), patterns)[0] == item.sha256:
                for name in extra:
                    self._clear(real / name)
                return
        self.unlike.add(item)

    def _lay_versions(self) -> None:
        build, known = self.build, self.records.catalogue
        catalogue = build.catalogue(list)
        for recipe, version in ((item, own) for item in self.recipes for own in item.versions):
            if vistrail := known.histories.vistrail(version.workflow):
                catalogue.histories.keep_vistrail(version.workflow, vistrail)
            history = catalogue.history(version.workflow)
            if not is_number(version.id):
                history.add(version, None)
                is_pipeline = recipe.references[0].wfid is not None
                catalogue.histories.save(
                    history, version.id, head=is_pipeline, is_pipeline=is_pipeline
                )
            for tag in (tag for tag, tagged in recipe.tags.items() if tagged.id == version.id):
                catalogue.histories.tag(history, version.id, tag, move=True)

    def _lay_data(self) -> None:
        for item in {item for recipe in self.recipes for item in recipe.inputs}:
            if item.kind == "stored":
                self.build.store.copy(self.records.store.path(item.sha256))
                versions = Data(self.records.store).versions(item.path)
                datum = next((datum for datum in versions if datum.sha256 == item.sha256), None)
                if datum is not None:
                    Data(self.build.store).put(datum._replace(version=int(item.detail)))

    def _roots(self, recipe: Recipe) -> Iterator[str]:
        """Where its modules were found, if not beside it: through conf.py, or as installed."""
        own = self.project / recipe.entry.result.workflow
        for item in recipe.inputs:
            if item.kind == "module" and item.path not in recipe.code:
                root = folder = (self.project / item.path).parent
                while (root / "__init__.py").exists() and root != self.project:
                    root = root.parent
                if root != own.parent and (root != folder or own.parent not in root.parents):
                    yield str(root)


@contextlib.contextmanager
def staged(records: Records, recipes: Sequence[Recipe], listener: Listener) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(
        prefix=leftovers.prefix(), ignore_cleanup_errors=True
    ) as folder:
        stage = Stage(records, recipes, os.path.realpath(folder), listener)
        try:
            yield stage
        finally:
            stop_server(stage.project)
            stage.build.store.index.close()
