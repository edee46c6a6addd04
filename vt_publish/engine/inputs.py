"""From the log of what a step touched, to what its result depends on.

A file that the step itself made is no input, unless it looked for it first. One that it read and
then changed counts as it left it. One that anyone else changed during the run gets a hash
that matches nothing.
"""

from __future__ import annotations

import os
import stat
import tempfile
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from vt_publish import freshness
from vt_publish.disk import Disk, is_by_product, listing
from vt_publish.engine.places import is_noise, is_system, source_of
from vt_publish.project import relative, within
from vt_publish.results import Input
from vt_publish.runtime.view import View
from vt_publish.store.runs import APPENDED, CREATED, is_hash

UNSTABLE = "changed during the run"


class Inputs:
    """Collects one step's inputs and writes."""

    def __init__(
        self, disk: Disk, view: View | None, upstream: Mapping[str, str], pinned: Iterable[str]
    ) -> None:
        self.disk, self.view, self.project = disk, view, str(disk.project)
        self.upstream = upstream  # What earlier steps of the session wrote, as they left it.
        self.pinned = set(pinned)
        self.altered: Collection[str] = ()  # Those that were no longer so when the step began.
        self.public: set[Input] = set()
        self.private: set[Input] = set()
        self.writes: dict[str, str] = {}
        self.read_back: set[str] = set()  # What it wrote and then read.
        self.spoiled = False  # Its checkpoint was out of step with the disk.

    def absorb(self, other: Inputs, *, writes: bool = True) -> None:
        self.public |= other.public
        self.private |= other.private
        self.writes |= other.writes if writes else {}
        self.read_back |= other.read_back

    def inherit(self, traces: Iterable[Input]) -> None:
        """What other steps read in the same process counts too, but privately, like a guess."""
        self.private |= {item for item in traces if item.path not in self.writes} - self.public

    def name(self, path: str) -> str:
        """Relative for a path in the project, else absolute."""
        real = self.view.outer(path) if self.view else path
        if not within(real, self.project):
            resolved = os.path.join(_real_folder(os.path.dirname(real)), os.path.basename(real))
            if not within(resolved, self.project):
                return real
            real = resolved
        return relative(real, self.project)

    def add_log(self, files: dict[str, Any], hooks: dict[str, Any]) -> None:
        """`files` is an access log, and `hooks` what Python's own hooks added to it."""
        modules = set(hooks.get("modules", ())) - set(hooks.get("texts", ()))
        asked, sizes = set(hooks.get("asked", ())), set(hooks.get("sizes", ()))
        folders, probes = {}, {}
        times = list(hooks.get("times", ()))
        for path, entry in files.items():
            actions = [action for action in entry["actions"] if action != "probe"]
            if actions == ["read"] and (source := source_of(path)):  # In a child process.
                self.add_file(source, module=True)
            if is_noise(path):
                continue
            self.spoiled |= self._is_spoiled(self.name(path), entry, actions)
            if "real" in entry and entry["real"] not in files and not os.path.exists(path):
                self._add_behind_lost_link(entry["real"], entry["before"])
            is_new = entry["before"] is None and "write" in actions
            if "write" in actions and (is_new or entry["listings"]) and os.path.isdir(path):
                self.writes[self.name(path)] = CREATED
            if entry["listings"] and entry.get("names") is not None:
                if not (is_new and os.path.isabs(self.name(path))):  # Not its own temporary folder.
                    folders[path] = entry
            elif not self._add_content(path, entry["before"], actions, path in modules):
                probes[path] = entry["before"]
            elif is_new and (path in asked or actions[0] == "read"):
                self._add_made_for_want(path)
        for path, entry in folders.items():
            self._add_listing(path, entry, hooks)
            if path in hooks.get("times within", ()):
                times += _entries(path, entry["names"])
            if path in hooks.get("sizes within", ()):
                sizes.update(sized := _entries(path, entry["names"]))
                probes |= {child: self.disk.status(child) for child in sized}
        read = (item.path for item in self.public if item.kind != "outside")
        known = (*self.writes, *self.upstream, *read) if probes else ()
        implied = _with_their_folders(known)
        for path, before in probes.items():
            self._add_probe(path, before, implied, asked=path in asked, sized=path in sizes)
        for path in times:
            if self.name(path) not in self.writes and os.path.isfile(path):
                self.add_status(path)
            elif os.path.isdir(path):
                self._add_folder_time(path)

    def _is_spoiled(self, name: str, entry: dict[str, Any], actions: list[str]) -> bool:
        """Whether the step met something that a step outside its lineage left behind."""
        if not self.upstream or actions[:1] == ["write"]:
            return False
        if self.upstream.get(name) == CREATED:
            strays = [
                child
                for child in entry.get("names") or ()
                if f"{name}/{child}" not in self.upstream
            ]
            return bool(strays) and "write" not in actions
        is_stray = entry["before"] is not None and name not in self.upstream
        return name in self.altered or (
            is_stray and self.upstream.get(os.path.dirname(name)) == CREATED
        )

    def _add_behind_lost_link(self, real: str, before: list[int] | None) -> None:
        if before is not None and (now := self.disk.status(real)) is not None:
            self.add_file(real, stable=now == before)

    def _add_made_for_want(self, path: str) -> None:
        """It was missing, so the code made it. Next time the code will use what is there."""
        name, hashes = self.name(path), self.disk.hashes(path)
        if hashes is None or is_system(name):
            return
        if self.view:
            self.add_absent(self.view.outer(path))
        elif name in self.read_back:
            self.add_file(path, check=False)
        else:
            self.private.add(Input("file", name, hashes[0]))

    def _add_folder_time(self, path: str) -> None:
        """Not where the session itself keeps moving it, nor for the project, where builds do."""
        name = self.name(path)
        is_own = any(within(written, name) for written in (*self.writes, *self.upstream))
        status = self.disk.status(os.path.join(self.project, name))
        if status and name != "." and not is_own and not is_system(name):
            self.private.add(Input("time", name, freshness.time_digest(status)))

    def add_status(self, path: str) -> None:
        """Depend on a file's size and time, and not on its content."""
        name = self.name(path)
        status = self.disk.status(os.path.join(self.project, name))
        self.private.add(Input("system", name, freshness.system_digest(status)))

    def _add_content(
        self, path: str, before: list[int] | None, actions: list[str], module: bool
    ) -> bool:
        """False if the step neither read nor wrote a regular file there."""
        now = self.disk.status(path)
        wrote = bool({"write", "append"} & set(actions)) or ("update" in actions and now != before)
        existed = before is not None and before[0] == stat.S_IFREG
        earlier = actions[: actions.index("write")] if "write" in actions else actions
        read = existed and bool({"read", "update", "link"} & set(earlier))
        if wrote and not is_system(self.name(path)):
            is_log = actions == ["append"] and not is_hash(self.upstream.get(self.name(path), ""))
            hashes = None if is_log else self.disk.hashes(path)
            self.writes.setdefault(self.name(path), hashes[0] if hashes else APPENDED * is_log)
            self.read_back.update([self.name(path)] if {"read", "update"} & set(actions) else [])
        if read and wrote and self.view:  # The real file is as it was.
            self.add_file(self.view.outer(path), check=False)
        elif read and (not wrote or now is not None):
            is_same = _is_as_before(now, before) if "link" in actions else now == before
            self.add_file(path, module=module, stable=wrote or is_same, check=not wrote)
        return read or wrote

    def add_file(
        self, path: str, *, module: bool = False, stable: bool = True, check: bool = True
    ) -> None:
        name = self.name(path)
        if is_system(name):
            self.add_status(name)
            return
        hashes = self.disk.hashes(path)
        if hashes is None and stable:
            return
        sha256, unix = hashes if hashes and stable else (UNSTABLE, "")
        if is_hash(self.upstream.get(name, "")):
            if self.upstream[name] == sha256 or not check:
                return
            self.spoiled = True
        if name in self.pinned and not module:
            return
        kind, detail = "file", unix
        if module:
            kind, detail = "module", freshness.module_digest(path) if stable else UNSTABLE
        if os.path.isabs(name):
            self.private.update([Input(kind, name, sha256, detail), Input("project", self.project)])
            self.public.add(Input("outside", os.path.basename(name), sha256, detail))
        else:
            self.public.add(Input(kind, name, sha256, detail))

    def _add_listing(self, path: str, entry: dict[str, Any], hooks: dict[str, Any]) -> None:
        name, purposes = self.name(path), hooks.get("listings", {}).get(path, {})
        everything = purposes.get("all") or entry["listings"] > sum(purposes.values())
        if not (everything or purposes.get("glob")):
            return
        if is_system(name) and path not in hooks.get("listed", ()):
            return
        if not purposes and name == os.path.realpath(tempfile.gettempdir()):  # A browser, say.
            return
        if ("write" in entry["actions"] or name in self.upstream) and not self.disk.status(path):
            return  # The session has removed it.
        is_own = name in self.writes or name in self.upstream
        if self.view and is_own and not self.disk.status(real := self.view.outer(path)):
            self.add_absent(real)  # The session made it, in the view alone.
            return
        self.add_folder(path, entry["names"], [] if everything else hooks["patterns"])

    def add_folder(
        self, path: str, names: list[str], patterns: list[str], *, private: bool = False
    ) -> None:
        name = self.name(path)
        own = (os.path.split(written) for written in (*self.writes, *self.upstream))
        patterns = [
            *patterns,
            *sorted({f"!{base}" for folder, base in own if (folder or ".") == name}),
        ]
        names_digest, count = listing(path, names, patterns)
        item = Input("folder", name, names_digest, "/".join([str(count), *patterns]))
        (self.private if private or os.path.isabs(name) else self.public).add(item)

    def _add_probe(
        self, path: str, before: list[int] | None, implied: set[str], *, asked: bool, sized: bool
    ) -> None:
        """The system's files and hidden ones count only if the author's own code `asked`."""
        name = self.name(path)
        outside = os.path.isabs(name)
        real = os.path.join(self.project, name)
        if os.path.islink(real) and not is_system(name):
            self.private.add(Input("link", name, freshness.link_digest(real)))
        if before is None and self.upstream.get(name):
            self.spoiled = True
        if name in implied or name == ".":
            return
        if before is None:
            if asked or not is_system(name) or name.endswith("matplotlibrc"):
                (self.private if outside else self.public).add(Input("absent", name))
        elif outside or _is_by_product(real):
            if before[0] == stat.S_IFREG and (asked or (outside and not is_system(name))):
                self.private.add(Input("present", name, "", str(before[1]) * sized))
        elif before[0] == stat.S_IFDIR:
            self.public.add(Input("present", name, "", "folder"))
        else:
            is_file = before[0] == stat.S_IFREG
            self.public.add(Input("present", name, "", str(before[1]) * (sized and is_file)))

    def add_absent(self, path: str) -> None:
        if self.disk.status(path) is None:
            name = self.name(path)
            (self.private if os.path.isabs(name) else self.public).add(Input("absent", name))

    def add_variable(self, name: str, environ: Mapping[str, str], *, public: bool) -> None:
        self.private.add(Input("variable", name, freshness.variable_digest(environ.get(name))))
        self.public.update([Input("variable", name)] * public)


def _with_their_folders(names: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for name in names:
        while name not in found:
            found.add(name)
            name = os.path.dirname(name)
    return found


def _is_as_before(now: list[int] | None, before: list[int] | None) -> bool:
    """By type, size and time of writing: a new hard link moves the time of change."""
    return now is not None and before is not None and now[:3] == before[:3]


def _entries(folder: str, names: list[str]) -> list[str]:
    present = set(names)
    return [os.path.join(folder, name) for name in names if not is_by_product(name, present)]


def _is_by_product(path: str) -> bool:
    folder, name = os.path.split(path)
    paper = f"{name.partition('.')[0]}.tex"
    return is_by_product(name, {paper} if os.path.exists(os.path.join(folder, paper)) else set())


def _real_folder(folder: str) -> str:
    return folder if is_system(folder) else os.path.realpath(folder)
