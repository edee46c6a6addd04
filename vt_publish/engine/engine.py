"""Running a batch until each job has its result or its error.

It goes in passes, since running one step can make another stale: it wrote a file that the other
reads, an input changed meanwhile, or a replay came out differently.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

from vt_publish.disk import Disk
from vt_publish.engine.attempts import Attempts, Emit, Services
from vt_publish.engine.failures import Failure
from vt_publish.engine.late import LateDrawing
from vt_publish.engine.lookup import Lookup, view_of
from vt_publish.engine.preloads import Preloads
from vt_publish.engine.selection import Needs, select
from vt_publish.engine.tasks import Tasks
from vt_publish.engine.turns import Turns
from vt_publish.engine.walk import Walk
from vt_publish.errors import VtError
from vt_publish.kernels.platform import cores
from vt_publish.kernels.pool import Pool
from vt_publish.store.database import Store
from vt_publish.store.modules import ModuleCache
from vt_publish.workflows.jobs import Batch, Job

_MOST_PASSES = 30
_MOST_RUNS = 3
_MOST_RUNS_IN_A_CHAIN = 10


class Engine:
    def __init__(self, project: Path, pool: Pool) -> None:
        store, disk = Store(project), Disk(project)
        self.services = Services(
            store=store,
            disk=disk,
            pool=pool,
            late=LateDrawing(store),
            preloads=Preloads(disk, pool),
            turns=Turns(ModuleCache(store), pool.settings.module_cache_mb << 20),
        )

    def run(
        self, batch: Batch, emit: Emit, cancelled: threading.Event
    ) -> list[dict[str, Any] | None]:
        """Results go to the store. Returns for each job its failure, or None."""
        pool = self.services.pool
        roots = sorted(key for key, step in batch.steps.items() if step.parent is None)
        with contextlib.ExitStack() as stack:
            for root in roots:  # Another build of the same steps goes first, and we use its runs.
                stack.enter_context(pool.queue(root, cancelled))
            work = _Work(self.services, batch, emit, cancelled)
            stack.callback(work.tidy, roots)
            work.finish()
        return [work.report(job) for job in batch.jobs]

    def close(self) -> None:
        self.services.late.wait(limit=10)
        self.services.pool.close()
        self.services.store.index.close()


class _Work:
    def __init__(
        self, services: Services, batch: Batch, emit: Emit, cancelled: threading.Event
    ) -> None:
        self.services, self.batch, self.cancelled = services, batch, cancelled
        grouped = defaultdict(list)
        for job in sorted(batch.jobs, key=lambda job: job.scratch):
            grouped[view_of(job)].append(job)
        seed = os.urandom(16).hex()
        self.views = {
            name: Attempts(services, batch, jobs, f"{seed}{name}", emit, cancelled)
            for name, jobs in grouped.items()
        }
        self.unrepeatable: set[str] = set()
        self.in_turn = False  # Steps got in each other's way, so now they run one at a time.

    def finish(self) -> None:
        for _ in range(_MOST_PASSES):
            if self.cancelled.is_set() or not self._pass():
                return

    def _pass(self) -> bool:
        """False if there was nothing to do."""
        tasks = Tasks(1 if self.in_turn else self.services.pool.settings.jobs or cores())
        walks: dict[str, tuple[Walk, dict[str, None]]] = {}
        for attempts in self.views.values():
            lookup = attempts.lookup()
            attempts.variants.in_turn = self.in_turn
            for root, keys in self._needs(attempts, lookup).items():
                if self.services.late.wait({key for key in keys if lookup.run(key)}):
                    return True
                if root not in walks:  # In a second view it may prove to be the same run.
                    if attempts.scratch and any(attempts.count[key] for key in keys):
                        attempts.discard(root)  # Its copies may be old.
                    walk = Walk(attempts, lookup, root, self.unrepeatable, tasks, len(walks))
                    walks[root] = (walk, keys)
        try:
            with self.services.late.held_back():
                for walk, keys in walks.values():
                    walk.start(keys)
                tasks.finish()
        except BaseException:
            self.cancelled.set()
            raise
        finally:
            tasks.close()
            self._undo_collisions()
        return bool(walks)

    def _undo_collisions(self) -> None:
        for attempts in self.views.values():
            keys = attempts.collisions.take(attempts.demands.in_line)
            self.in_turn = self.in_turn or bool(
                keys or attempts.spoiled or attempts.variants.have_met
            )
            if keys:
                self.services.store.remove_runs(attempts.tokens.get(key, "") for key in keys)
            for key in keys:
                attempts.failures.pop(key, None)

    def _needs(self, attempts: Attempts, lookup: Lookup) -> dict[str, dict[str, None]]:
        """The steps to run, in order, by the root of their tree."""
        for key, failure in list(attempts.failures.items()):
            if attempts.count[key] < _MOST_RUNS and lookup.freshness.changes(
                failure.inputs, here=True
            ):
                del attempts.failures[key]
        needs: dict[str, dict[str, None]] = defaultdict(dict)
        for job in attempts.jobs:
            try:
                found = select(job, lookup)
            except VtError:  # The client will meet it too, and knows the place.
                continue
            for key in found.keys if isinstance(found, Needs) else ():
                chain = list(attempts.demands.chain(key))
                if worn := [link for link in chain if self._is_worn(link, attempts, lookup)]:
                    attempts.failures.setdefault(
                        worn[-1], Failure(self._unsettled(worn[-1], attempts, lookup))
                    )
                if attempts.failures.keys().isdisjoint(chain):
                    needs[chain[-1]][key] = None
        return needs

    def _is_worn(self, key: str, attempts: Attempts, lookup: Lookup) -> bool:
        """A chain of sources that feed each other may need a run for each link."""
        count = attempts.count[key]
        if count < _MOST_RUNS or lookup.run(key):
            return False
        return count >= _MOST_RUNS_IN_A_CHAIN or not lookup.is_fed_by_this_build(key)

    def _unsettled(self, key: str, attempts: Attempts, lookup: Lookup) -> VtError:
        why = "; ".join(lookup.reasons(key)) or "its kernel was lost"
        label = self.batch.steps[key].label
        message = f"{label} was out of date after each of {attempts.count[key]} runs: {why}"
        return VtError(
            message, "unsettled", "Stop whatever keeps changing its input, or work on a copy."
        )

    def report(self, job: Job) -> dict[str, Any] | None:
        attempts = self.views[view_of(job)]
        for key in (
            filter(None, (*job.targets, job.state, job.evaluate)) if attempts.failures else ()
        ):
            for above in attempts.demands.chain(key):
                if failure := attempts.failures.get(above):
                    read = [
                        item.path
                        for item in failure.inputs
                        if item.kind in ("absent", "file", "module", "folder")
                    ]
                    return {"error": failure.error.to_json(), "paths": read}
        return None

    def tidy(self, roots: list[str]) -> None:
        pool = self.services.pool
        self.services.store.index.flush()
        self.services.turns.trim()
        for attempts in self.views.values():
            for root in roots if attempts.scratch else ():
                attempts.discard(root)
        if pool.settings.mode == "per-call":
            for root in roots:
                pool.end(root)
            pool.supply.sweep(0)
        threading.Thread(target=pool.fit_memory, daemon=True).start()
