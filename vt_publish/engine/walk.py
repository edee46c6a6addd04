"""One pass over the steps that must run, each starting from the state that its parent left.

That state comes from a checkpoint where one is alive, and else from replaying the steps before.
After a step whose process cannot be copied, one child goes on in that process and the others are
replayed. Values, and all children of a step that never comes out the same twice, run in that
process instead, on copies of the variables that they name.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from vt_publish.engine.attempts import DEFAULT_RENDITIONS, Attempts, Order, Outcome
from vt_publish.engine.failures import Failure
from vt_publish.engine.late import MOST_WAITING
from vt_publish.engine.lookup import Lookup
from vt_publish.engine.recording import Lineage
from vt_publish.engine.selection import is_settled
from vt_publish.engine.tasks import Core, Tasks
from vt_publish.errors import VtError
from vt_publish.kernels.kernel import Died
from vt_publish.kernels.pool import Session
from vt_publish.kernels.supply import family
from vt_publish.kernels.workers import Worker
from vt_publish.store.runs import Run

_VALUES = ("value", "lookup")
_LONG_WAY = 50  # Cells still to run. Before so many, quick cells share a checkpoint.
_QUICK = 0.1  # Seconds.


@dataclass(frozen=True, slots=True)
class _Visit:
    key: str
    depth: int = 0
    protected: bool = False


class Walk:
    """For one tree, whose tasks have this `rank` among the batch's."""

    def __init__(
        self,
        attempts: Attempts,
        lookup: Lookup,
        root: str,
        unrepeatable: set[str],
        tasks: Tasks,
        rank: int,
    ) -> None:
        self.attempts, self.lookup, self.root = attempts, lookup, root
        self.tasks, self.rank = tasks, rank
        self.unrepeatable = unrepeatable  # Steps that a replay did not match, in any pass.
        self.steps, self.demands = attempts.batch.steps, attempts.demands
        self.pool = attempts.services.pool
        self.family = family(attempts.batch.caller, self.steps[root].context.kernel)
        self.prefix = f"{attempts.seed} " if attempts.scratch else f"{self.family} "
        self.needed: set[str] = set()
        self.lineages: dict[str | None, Lineage] = {None: Lineage()}
        self.renewed: set[str] = set()  # Their runs are new, so all that follows them must run.
        self.abandoned = False
        self._open = 0  # Tasks that are waiting or running.
        self._lock = threading.Lock()

    def start(self, keys: dict[str, None]) -> None:
        with self._unfinished():
            self._start(keys)

    @contextlib.contextmanager
    def _unfinished(self) -> Iterator[None]:
        """A scratch view goes with its last task, or a sweep would hold one for every point."""
        with self._lock:
            self._open += 1
        try:
            yield
        finally:
            with self._lock:
                self._open -= 1
                is_last = not self._open
            if is_last and self.attempts.scratch and not self.abandoned:
                self.attempts.discard(self.root)

    def _start(self, keys: dict[str, None]) -> None:
        starts = []
        for key in keys:
            for above in self.demands.chain(key):
                if above in self.needed:
                    break
                self.needed.add(above)
                parent = self.steps[above].parent
                run = self.lookup.run(parent) if parent else None
                if parent is None or (
                    run and parent not in keys and self.pool.has(self.root, self._name(run))
                ):
                    starts.append(above)
                    break
        for key in self.demands.subtree(self.root):
            if key in self.needed and not self.demands.is_plain_name(key):
                self.attempts.state(self.steps[key], "pending")
        for key in starts:
            above_it = list(self.demands.chain(self.steps[key].parent))
            if self.needed.isdisjoint(above_it):
                for above in reversed(above_it):
                    self._note(above, self.lookup.run(above))
                self._hand_over(key)
            else:  # It will be reached from further up.
                self.needed.update(
                    above_it[: max(i for i, k in enumerate(above_it) if k in self.needed)]
                )

    def _name(self, run: Run) -> str:
        return self.prefix + run.token

    def _note(self, key: str, run: Run | None) -> None:
        assert run is not None
        self.lineages[key] = self.lineages[self.steps[key].parent].then(run)

    def _hand_over(self, key: str, worker: Worker | None = None) -> None:
        """Have a thread run this step, on a `worker` in its parent's state if there is one."""
        hold = contextlib.ExitStack()  # A session with work waiting must not be evicted.
        hold.enter_context(self._unfinished())
        session = hold.enter_context(self.pool.using(self.root))

        def work(core: Core) -> None:
            with hold:
                if self._is_live():
                    self._work(session, key, worker, core)
                elif worker is not None:
                    worker.close()

        self.tasks.submit(self.rank, sum(1 for _ in self.demands.chain(key)), work)

    def _is_live(self) -> bool:
        return not self.abandoned and not self.attempts.cancelled.is_set()

    def _work(self, session: Session, key: str, worker: Worker | None, core: Core) -> None:
        try:
            replay: list[str] = []
            if worker is None:
                worker, replay = self._nearest(session, self.steps[key].parent)
            with core:
                if not self._is_live():
                    if worker is not None:
                        worker.close()
                elif worker := self._restore(worker, replay):
                    self._go_on(session, worker, key)
        except VtError as error:
            self.attempts.failures[key] = Failure(error)
        except Died:  # Between steps. The next pass starts over from what is left.
            self.attempts.count[key] += 1

    def _nearest(self, session: Session, key: str | None) -> tuple[Worker | None, list[str]]:
        """A worker that is on the way to the state that this step left, and the steps to go."""
        replay, worker = [], None
        for above in self.demands.chain(key):
            run = self.lineages[above].run
            if run and (worker := self.pool.take(session, self._name(run))):
                if not self.lookup.freshness.changes(worker.traces, here=True):
                    break
                worker.close()
                worker = None
            replay.append(above)
        return worker, replay[::-1]

    def _restore(self, worker: Worker | None, replay: list[str]) -> Worker | None:
        worker = worker or self.attempts.new_worker(self.steps[self.root])
        for above in replay:
            expected = self.lineages[above].run
            outcome = self._run(above, worker, expected, again=True)
            if outcome.run is None or expected is None or outcome.run.token != expected.token:
                self.unrepeatable.update([above] if outcome.run else [])
                self.abandoned = True
                worker.close()
                return None
        return worker

    def _run(
        self,
        key: str,
        worker: Worker,
        good: Run | None,
        *,
        again: bool = False,
        protect: str | None = None,
        passing: bool = False,
    ) -> Outcome:
        step = self.steps[key]
        is_kept = not (again or passing or step.branch or protect or worker.depth)
        children = self.demands.children.get(key, [])
        order = Order(
            step=step,
            lineage=self.lineages[step.parent],
            good=good,
            again=again,
            protect=protect,
            next_formats=self._formats(children) if is_kept and not self.attempts.scratch else None,
        )
        try:
            outcome = self.attempts.run(order, worker, self.lookup)
        except BaseException:
            worker.close()
            raise
        if outcome.spoiled or outcome.disturbed:
            self.abandoned = True
        if outcome.spoiled:
            self.pool.end(self.root)
        return outcome

    def _go_on(self, session: Session, worker: Worker, first: str) -> None:
        visits = [_Visit(first)]
        resting: str | None = self.steps[first].parent  # Whose state the worker has, unprotected.
        began = time.monotonic()
        while visits and self._is_live():
            visit = visits.pop()
            key, step = visit.key, self.steps[visit.key]
            good = None if step.parent in self.renewed else self.lookup.run(key)
            worker.depth = visit.depth
            is_far = self._is_far_from_the_end(key)
            protect = self._code(key) if visit.protected else None
            outcome = self._run(key, worker, good, protect=protect, passing=is_far)
            depth = visit.depth + visit.protected
            if depth == 0:
                resting = key if outcome.run and not step.branch else None
            if not outcome.usable:
                worker.close()
                return
            if outcome.run is None:
                continue
            self._note(key, outcome.run)
            if good is None or good.token != outcome.run.token:
                self.renewed.add(key)
                self.unrepeatable.update([key] if good and not outcome.random else [])
            children = self._children(key, outcome.run)
            is_worth_keeping = depth == 0 and (children or not step.branch)
            if is_far and children and time.monotonic() - began < _QUICK:
                is_worth_keeping = depth == 0 and (outcome.random or bool(outcome.run.writes))
            if self.attempts.scratch:  # Nothing there outlasts the batch.
                is_worth_keeping = depth == 0 and len(children) > 1
            if is_worth_keeping and self._checkpoint(session, worker, outcome.run, children):
                return
            visits += self._share_out(key, children, depth)
        run = self.lineages[resting].run if resting else None
        if run is not None and not self.abandoned and not self.attempts.scratch:
            worker.depth = 0
            self.pool.keep(session, self._name(run), worker)
        else:
            worker.close()

    def _is_far_from_the_end(self, key: str) -> bool:
        """Whether only the next cell starts from this one, and a long line of them follows."""
        if len(self.demands.children.get(key, ())) != 1:
            return False
        for _ in range(_LONG_WAY):
            heirs = [k for k in self.demands.children.get(key, ()) if not self.steps[k].branch]
            if not heirs:
                return False
            key = heirs[-1]
        return True

    def _children(self, key: str, run: Run) -> list[str]:
        store, wanted = self.attempts.services.store, []
        for child in self.demands.children.get(key, ()):
            if key not in self.renewed:
                wanted += [child] * (child in self.needed)
            elif (
                child in self.lookup.forced
                or not self.demands.is_plain_name(child)
                or self.lookup.declared.get(child)
            ) or not all(is_settled(job, run, store) for job in self.demands.optional[child]):
                wanted.append(child)
        return [child for child in wanted if child not in self.attempts.failures]

    def _code(self, key: str) -> str:
        return "\n".join(self.steps[below].code for below in self.demands.subtree(key))

    def _formats(self, children: list[str]) -> list[str]:
        """Those that are worth loading before the children branch."""
        below = children
        if self.attempts.scratch:  # Variants have no checkpoints of their own.
            below = [key for child in children for key in self.demands.subtree(child)]
        formats = self.demands.formats(below)
        return sorted({*formats, *(DEFAULT_RENDITIONS if len(formats) > MOST_WAITING else ())})

    def _checkpoint(self, session: Session, worker: Worker, run: Run, children: list[str]) -> bool:
        """Keep this state and hand the children over, unless the process cannot be copied.

        The next cell goes on in the original: a copy of a copy of a copy is ever slower to make.
        """
        heirs = [child for child in children if not self.steps[child].branch][-1:]
        try:
            checkpoint = worker.checkpoint(self._formats(children), going_on=bool(heirs))
        except Died:
            worker.close()
            raise
        if checkpoint is not None:
            self.pool.keep(session, self._name(run), checkpoint)
            for child in sorted(children, key=heirs.__contains__):
                self._hand_over(child, worker if child in heirs else None)
        return checkpoint is not None

    def _share_out(self, key: str, children: list[str], depth: int) -> list[_Visit]:
        """The children that run in this same process, last first. The rest are handed over."""
        chain = self.demands.chain(key)
        no_replay = depth > 0 or not self.unrepeatable.isdisjoint(chain)
        here = [child for child in children if no_replay or self.steps[child].kind in _VALUES]
        others = (
            []
            if no_replay
            else [child for child in children if self.steps[child].kind not in _VALUES]
        )
        heirs = [child for child in children if not self.steps[child].branch][-1:] or others[-1:]
        for child in others:
            if child not in heirs:
                self._hand_over(child)
        protected = [_Visit(child, depth, True) for child in here if child not in heirs]
        return [*(_Visit(child, depth) for child in heirs), *reversed(protected)]
