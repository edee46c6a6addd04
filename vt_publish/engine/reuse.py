"""Which of a workflow's modules need not run again, in any version of any workflow.

A module's key covers its own signature and the runs of the modules before it. A stored run with
that key is good if all that it read, and all that it wrote, is unchanged.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from vt_publish.disk import listing
from vt_publish.engine.selection import has_renditions
from vt_publish.errors import VtError
from vt_publish.freshness import Freshness
from vt_publish.project import relative
from vt_publish.results import Input, digest
from vt_publish.store.data import Data
from vt_publish.store.database import Store
from vt_publish.store.modules import ModuleCache, ModuleRun
from vt_publish.store.runs import is_hash, needs_a_view

Node = dict[str, Any]  # As `runtime.flow.steps` summarises it.


class Reuse:
    def __init__(
        self,
        store: Store,
        freshness: Freshness,
        wired: dict[str, Any],
        *,
        setting: str,
        build: str,
        forced: bool,
        scratch: bool,
        renditions: Sequence[str],
    ) -> None:
        self.store, self.freshness, self.cache = store, freshness, ModuleCache(store)
        self.setting, self.build, self.forced = setting, build, forced
        self.scratch, self.renditions = scratch, renditions
        self.nodes: dict[str, Node] = {node["id"]: node for node in wired["nodes"]}
        self.ports: dict[str, list[str]] = defaultdict(
            list
        )  # Those that are the workflow's outputs.
        for module, port in wired["outputs"].values():
            self.ports[module].append(port)
        self.good: dict[str, ModuleRun] = {}
        self.values: dict[str, dict[str, str | None]] = {}  # Where the kernel finds them.
        self.errors: dict[str, VtError] = {}
        self.missing: set[Input] = set()  # Where stored data was looked for in vain.
        self.compute: list[str] = []
        self._environments: dict[str, dict[str, Any] | None] = {}
        self._distrusted: set[str] = set()
        while not self._decide():
            pass

    def key(self, node: Node, runs: dict[str, ModuleRun]) -> str:
        before = [runs[name].token for name in node["upstream"]]
        return digest(self.setting, node["signature"], node["sink"], before, length=24)

    def environment(self, name: str) -> dict[str, Any] | None:
        if name not in self._environments:
            content = self.store.read(name)
            found = self._environments[name] = json.loads(content) if content else None
            if found is not None:
                found["inputs"] = [Input(*item) for item in found["inputs"]]
        return self._environments[name]

    def _decide(self) -> bool:
        """False if a run that seemed good must be given up, and with it all that follows."""
        self.good, self.values = {}, {}
        blocked: set[str] = set()
        for name, node in self.nodes.items():
            if not blocked.isdisjoint(node["upstream"]) or (
                node["stored"] and not self._find_data(node)
            ):
                blocked.add(name)
            elif (
                not node["stored"]
                and name not in self._distrusted
                and all(up in self.good for up in node["upstream"])
            ):
                runs = self.cache.runs(self.key(node, self.good))
                if run := next((run for run in runs if self._is_good(run, node)), None):
                    self.good[name] = run
        compute = {name for name in self.nodes if name not in self.good and name not in blocked}
        wanted = {up for name in compute for up in self.nodes[name]["upstream"]}
        for name in reversed(self.nodes):
            run, node = self.good.get(name), self.nodes[name]
            if run is None or node["stored"]:
                continue
            pictured = {item.get("port") for item in run.shown}
            needs_value = name in wanted or not pictured.issuperset(self.ports.get(name, ()))
            is_usable = needs_value and not (name in wanted and node["tied"])
            path = self.cache.whole_value(run.value) if is_usable else None
            drawn = all(has_renditions(item, self.renditions, self.store) for item in run.shown)
            if (needs_value and path is None) or not drawn:
                if run.random:  # It would come out differently.
                    self._distrusted.add(name)
                    return False
                compute.add(name)
                wanted.update(node["upstream"])
            elif path is not None:
                self.values[name] = {"path": path}
        self.compute = [name for name in self.nodes if name in compute]
        return True

    def _is_good(self, run: ModuleRun, node: Node) -> bool:
        if run.build != self.build and (self.forced or not node["cache"]):
            return False
        environment = self.environment(run.environment)
        if environment is None or (run.folder and not self.cache.path(run.folder)):
            return False
        if "fresh" not in environment:
            environment["fresh"] = not self.freshness.changes(environment["inputs"], here=True)
        if self.scratch and needs_a_view(run.writes, self.store.project):
            return False  # What follows would look for its files in its own view.
        left = [
            Input("file", path, sha256) for path, sha256 in run.writes.items() if is_hash(sha256)
        ]
        return environment["fresh"] and not self.freshness.changes(
            (*run.public, *run.private, *left), here=True
        )

    def _find_data(self, node: Node) -> bool:
        data, name, version = (
            Data(self.store),
            node["stored"]["name"],
            node["stored"].get("version"),
        )
        folder = data.folder(name)
        place = relative(folder, self.store.project)
        names_digest, count = listing(str(folder), self.freshness.disk.names(str(folder)) or (), ())
        watch = (
            Input("folder", place, names_digest, str(count)) if count else Input("absent", place)
        )
        try:
            datum = data.find(name, version)
            data.require_whole(datum, self.freshness.disk)
        except VtError as error:
            self.errors[node["id"]] = error
            self.missing.add(watch)
            return False
        token = digest(datum.sha256, datum.filename)
        self.good[node["id"]] = ModuleRun(
            token=token,
            key="",
            id=token,
            build="",
            environment="",
            public=(Input("stored", name, datum.sha256, str(datum.version)),),
            private=(watch if version is None else Input("present", f"{place}/{version}.json"),),
        )
        self.values[node["id"]] = {
            "path": str(self.store.path(datum.sha256)),
            "filename": datum.filename,
        }
        return True
