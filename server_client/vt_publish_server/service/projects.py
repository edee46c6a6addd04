"""The files of each workflow's project on a shared server: data, mirrors and data folders.

A project lists what it was sent, with hashes. Runs never change those files, so one that differs
is damaged, and nothing runs on it.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import msgspec
import tomlkit

from vt_publish.disk import Disk
from vt_publish.files import write_if_changed
from vt_publish.project import PRIVATE_FOLDER, SETTINGS_FILE
from vt_publish.runtime.view import is_link, link
from vt_publish_server.access import Refusal
from vt_publish_server.models import Workflow
from vt_publish_server.service.site import Site
from vt_publish_server.service.storage import Storage

FORMAT = 1
_LISTING = f"{PRIVATE_FOLDER}/sent.json"


class _Any(msgspec.Struct):
    format: int


class _Sent(msgspec.Struct):
    files: dict[str, str]  # Hashes, by path.
    mirrors: dict[str, str]
    format: int = FORMAT


class Projects:
    def __init__(self, site: Site, storage: Storage) -> None:
        self._site, self._storage = site, storage

    def check_files(self, source: str, files: Mapping[str, str]) -> None:
        """Refuse what could not be placed."""
        for name, sha256 in files.items():
            self._storage.uploaded(sha256)
            self.check_path(name, source)

    def check_path(self, name: str, source: str) -> None:
        for folder in self._links(source):
            if f"{name}/".casefold().startswith(f"{folder}/".casefold()):
                remedy = "The server's own files are used there. Leave this one out, or move it."
                raise Refusal(409, f'"{name}" lies in the server\'s data folder "{folder}"', remedy)

    def add(self, workflow: Workflow, files: Mapping[str, str], mirrors: Mapping[str, str]) -> None:
        """Put uploads at these paths, beside what is there. Hold the project's lock."""
        old = _sent(workflow) or _Sent({}, {})
        changing = {name.casefold() for name in files if old.files.get(name) != files[name]}
        staying = {name: old.files[name] for name in old.files if name.casefold() not in changing}
        _note(workflow, _Sent(staying, old.mirrors))  # After a crash, the rest are old or new.
        self._place(workflow, files)
        _note(workflow, _Sent({**staying, **files}, {**old.mirrors, **mirrors}))
        self.prepare(workflow)

    def replace(
        self, workflow: Workflow, files: Mapping[str, str], mirrors: Mapping[str, str]
    ) -> None:
        """As `add`, but the files that were sent before are taken away."""
        if old := _sent(workflow):
            for name in old.files.keys() - files.keys():
                _take_away(workflow, name)
        else:
            _empty(workflow.project)
        _note(workflow, _Sent({**files}, {**mirrors}))
        self._place(workflow, files)

    def prepare(self, workflow: Workflow) -> None:
        """Write the mirrors, and show the data folders at the top and by the source."""
        if self._site.local:
            return
        project = workflow.project
        wanted = {project / name: folder for name, folder in self._links(workflow.source).items()}
        with self._site.lock(project / "links"):
            if (project / _LISTING).exists():
                mirrors = sent.mirrors if (sent := _sent(workflow)) else {}
                write_if_changed(project / SETTINGS_FILE, tomlkit.dumps({"mirrors": mirrors}))
            for parent in {project, (project / workflow.source).parent if wanted else project}:
                for path in parent.iterdir() if parent.is_dir() else ():
                    if is_link(str(path)) and _target(path) != wanted.get(path):
                        path.unlink()
            for path, folder in wanted.items():
                if not os.path.lexists(path):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    link(folder, str(path))

    def verify(self, workflow: Workflow) -> None:
        """Before a run. A damaged file is put back if its upload is still here."""
        if self._site.local:
            return
        with self._site.lock(workflow.project):
            sent, disk = _sent(workflow), Disk(workflow.project)
            if sent is None and (workflow.project / _LISTING).exists():
                raise _damaged(workflow, "the list of files")
            for name, sha256 in sent.files.items() if sent else ():
                try:
                    self._put(workflow, name, sha256, disk)
                except Refusal:
                    raise _damaged(workflow, f'"{name}"') from None

    def _place(self, workflow: Workflow, files: Mapping[str, str]) -> None:
        self.check_files(workflow.source, files)
        disk = Disk(workflow.project)
        for name, sha256 in files.items():
            self._put(workflow, name, sha256, disk)

    def _put(self, workflow: Workflow, name: str, sha256: str, disk: Disk) -> None:
        path = workflow.project / name
        if (disk.hashes(str(path)) or ("",))[0] != sha256:
            if os.path.realpath(path) != str(path) or path.is_dir() or _below_a_file(path):
                raise Refusal(409, f'something else is in the way of "{name}"', "Rename it.")
            self._storage.copy(sha256, path)

    def _links(self, source: str) -> dict[str, str]:
        folders = {PurePosixPath(), PurePosixPath(source).parent}
        data = self._site.settings.data
        return {str(folder / name): path for folder in folders for name, path in data.items()}


def _sent(workflow: Workflow) -> _Sent | None:
    try:
        content = (workflow.project / _LISTING).read_bytes()
        if (found := msgspec.json.decode(content, type=_Any).format) > FORMAT:
            message = f"workflow {workflow.id} has files in format {found}, and we read {FORMAT}"
            raise Refusal(500, message, "Upgrade vt-publish on the server.", "newer-format")
        return msgspec.json.decode(content, type=_Sent)
    except (FileNotFoundError, ValueError, msgspec.DecodeError):
        return None


def _note(workflow: Workflow, sent: _Sent) -> None:
    write_if_changed(workflow.project / _LISTING, msgspec.json.encode(sent), durable=True)


def _damaged(workflow: Workflow, what: str) -> Refusal:
    message = f"the server's copy of {what} in workflow {workflow.id} is damaged or gone"
    remedy = "Its author can send it again with: vt-publish add FILE --server --with-data"
    return Refusal(500, message, remedy, "damaged")


def _take_away(workflow: Workflow, name: str) -> None:
    """Remove a file, with the folders that held nothing else."""
    path = workflow.project / name
    if os.path.realpath(path) == str(path):
        with contextlib.suppress(OSError):
            path.unlink()
            for folder in PurePosixPath(name).parents[:-1]:
                (workflow.project / folder).rmdir()


def _empty(project: Path) -> None:
    for path in project.glob("*"):
        if is_link(str(path)) or not path.is_dir():
            path.unlink()
        elif path.name != PRIVATE_FOLDER:
            shutil.rmtree(path)


def _below_a_file(path: Path) -> bool:
    return any(folder.is_file() for folder in path.parents)


def _target(path: Path) -> str:
    return os.readlink(path).removeprefix("\\\\?\\")  # As Windows spells it.
