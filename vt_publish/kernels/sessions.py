"""Named sessions: lists of cells that run in order in a kernel which keeps its state between calls.

Nothing here is cached or tracked. If the kernel dies, a new one replays the cells that had run.
"""

from __future__ import annotations

import os
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vt_publish.errors import VtError
from vt_publish.kernels.cell_reports import CellReport, embed_image
from vt_publish.kernels.execution import Execution, Request, execute
from vt_publish.kernels.explaining import explain, place_frames
from vt_publish.kernels.pool import Pool, Session
from vt_publish.kernels.transcript import Displays, Message
from vt_publish.kernels.workers import Worker
from vt_publish.store.database import Store
from vt_publish.workflows.jobs import Caller

PREFIX = "named:"


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    session: str
    cells: list[str]
    caller: Caller
    folder: str
    kernel: str | None = None
    mode: str | None = None  # By default, as the settings say.
    reset: bool = False  # Start afresh, before the first cell.
    timeout: float | None = None  # For each cell.
    keep_going: tuple[int, ...] = ()  # The cells that may raise.


class CellRunner:
    def __init__(
        self,
        pool: Pool,
        store: Store,
        call: Call,
        emit: Callable[[dict[str, Any]], None],
        cancelled: threading.Event,
    ) -> None:
        self.pool, self.store, self.call = pool, store, call
        self.emit, self.cancelled = emit, cancelled
        self.name = PREFIX + call.session
        self.place = f"{call.kernel} {call.folder}"
        self.worker: Worker | None = None
        self.displays: Displays = {}

    def run(self) -> list[dict[str, Any]]:
        """One report for each cell. After a failure the remaining cells are cancelled."""
        call, reports = self.call, list[CellReport]()
        for index in range(len(call.cells)):
            self._state(index, "pending")
        with self.pool.queue(self.name, self.cancelled), self.pool.using(self.name) as session:
            if not self.cancelled.is_set():
                try:
                    self._run_all(session, reports)
                finally:
                    if self.worker is not None:
                        self.pool.keep(session, self.place, self.worker)
                    if (call.mode or self.pool.settings.mode) == "per-call":
                        self._reset(session)
        for index in range(len(reports), len(call.cells)):
            self._state(index, "cancelled")
            reports.append(CellReport(state="cancelled"))
        return [report.to_json() for report in reports]

    def _run_all(self, session: Session, reports: list[CellReport]) -> None:
        if self.call.reset:
            self._reset(session)
        if session.workers and self.place not in session.workers:
            message = f'the session "{self.call.session}" has another kernel or folder'
            raise VtError(message, "session-in-use", "Reset it, or use another name.")
        self.worker = self.pool.take(session, self.place)
        for index, code in enumerate(self.call.cells):
            self._state(index, "running")
            reports.append(self._run_cell(session, index, code))
            state, error = reports[-1].state, reports[-1].error
            self._state(index, state)
            expected = index in self.call.keep_going and error and error.code == "code-failed"
            if (state != "complete" and not expected) or self.cancelled.is_set():
                return

    def _reset(self, session: Session) -> None:
        self.pool.end(self.name)
        session.history.clear()
        session.count = 0

    def _run_cell(self, session: Session, index: int, code: str) -> CellReport:
        session.count += 1

        def stream(message: Message) -> None:
            embed_image(message["content"])
            self.emit({"event": "output", "cell": index, **message})

        for last_try in (False, True):
            execution = self._execute(self._ready(session), code, session.count, stream)
            if execution.end != "died" or last_try:
                break
            shutil.rmtree(execution.folder, ignore_errors=True)
        if execution.usable and execution.end in ("complete", "error"):
            session.history.append(code)  # Even a failed cell may have changed the state.
        try:
            return self._report(execution, index, code, session.count)
        finally:
            shutil.rmtree(execution.folder, ignore_errors=True)

    def _ready(self, session: Session) -> Worker:
        if self.worker is None:
            call = self.call
            worker = self.worker = self.pool.supply.worker(
                call.caller, call.kernel, Path(call.folder), whole=True
            )
            for code in session.history:
                replay = self._execute(worker, code, None, lambda _: None)
                shutil.rmtree(replay.folder, ignore_errors=True)
                if replay.end not in ("complete", "error"):
                    worker.close()
                    self.worker = None
                    message = (
                        f'the session "{call.session}" lost its kernel, and could not be replayed'
                    )
                    raise VtError(message, "kernel-died", "Run its cells again, with reset.")
        assert self.worker is not None
        return self.worker

    def _execute(
        self, worker: Worker, code: str, count: int | None, stream: Callable[[Message], None]
    ) -> Execution:
        request = Request(
            code=code,
            name=f"<cell {count or os.urandom(4).hex()}>",
            project=str(self.store.project),
            folder=self.call.folder,
            count=count,
            seed=os.urandom(16).hex(),
            wanted=["png"],
        )
        execution = execute(
            worker,
            request,
            project=self.store.project,
            session=self.call.session,
            timeout=self.call.timeout if count else None,
            cancelled=self.cancelled,
            stream=stream,
        )
        self.worker = worker if execution.usable else None
        return execution

    def _report(self, execution: Execution, index: int, code: str, count: int) -> CellReport:
        cells = {f"<cell {count}>": (None, code)}
        limit = self.pool.settings.output_limit
        messages = execution.transcript.messages(limit, self.store.take, self.displays)
        shown = (content for contents in self.displays.values() for content in contents)
        for content in shown:  # Their files go with the step's folder.
            embed_image(content)
        if raised := execution.report.get("error"):
            traceback = place_frames(raised["traceback"], cells)[0].splitlines()
            messages.append({"type": "error", "content": {**raised, "traceback": traceback}})
        error = None
        if execution.end != "complete":
            error = explain(execution, f"cell {index}", self.call.timeout, cells)[0]
        return CellReport(
            state=execution.end if execution.end in ("complete", "cancelled") else "error",
            messages=messages,
            count=count,
            error=error,
            warnings=execution.report.get("warnings", []),
        )

    def _state(self, index: int, state: str) -> None:
        self.emit({"event": "state", "cell": index, "state": state})
