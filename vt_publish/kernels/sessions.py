"""Named sessions: lists of cells that run in order in a kernel which keeps its state between calls.

Nothing here is cached or tracked. If the kernel dies, a new one replays the cells that had run.
"""

from __future__ import annotations

import base64
import os
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vt_publish.errors import VtError
from vt_publish.kernels import bundles
from vt_publish.kernels.execution import Execution, Request, execute, explain, place_frames
from vt_publish.kernels.pool import Pool, Session
from vt_publish.kernels.transcript import Message
from vt_publish.kernels.workers import Worker
from vt_publish.runtime.mime import IMAGE, TABLE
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
        self.pool, self.store, self.call, self.emit, self.cancelled = (
            pool,
            store,
            call,
            emit,
            cancelled,
        )
        self.name = PREFIX + call.session
        self.place = f"{call.kernel} {call.folder}"
        self.worker: Worker | None = None

    def run(self) -> list[dict[str, Any]]:
        """One report for each cell. After a failure the remaining cells are cancelled."""
        call, reports = self.call, list[dict[str, Any]]()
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
            reports.append({"state": "cancelled"})
        return reports

    def _run_all(self, session: Session, reports: list[dict[str, Any]]) -> None:
        if self.call.reset:
            self._reset(session)
        if session.workers and self.place not in session.workers:
            message = f'the session "{self.call.session}" has another kernel or folder'
            raise VtError(message, "session-in-use", "Reset it, or use another name.")
        self.worker = self.pool.take(session, self.place)
        for index, code in enumerate(self.call.cells):
            self._state(index, "running")
            reports.append(self._run_cell(session, index, code))
            state = reports[-1]["state"]
            self._state(index, state)
            expected = (
                index in self.call.keep_going
                and (reports[-1]["error"] or {}).get("code") == "code-failed"
            )
            if (state != "complete" and not expected) or self.cancelled.is_set():
                return

    def _reset(self, session: Session) -> None:
        self.pool.end(self.name)
        session.history.clear()
        session.count = 0

    def _run_cell(self, session: Session, index: int, code: str) -> dict[str, Any]:
        session.count += 1

        def stream(message: Message) -> None:
            self.emit({"event": "output", "cell": index, **_portable(message)})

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

    def _report(self, execution: Execution, index: int, code: str, count: int) -> dict[str, Any]:
        cells = {f"<cell {count}>": (None, code)}
        error = None
        if execution.end != "complete":
            error = explain(execution, f"cell {index}", self.call.timeout, cells)[0].to_json()
        messages = execution.transcript.messages(self.pool.settings.output_limit, self.store.take)
        if raised := execution.report.get("error"):
            traceback = place_frames(raised["traceback"], cells)[0].splitlines()
            messages.append({"type": "error", "content": {**raised, "traceback": traceback}})
        outputs = [_notebook_output(_portable(message), count) for message in messages]
        texts = [
            item.get("text") or bundles.text_of(item.get("data", {}))
            for item in outputs
            if item.get("name") != "stderr"
        ]
        return {
            "state": execution.end if execution.end in ("complete", "cancelled") else "error",
            "outputs": outputs,
            "execution_count": count,
            "error": error,
            "text": "".join(
                text if text.endswith("\n") else f"{text}\n" for text in texts if text
            ).removesuffix("\n"),
            "tables": [
                m["content"]["data"][TABLE]
                for m in messages
                if TABLE in m["content"].get("data", ())
            ],
            "artifacts": [m["content"]["artifact"] for m in messages if "artifact" in m["content"]],
            "warnings": execution.report.get("warnings", []),
        }

    def _state(self, index: int, state: str) -> None:
        self.emit({"event": "state", "cell": index, "state": state})


def _portable(message: Message) -> Message:
    """A message with the standard forms in place of our own."""
    if "data" not in message["content"]:
        return message
    data = {name: value for name, value in message["content"]["data"].items() if name != TABLE}
    if image := data.pop(IMAGE, None):
        if "png" in image["files"]:
            data["image/png"] = base64.b64encode(Path(image["files"]["png"]).read_bytes()).decode()
        if image.get("html"):
            data["text/html"] = image["html"]
        data["text/plain"] = "<Figure>"
    return {**message, "content": {**message["content"], "data": data}}


def _notebook_output(message: Message, count: int) -> dict[str, Any]:
    kept = ("name", "text", "data", "metadata", "ename", "evalue", "traceback")
    output = {name: value for name, value in message["content"].items() if name in kept}
    numbered = {"execution_count": count} if message["type"] == "execute_result" else {}
    return {"output_type": message["type"], **output, **numbered}
