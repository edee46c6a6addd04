"""Comparing versions, carrying a change from two of them to a third, and searching them."""

from __future__ import annotations

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from vt_publish.errors import VtError
from vt_publish.exploration.carrying import carry
from vt_publish.exploration.comparison import Comparison, compare
from vt_publish.exploration.search import Match, Query
from vt_publish.store.database import Store
from vt_publish.workflows.pipelines import Pipeline
from vt_publish.workflows.versions import History
from vt_publish_client.trials import objector
from vt_publish_server.access import Refusal, Visitor
from vt_publish_server.models import WORKSPACE, Workflow
from vt_publish_server.service.building.consulting import consulting
from vt_publish_server.service.indexes import using
from vt_publish_server.service.publishing import Publishing
from vt_publish_server.service.rates import turn
from vt_publish_server.service.running import Running
from vt_publish_server.service.site import Site
from vt_publish_server.service.workflows import Workflows, require_history

_MOST_WORKFLOWS = 100  # That one request searches,
_MOST_SECONDS = 3  # and the time after which it starts on no more of them.

_working = threading.Semaphore(2)  # Anyone may ask, and all the work is the processor's.


@dataclass(frozen=True, slots=True)
class Findings:
    workflow: Workflow
    history: History
    matches: list[Match]  # Oldest first.


@dataclass(frozen=True, slots=True)
class Search:
    found: list[Findings]
    searched: int  # How many workflows.
    next: str | None  # Pass it as `after` to search the rest.
    problems: list[str]  # The workflows that could not be searched, and why.


class Exploring:
    def __init__(
        self, site: Site, workflows: Workflows, publishing: Publishing, running: Running
    ) -> None:
        self._site, self._workflows = site, workflows
        self._publishing, self._running = publishing, running

    def diff(
        self, visitor: Visitor, wfid: str | int, a: str | None, b: str | None, flow: str | None
    ) -> Comparison:
        """By default `b` is the latest, and `a` the version before it."""
        history = self._history(visitor, wfid)
        second = history.find(b)
        first = history.find(a) if a else history.nodes[second].parent or second
        with turn(visitor, _working):
            return compare(history, first, second, flow)

    def analogy(
        self, visitor: Visitor, wfid: str | int, a: str, b: str, c: str | None
    ) -> dict[str, Any]:
        """Make a version that is to `c` as `b` is to `a`. The latest stays the latest."""
        workflow = self._site.workflow(visitor, wfid, "publish")
        history = self._history(visitor, wfid)
        first, second, third = map(history.find, (a, b, c))
        with consulting(self._running, workflow) as build:
            made = carry(history, first, second, third, objector(build))
        version = made.version.id
        if version not in history.nodes:
            before, after = history.public(first), history.public(second)
            version = self._publishing.commit(
                visitor,
                wfid,
                third,
                files=made.version.files,
                pipeline=made.version.pipeline,
                note=f"By analogy with the change from {before} to {after}",
                latest=False,
            )
        history = self._history(visitor, wfid)
        return {
            "version": history.public(version),
            "parent": history.public(third),
            **{name: getattr(made, name) for name in ("carried", "skipped", "warnings")},
        }

    def example(
        self, visitor: Visitor, wfid: str | int, version: str | None, modules: Collection[int]
    ) -> Pipeline:
        """Some of a version's modules and the connections among them, without their parameters."""
        pipeline = self._workflows.source(visitor, wfid, version).version.pipeline
        if pipeline is None:
            raise Refusal(400, "this workflow is made of code", "Write the example in Python.")
        chosen = [item for item in pipeline["modules"] if item["id"] in modules]
        ids = {item["id"] for item in chosen}
        return {
            "modules": [{**item, "functions": []} for item in chosen],
            "connections": [item for item in pipeline["connections"] if {*item[::2]} <= ids],
        }

    def query(self, visitor: Visitor, wfid: str | int, query: Query) -> Findings:
        workflow, history = self._workflows.get(visitor, wfid), self._history(visitor, wfid)
        with turn(visitor, _working):
            return Findings(workflow, history, query.search(history, _log(visitor, workflow)))

    def query_all(self, visitor: Visitor, query: Query, after: str | None = None) -> Search:
        """The workflows that the visitor may read, newest first, as far as one request goes."""
        page = self._workflows.search(visitor, after=after, limit=_MOST_WORKFLOWS)
        found: list[Findings] = []
        problems: list[str] = []
        deadline = time.monotonic() + _MOST_SECONDS
        for count, workflow in enumerate(page.items):
            if count and time.monotonic() > deadline:
                return Search(found, count, str(page.items[count - 1].id), problems)
            try:
                if workflow.kind != WORKSPACE:
                    findings = self.query(visitor, workflow.id, query)
                    found += [findings] * bool(findings.matches)
            except VtError as error:  # One must not hide the others.
                problems.append(f"{workflow.name}: {error.message}")
        return Search(found, len(page.items), page.next, problems)

    def _history(self, visitor: Visitor, wfid: str | int) -> History:
        require_history(self._workflows.get(visitor, wfid))
        return self._workflows.history(visitor, wfid)


def _log(visitor: Visitor, workflow: Workflow) -> list[dict[str, Any]]:
    """An error may quote the data, so without a token only the states of runs are searched."""
    with using(Store(workflow.project)) as store:
        runs = store.log(workflow.source)
    return [run | {"error": None, "modules": []} for run in runs] if visitor.anonymous else runs
