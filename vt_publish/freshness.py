"""Is what a run read still as it was? The one answer, for client and engine alike.

For a run made here, any difference makes it stale. For one made elsewhere, only a difference that
we can see in the project does; an input that is not here, or another environment, leaves it
unchecked.

Besides the kinds of `results.Input`, a run made here has private inputs, whose paths may be
absolute:

system       a file of the system, or one whose time was asked for; `sha256` covers size and time
time         a folder whose time was asked for; `sha256` covers that
guess        a file that it may have read, where that cannot be tracked
link         a symbolic link; `sha256` covers its target
package      a distribution's metadata folder; `detail` is its name and version
interpreter  the Python that ran it
program      a name that was looked up on PATH; `sha256` covers where it was found
search       modules (`detail`) sought by code in a folder; `sha256` covers those on PYTHONPATH
workers      a file that a shared server keeps while its cluster has the environment that ran it
project      where the project was, for a run that reached outside it
"""

from __future__ import annotations

import functools
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from vt_publish import environment
from vt_publish.code import code_digest, read_module, source_bytes
from vt_publish.disk import Disk, listing
from vt_publish.project import relative, within
from vt_publish.results import Input, Record, digest

# Only the private twin of such an input says enough to check it.
_PRIVATELY_KNOWN = {
    "outside": "is outside the project",
    "variable": "is an environment variable",
    "stored": "is stored data",
}


class Change(NamedTuple):
    input: Input
    reason: str
    certain: bool = True  # False if it only leaves the result unchecked.


class Freshness:
    def __init__(
        self,
        disk: Disk,
        python: str,
        environ: Mapping[str, str],
        pinned: Mapping[str, str] | None = None,
    ) -> None:
        self.disk, self.python, self.environ = disk, python, environ
        self.pinned = pinned or {}  # An old version's modules, which stand in for today's.
        self.variables: set[str] = set()  # Those consulted.
        self._known: dict[tuple[Input, bool], Change | None] = {}

    def changes(self, inputs: Iterable[Input], *, here: bool) -> list[Change]:
        found = []
        for item in inputs:
            if (item, here) not in self._known:
                self._known[item, here] = self._check(item, here)
            if change := self._known[item, here]:
                found.append(change)
        return found

    def changes_since(self, record: Record) -> list[Change]:
        """For a step that was run elsewhere."""
        found = self.changes(record.inputs, here=False)
        for name, version in record.packages.items():
            now = self._packages.get(name, ("absent",))[0]
            if name != "python" and now != version:
                found.append(Change(Input("package", name), f"{name} {version} -> {now}", False))
        return found

    @functools.cached_property
    def _packages(self) -> dict[str, tuple[str, str]]:
        return environment.installed(environment.site_folders(self.python), self.disk)

    def _check(self, item: Input, here: bool) -> Change | None:
        if item.kind in ("uncached", "failed"):
            return None  # These matter only when code may run: see `engine.lookup`.
        if item.kind in _PRIVATELY_KNOWN and not (item.kind == "variable" and item.sha256):
            return (
                None if here else Change(item, f"{item.path} {_PRIVATELY_KNOWN[item.kind]}", False)
            )
        if item.kind in ("variable", "package", "interpreter", "project", "program", "search"):
            reason = self._check_environment(item)
            return Change(item, reason) if reason else None
        path = os.path.normpath(os.path.join(self.disk.project, item.path))
        if item.kind == "workers":
            reason = "the Python environment on the workers changed"
            return None if self.disk.status(path) else Change(item, reason)
        if item.kind == "module" and item.path in self.pinned:
            same = code_digest(self.pinned[item.path]) == item.detail
        elif item.kind == "present" and item.path in self.pinned:
            same = item.detail in ("", str(len(source_bytes(self.pinned[item.path]))))
        elif item.kind == "system" and item.path in self.pinned:
            same = True  # Its file is written anew for each run, so its time means nothing.
        elif item.kind in ("folder", "present") and (own := self._pinned_in(item.path)):
            return self._check_folder(item, path, here, own) if item.kind == "folder" else None
        elif (status := self.disk.status(path)) is None:
            gone = Change(item, f"{item.path} {'is gone' if here else 'is not here'}", here)
            return None if item.kind == "absent" else gone
        elif item.kind == "absent":
            return Change(item, f"{item.path} appeared")
        elif item.kind == "folder":
            return self._check_folder(item, path, here, set())
        else:
            same = self._same(item, path, status, here)
        return None if same else Change(item, f"{item.path} changed")

    def _pinned_in(self, folder: str) -> set[str]:
        """The names that an old version puts in a folder, whether or not they are there today."""
        start = "" if folder == "." else f"{folder}/"
        paths = (path.removeprefix(start) for path in self.pinned if path.startswith(start))
        return {path.partition("/")[0] for path in paths} - {".."}

    def _check_folder(self, item: Input, path: str, here: bool, pinned: set[str]) -> Change | None:
        count, *patterns = item.detail.split("/")
        now, size = listing(path, {*(self.disk.names(path) or ()), *pinned}, patterns)
        if now == item.sha256:
            return None
        where = "the project's folder" if item.path == "." else item.path
        return Change(item, f"the files in {where} changed", here or size >= int(count))

    def _same(self, item: Input, path: str, status: list[int], here: bool) -> bool:
        if item.kind == "present":
            return item.detail in (["folder"] if stat.S_ISDIR(status[0]) else ["", str(status[1])])
        if item.kind == "system":
            return item.sha256 == system_digest(status)
        if item.kind == "time":
            return item.sha256 == time_digest(status)
        if item.kind == "link":
            return item.sha256 == link_digest(path)
        if (hashes := self.disk.hashes(path)) is None:
            return False
        if hashes[0] == item.sha256:
            return True
        if item.kind == "module":
            return module_digest(path) == item.detail
        return not here and (hashes[1] or hashes[0]) == (item.detail or item.sha256)

    def _check_environment(self, item: Input) -> str | None:
        project = str(self.disk.project)
        if item.kind == "variable":
            self.variables.add(item.path)
            same = variable_digest(self.environ.get(item.path)) == item.sha256
            return None if same else f"the environment variable {item.path} changed"
        if item.kind == "program":
            self.variables.add("PATH")
            return (
                None
                if program(item.path, self.environ) == item
                else f"the program {item.path} changed"
            )
        if item.kind == "search":
            self.variables.add("PYTHONPATH")
            own = os.path.join(project, item.path)
            same = search(item.detail, own, self.environ, self.disk) == item
            return None if same else "the modules that it finds on PYTHONPATH changed"
        if item.kind == "project":
            return None if item.path == project else "the project moved, and reads files outside it"
        if item.kind == "interpreter":
            same = interpreter(self.python, self.disk) == item
            return None if same else "the Python environment changed"
        folder = os.path.join(project, item.path)
        if package(folder, item.detail, self.disk) == item:
            return None
        name, version = item.detail.split()
        now = environment.installed([os.path.dirname(folder)], self.disk).get(name, ("absent",))[0]
        return f"{name} was installed again" if now == version else f"{name} {version} -> {now}"


def system_digest(status: list[int] | None) -> str:
    return digest(status and (status[1:3] if status[0] == stat.S_IFREG else "folder"))


def time_digest(status: list[int]) -> str:
    return digest(status[2])


def link_digest(path: str) -> str:
    return digest(os.readlink(path) if os.path.islink(path) else None)


def module_digest(path: str) -> str:
    return code_digest(read_module(path))


@functools.lru_cache(maxsize=1024)
def variable_digest(value: str | None) -> str:
    """Slow on purpose: result ids cover it, and must not help anyone to guess a password."""
    if value is None:
        return "unset"
    return hashlib.pbkdf2_hmac("sha256", ascii(value).encode(), b"vt-publish", 5000).hex()


def package(folder: str, name_and_version: str, disk: Disk) -> Input:
    """Its list of files tells one install from another that has the same version."""
    listed = disk.hashes(os.path.join(folder, "RECORD"))
    mark = listed[0] if listed else system_digest(disk.status(folder))
    return Input("package", movable(folder, disk), mark, name_and_version)


def program(name: str, environ: Mapping[str, str]) -> Input:
    return Input("program", name, digest(shutil.which(name, path=environ.get("PATH"))))


def search(modules: str, own: str, environ: Mapping[str, str], disk: Disk) -> Input:
    """Folders on PYTHONPATH count only for the modules that they supply, so callers share runs."""
    sought, found = set(modules.split()), []
    for folder in filter(None, environ.get("PYTHONPATH", "").split(os.pathsep)):
        if os.path.isfile(folder):  # An archive.
            found.append((folder, system_digest(disk.status(folder))))
        elif os.path.realpath(folder) != os.path.realpath(own):  # That one is searched anyway.
            names = (name for name in disk.names(folder) or () if name.split(".")[0] in sought)
            found += [
                (movable(folder, disk), name)
                for name in sorted(names)
                if "." not in name or name.endswith((".py", ".pyc", ".so", ".pyd"))
            ]
    return Input("search", movable(os.path.normpath(own), disk), digest(found), modules)


def interpreter(python: str, disk: Disk) -> Input:
    folder = os.path.realpath(os.path.dirname(python))
    return Input("interpreter", movable(folder, disk), system_digest(disk.status(python)))


def movable(path: str, disk: Disk) -> str:
    """Relative inside the project, so that it survives a move; else as it is."""
    return relative(path, disk.project) if within(path, str(disk.project)) else path
