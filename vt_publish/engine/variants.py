"""Variants that branch from one state in one scratch view, as the points of a sweep do.

They share the view's files, and run in parallel for as long as none looks at a file that another
has written. A step that did is not kept. From then on they run in turn, and before each step the
files are put back as the steps before it left them.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from vt_publish.engine.demands import Demands
from vt_publish.engine.places import is_noise, is_system
from vt_publish.engine.views import Views, remove
from vt_publish.kernels.execution import Execution
from vt_publish.project import within
from vt_publish.runtime.status import signature
from vt_publish.runtime.view import View


@dataclass(eq=False, slots=True)
class Visit:
    """One execution of a step."""

    key: str
    tree: _Tree
    ended: threading.Event = field(default_factory=threading.Event)
    known: bool = False  # All that it wrote has been noted.


@dataclass(slots=True)
class _Tree:
    view: View
    running: set[Visit] = field(default_factory=set)
    writers: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # By path.
    # By step and path: a copy of the file or folder that it left, or None if it left nothing.
    saved: dict[str, dict[str, str | None]] = field(default_factory=dict)


class Variants:
    """Paths are as the steps see them."""

    def __init__(self, demands: Demands, views: Views) -> None:
        self.demands, self.views = demands, views
        self.in_turn = False
        self.have_met = False
        self._trees: dict[str, _Tree] = {}
        self._lock = threading.Lock()
        self._returned_to: set[str] = set()  # Steps whose state more than one other starts from.
        self._shared: set[str] = set()  # The roots of the trees that have variants.
        for key, children in demands.children.items():
            if key is not None and len(children) > 1:
                self._returned_to.update(demands.chain(key))
                if sum(not demands.steps[child].branch for child in children) > 1:
                    self._shared.add(demands.root(key))

    @contextlib.contextmanager
    def visit(self, key: str, view: View | None) -> Iterator[Visit | None]:
        """Around a step's execution. None if it has its view to itself."""
        root = self.demands.root(key)
        if view is None or root not in self._shared:
            yield None
            return
        with self._lock:
            if root not in self._trees or self._trees[root].view is not view:
                self._trees[root] = _Tree(view)
            visit = Visit(key, self._trees[root])
            if self.in_turn:
                self._put_back(visit)
            visit.tree.running.add(visit)
        try:
            yield visit
        finally:
            self._end(visit)

    def was_disturbed(self, visit: Visit, execution: Execution, pictures: Collection[str]) -> bool:
        """Note what the step wrote, and tell whether it may have met another variant's files.

        `pictures` are the base names of written files that were taken as its figures.
        """
        written, seen, listed = _touched(execution, visit.tree.view)
        seen |= {path for path in written if os.path.basename(path) in pictures}
        if execution.end != "complete" or visit.key in self._returned_to:
            seen |= {path for path in written if _is_in(path, visit.tree.view)}
        tree, line = visit.tree, set(self.demands.chain(visit.key))
        if visit.key in self._returned_to:
            tree.saved[visit.key] = {
                path: _copy_aside(path, tree.view) for path in written if _is_in(path, tree.view)
            }
        with self._lock:
            for path in written:
                tree.writers[path].add(visit.key)
            visit.known = bool(execution.report or execution.heard)
            # Its record shows any other file that was not as the project has it.
            is_exposed = any(line & tree.writers.get(path, set()) for path in seen)
        others = self._end(visit)
        if self.in_turn or execution.end not in ("complete", "error"):
            return False
        for other in others if is_exposed else ():
            other.ended.wait()
        with self._lock:
            if listed:
                seen |= {path for path in tree.writers if os.path.dirname(path) in listed}
            met = any(tree.writers.get(path, line) - line for path in seen)
        met |= is_exposed and not all(other.known for other in others)
        self.have_met |= met
        return met

    def _end(self, visit: Visit) -> list[Visit]:
        """Returns those that are still running."""
        with self._lock:
            visit.tree.running.discard(visit)
            visit.ended.set()
            return list(visit.tree.running)

    def _put_back(self, visit: Visit) -> None:
        tree = visit.tree
        before = list(self.demands.chain(self.demands.steps[visit.key].parent))
        strays = sorted(
            path
            for path, keys in tree.writers.items()
            if _is_in(path, tree.view) and not keys.issubset(before)
        )
        for path in strays:  # A folder comes before what is in it.
            owner = next((key for key in before if path in tree.saved.get(key, ())), None)
            with contextlib.suppress(OSError):
                if owner is None:
                    self.views.reset(tree.view, path)
                else:
                    _copy_back(tree.saved[owner][path], path, tree.view)
            del tree.writers[path]
            if owner is not None:
                tree.writers[path].add(owner)


def _touched(execution: Execution, view: View) -> tuple[set[str], set[str], set[str]]:
    """What a step wrote, what it read or asked about, and the folders that its code listed."""
    hooks: dict[str, Any] = execution.report.get("accesses", {})
    notes = [part for parts in hooks.get("notes", {}).values() for part in parts]
    seen = {path for part in notes for path in part["asked"]}
    importers = {
        path for part in notes for path, why in part["listings"].items() if set(why) == {"import"}
    }
    written, listed = set(), set()
    for log in (execution.heard or hooks).get("sections", {}).values():
        for path, entry in log.items():
            actions = set(entry["actions"])
            if actions & {"write", "append"} or (
                "update" in actions and signature(path) != entry["before"]
            ):
                written.add(path)
            if actions & {"read", "update"}:
                seen.add(path)
            if "list" in actions and path not in importers:
                listed.add(path)
    ours = {p for p in written if not is_noise(p) and (_is_in(p, view) or not is_system(p))}
    return ours, seen, listed


def _is_in(path: str, view: View) -> bool:
    return within(path, view.root)


def _copy_aside(path: str, view: View) -> str | None:
    if not os.path.exists(path):
        return None
    copy = os.path.join(os.path.dirname(view.root), os.urandom(8).hex())
    os.mkdir(copy) if os.path.isdir(path) else shutil.copy2(path, copy)
    return copy


def _copy_back(copy: str | None, path: str, view: View) -> None:
    if copy and os.path.isdir(copy) and os.path.isdir(path):
        return
    remove(view, path)
    if copy:
        os.mkdir(path) if os.path.isdir(copy) else shutil.copy2(copy, path)
