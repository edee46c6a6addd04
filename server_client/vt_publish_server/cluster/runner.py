"""Sharing a batch out among the workers, and giving a lost worker's share to another.

The jobs of one tree of steps stay together. So do the variants of one dataflow workflow, until the
first has shown that its modules would come out the same on any worker.
"""

from __future__ import annotations

import contextlib
import math
import socket
import threading
from collections import Counter, OrderedDict, defaultdict
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

from vt_publish.disk import Disk
from vt_publish.engine.attempts import Emit
from vt_publish.engine.demands import Demands
from vt_publish.errors import VtError, as_vt_error
from vt_publish.kernels.pool import Pool
from vt_publish.results import digest
from vt_publish.store.database import Store
from vt_publish.workflows.jobs import Batch
from vt_publish_server.cluster import FOLDER
from vt_publish_server.cluster.environments import Environments
from vt_publish_server.cluster.errand import Base, Done, Errand
from vt_publish_server.cluster.intake import Failure
from vt_publish_server.cluster.link import Link, Lost
from vt_publish_server.cluster.listing import Listing
from vt_publish_server.cluster.roster import Roster
from vt_publish_server.logs import log
from vt_publish_server.settings import ServerSettings

_MOST_LOSSES = 3
_MOST_ROUNDS = 10
_MOST_REMEMBERED = 10_000


class ClusterRunner:
    def __init__(self, address: str, store: Path, settings: ServerSettings) -> None:
        self.folder = store
        link = Link(address, digest(socket.gethostname(), str(store)))
        link.connect()
        environments = Environments(store / FOLDER / "environments-1")
        self.base = Base(link=link, settings=settings, environments=environments, disk=Disk(store))
        self.roster = Roster(link, environments, settings.variables)
        self.lock = threading.RLock()
        self.load: Counter[str] = Counter()  # The errands that each worker has.
        self.homes: OrderedDict[tuple[Path, str], Home] = OrderedDict()
        self._turns = Pool(settings.kernels)  # Only its queues are used: no kernel starts here.

    def run(
        self, project: Path, batch: Batch, emit: Emit, cancelled: threading.Event
    ) -> list[Failure | None]:
        store = Store(project)
        with contextlib.ExitStack() as stack:
            stack.callback(store.index.close)
            for root in sorted(key for key, step in batch.steps.items() if step.parent is None):
                stack.enter_context(self._turns.queue(f"{project} {root}", cancelled))
            return _Dispatch(self, store, batch, emit, cancelled).finish()

    def close(self) -> None:
        self.roster.close()
        self._turns.close()
        self.base.link.close()


@dataclass(frozen=True, slots=True)
class Home:
    """The worker that has a session's checkpoints, or a workflow's modules."""

    worker: str
    tied: bool  # Those modules drew random numbers, so no other worker has their sample.


@dataclass(eq=False, kw_only=True)
class _Unit:
    """Jobs that go to one worker together."""

    jobs: list[int]
    kin: str  # The root of its tree, or for a dataflow workflow, that workflow.
    is_flow: bool
    losses: int = 0


class _Dispatch:
    def __init__(
        self,
        runner: ClusterRunner,
        store: Store,
        batch: Batch,
        emit: Emit,
        cancelled: threading.Event,
    ) -> None:
        self.runner, self.store, self.batch = runner, store, batch
        self.emit, self.cancelled = emit, cancelled
        self.demands = Demands(batch.steps, batch.jobs)
        self.failures: list[Failure | None] = [None] * len(batch.jobs)
        self.waiting = self._units()
        self.running: dict[Future[Done], tuple[str, list[_Unit]]] = {}
        self.tried: set[str] = set()  # The workflows of which one variant has run.
        self.written: set[str] = set()
        self.listing: Listing | None = None

    def finish(self) -> list[Failure | None]:
        """A tree that failed for want of a file gets another try once another has written it."""
        units = list(self.waiting)
        with ThreadPoolExecutor(256) as threads:
            for _ in range(_MOST_ROUNDS):
                while self.running or (self.waiting and not self.cancelled.is_set()):
                    self._hand_out(threads)
                    for future in wait(self.running, 0.2, FIRST_COMPLETED).done:
                        self._conclude(future)
                self.waiting = [unit for unit in units if self._was_starved(unit)]
                self.written = set()
        return self.failures

    def _was_starved(self, unit: _Unit) -> bool:
        failures = filter(None, (self.failures[index] for index in unit.jobs))
        return any(not self.written.isdisjoint(failure["paths"]) for failure in failures)

    def _keys(self, index: int) -> list[str]:
        """All the steps that a job may need, each before its parent."""
        job = self.batch.jobs[index]
        last = filter(None, (job.evaluate, job.state, *reversed(job.targets)))
        found: dict[str, None] = {}
        for key in last:
            for above in self.demands.chain(key):
                if above in found:
                    break
                found[above] = None
        return list(found)

    def _units(self) -> list[_Unit]:
        """A build's second try is not split by variant, in case that kept it from settling."""
        steps, groups = self.batch.steps, defaultdict(list)
        again = {run.key for run in self.store.runs_of_build(self.batch.build)}
        for index in range(len(self.batch.jobs)):
            keys = self._keys(index)
            root = self.demands.root(keys[0]) if keys else ""
            wire = next((key for key in keys if steps[key].kind == "wire"), None)
            kin = steps[root].context.workflow if wire else root
            groups[kin, bool(wire), None if root in again else wire].append(index)
        return [_Unit(jobs=jobs, kin=kin, is_flow=flow) for (kin, flow, _), jobs in groups.items()]

    def _hand_out(self, threads: ThreadPoolExecutor) -> None:
        """One errand at a time for each worker. The least busy are served first."""
        if not self.waiting or self.cancelled.is_set():
            return
        runner = self.runner
        try:
            workers = runner.roster.workers(runner.base.settings.cluster_wait, self.cancelled)
        except VtError as error:
            self._fail(self.waiting, error)
            self.waiting = []
            return
        with runner.lock:
            busy = {address for address, _ in self.running.values()}
            free = {address for address in workers if runner.load[address] < workers[address]}
            idle = sorted(workers.keys() - busy, key=lambda a: (runner.load[a] / workers[a], a))
            for address in idle:
                share = self._share(address, workers, free - busy, free | busy)
                if share:
                    self.waiting = [unit for unit in self.waiting if unit not in share]
                    runner.load[address] += 1
                    self.listing = self.listing or Listing(self.store, runner.folder)
                    errand = self._errand(address, share, self.listing)
                    future = threads.submit(errand.run, self.emit, self.cancelled)
                    self.running[future] = (address, share)
                    busy.add(address)

    def _share(
        self, address: str, workers: dict[str, int], free: set[str], usable: set[str]
    ) -> list[_Unit]:
        """What this worker is warm for, or else part of the rest: less as the end comes near.

        The `free` workers can start at once. The `usable` are not kept full by other batches.
        """
        own, rest = [], []
        piloted = {unit.kin for _, share in self.running.values() for unit in share} - self.tried
        for unit in self.waiting:
            home = self.runner.homes.get((self.store.project, unit.kin))
            is_tied = home is not None and home.tied and home.worker in workers
            if unit.is_flow and not is_tied and unit.kin not in self.tried:
                if unit.kin in piloted:
                    continue
                piloted.add(unit.kin)
            elif unit.is_flow and not is_tied:
                home = None
            if home is not None and home.worker == address and (is_tied or address in free):
                own.append(unit)
            elif not (is_tied or (home is not None and home.worker in free)):
                rest.append(unit)
        if own or (usable and address not in usable):
            return own
        even = math.ceil(len(rest) / len(workers))
        return rest[: max(math.ceil(even / 2), min(even, workers[address]))]

    def _errand(self, address: str, share: list[_Unit], listing: Listing) -> Errand:
        indexes = [index for unit in share for index in unit.jobs]
        keys = {key for index in indexes for key in self._keys(index)}
        steps = {key: step for key, step in self.batch.steps.items() if key in keys}
        forced = tuple({key for job in self.batch.jobs for key in job.forced} & keys)
        jobs = tuple(replace(self.batch.jobs[index], forced=forced) for index in indexes)
        batch = replace(self.batch, steps=steps, jobs=jobs)
        return Errand(self.runner.base, address, self.store, batch, listing)

    def _conclude(self, future: Future[Done]) -> None:
        address, share = self.running.pop(future)
        with self.runner.lock:
            self.runner.load[address] -= 1
        try:
            done = future.result()
        except Lost:
            self._try_elsewhere(address, share)
            return
        except (VtError, OSError) as error:
            self._fail(share, as_vt_error(error))
            return
        indexes = [index for unit in share for index in unit.jobs]
        for index, failure in zip(indexes, done.failures, strict=True):
            self.failures[index] = failure
        if done.written:
            self.written.update(done.written)
            self.listing = None
        self.tried.update(unit.kin for unit in share)
        self._remember(share, address, done.random)

    def _remember(self, share: list[_Unit], address: str, random: bool) -> None:
        homes = self.runner.homes
        with self.runner.lock:
            for unit in share:
                if unit.is_flow or not self.batch.jobs[unit.jobs[0]].scratch:
                    before = homes.pop((self.store.project, unit.kin), None)
                    tied = unit.is_flow and (random or before == Home(address, tied=True))
                    homes[self.store.project, unit.kin] = Home(address, tied)
            while len(homes) > _MOST_REMEMBERED:
                homes.popitem(last=False)

    def _try_elsewhere(self, address: str, share: list[_Unit]) -> None:
        log.warning("a worker was lost", extra={"facts": {"worker": address}})
        self.runner.roster.drop(address)
        for unit in share:
            unit.losses += 1
            if unit.losses < _MOST_LOSSES:
                self.waiting.insert(0, unit)
            else:
                message = f"{_MOST_LOSSES} workers in turn were lost during the run"
                remedy = "See the workers' logs. The code may need more memory than they have."
                self._fail([unit], VtError(message, "cluster", remedy))

    def _fail(self, units: list[_Unit], error: VtError) -> None:
        for index in (index for unit in units for index in unit.jobs):
            self.failures[index] = {"error": error.to_json(), "paths": []}
