"""What a worker hands back, in the server's terms: see `intake` for its form.

A run's private inputs are parted into those that the server can check on its own disk, and the
environment, which only workers can.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from vt_publish.engine.attempts import Services
from vt_publish.engine.places import is_system
from vt_publish.errors import VtError
from vt_publish.project import relative, within
from vt_publish.results import Input
from vt_publish.runtime.view import View
from vt_publish.store.data import Data
from vt_publish.store.modules import ModuleCache
from vt_publish.store.runs import CREATED, Run
from vt_publish.workflows.jobs import Batch
from vt_publish_server.cluster import environments
from vt_publish_server.cluster.listing import Listing
from vt_publish_server.cluster.mirror import Mirror

_OF_THE_MACHINE = ("package", "interpreter", "program", "search")


class Reporter:
    """Make it before the batch runs, since it reports what is new."""

    def __init__(
        self, services: Services, batch: Batch, mirror: Mirror, listing: Listing, python: str | None
    ) -> None:
        self._store, self._disk, self._batch = services.store, services.disk, batch
        self._mirror, self._listing, self._python = mirror, listing, python
        self._project, self._view = str(self._store.project), View(mirror.root, listing.project)
        self._programs = batch.caller.environ.get("PATH", "").split(os.pathsep)
        self._before = {run.token: run for run in self._store.runs_of_steps(batch.steps)}
        self.offered: dict[str, str] = {}

    def report(self, failures: list[dict[str, Any] | None]) -> dict[str, Any]:
        store = self._store
        runs = [r for r in store.runs_of_steps(self._batch.steps) if self._before.get(r.token) != r]
        runs.reverse()
        for run in runs:
            self._require(item.path for item in run.inputs if item.kind in ("file", "module"))
            self.offered |= {name: str(store.path(name)) for name in run.files}
        for failure in filter(None, failures):
            self._require(failure["paths"])
        written, data = self._written(runs), self._new_data()
        return {
            "failures": [failure and self._failure(failure) for failure in failures],
            "runs": [self._run(run) for run in runs],
            "written": written,
            "data": data,
            "log": self._outer_text(store.take_log()),
            "random": self._is_random(runs),
            "sizes": {name: os.path.getsize(path) for name, path in self.offered.items()},
        }

    def _require(self, names: Iterable[str]) -> None:
        """Code that was denied a file may have gone on without it."""
        places = [os.path.join(self._project, name) for name in names]
        if found := self._mirror.trouble_with(places, self._listing.project):
            ModuleCache(self._store).keep_only(set())
            place, trouble = found
            name = relative(place, self._project) if within(place, self._project) else place
            message = f"{self._view.outer(name)} cannot be sent to the worker: {trouble}"
            raise VtError(message, "not-on-worker", "Mend that, or serve without --cluster.")

    def _run(self, run: Run) -> dict[str, Any]:
        servers, machines = [], []
        for item in run.private:
            is_foreign = os.path.isabs(item.path) and not within(item.path, self._view.root)
            if item.kind in _OF_THE_MACHINE or item.kind == "variable" or is_foreign:
                machines.append(item)
            if item.kind not in _OF_THE_MACHINE and not (is_foreign and self._is_local(item, run)):
                servers.append(item._replace(path=self._view.outer(item.path)))
        writes = {self._view.outer(name): left for name, left in run.writes.items()}
        flow = run.flow
        if flow and "errors" in flow:
            flow = {**flow, "errors": self._outer_text(flow["errors"])}
        version = run.record["packages"].get("python")
        return {
            "run": replace(run, private=tuple(servers), writes=writes, flow=flow).to_json(),
            "environment": environments.describe(self._python, version, machines),
        }

    def _is_local(self, item: Input, run: Run) -> bool:
        """Whether each machine has its own such file, rather than this being someone's data."""
        return item.kind == "module" or item.path in run.writes or self._is_installed(item.path)

    def _is_installed(self, path: str) -> bool:
        return is_system(path) or os.path.dirname(path) in self._programs

    def _is_mirrored(self, place: str) -> bool:
        return within(place, self._view.root) and self._listing.covers(self._view.outer(place))

    def _failure(self, failure: dict[str, Any]) -> dict[str, Any]:
        missed = [
            self._view.outer(path)
            for path in failure["paths"]
            if os.path.isabs(path)
            and not (os.path.exists(path) or self._is_installed(path) or self._is_mirrored(path))
        ]
        return {**self._outer_text(failure), "missed": missed}

    def _outer_text(self, data: Any) -> Any:
        return json.loads(json.dumps(data).replace(json.dumps(self._view.root)[1:-1], ""))

    def _written(self, runs: list[Run]) -> dict[str, str]:
        """As each file is now that a run outside a scratch view wrote to."""
        written = {}
        for run in runs:
            for name in () if run.scratch else run.writes:
                place = os.path.join(self._project, name)
                if not within(place, self._view.root):
                    continue
                name = self._view.outer(name)
                written[name] = CREATED if os.path.isdir(place) else ""
                if hashes := self._disk.hashes(place):
                    written[name] = hashes[0]
                    self.offered[hashes[0]] = place
        return written

    def _new_data(self) -> list[tuple[str, str, str | None]]:
        data, found = Data(self._store), []
        is_scratch = all(job.scratch for job in self._batch.jobs)
        for name in () if is_scratch else data.names():
            for datum in data.versions(name):
                path = self._view.outer(str(data.folder(name) / f"{datum.version}.json"))
                if path not in self._listing.files:
                    found.append((name, datum.sha256, datum.filename))
                    self.offered[datum.sha256] = str(self._store.path(datum.sha256))
        return found

    def _is_random(self, runs: list[Run]) -> bool:
        """Whether a workflow's modules might come out differently on another worker."""
        tokens = {token for run in runs for token in (run.flow or {}).get("tokens", ())}
        modules = ModuleCache(self._store).all_runs() if tokens else ()
        return any(module.random for module in modules if module.token in tokens) or any(
            item.kind == "uncached" for run in runs for item in run.inputs
        )
