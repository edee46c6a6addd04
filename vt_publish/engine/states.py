"""Telling whoever follows a run how each of a workflow's modules is getting on.

An event holds only the modules whose state has changed. A module is "waiting", "running",
"cached", "done", "failed", or "skipped" because one before it failed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from vt_publish.engine.dataflow import Dataflow
from vt_publish.kernels.transcript import Message
from vt_publish.runtime.mime import MODULE
from vt_publish.workflows.steps import Step


class ModuleStates:
    """It is silent for a step that has no `flow`."""

    def __init__(
        self, step: Step, flow: Dataflow | None, emit: Callable[[dict[str, Any]], None]
    ) -> None:
        self._step, self._flow, self._emit = step, flow, emit
        self._running: str | None = None
        if flow is not None:
            cached = flow.reuse.good.keys() - flow.reuse.compute
            self._tell({id: "cached" if id in cached else "waiting" for id in flow.reuse.nodes})

    def hear(self, message: Message) -> None:
        """The kernel says when a module starts, which is when the one before it has ended."""
        if message["type"] == MODULE:
            content, last = message["content"], self._running
            ended = {} if last is None else {last: "failed" if content["after_error"] else "done"}
            self._running = content["id"]
            self._tell({**ended, content["id"]: "running"})

    def finish(self) -> None:
        if self._flow is not None and self._flow.log:
            states = {entry["id"]: entry["state"] for entry in self._flow.log}
            self._tell({id: state.replace("computed", "done") for id, state in states.items()})
        elif self._running is not None:  # Its kernel died, or it was stopped.
            self._tell({self._running: "failed"})

    def _tell(self, states: Mapping[str, str]) -> None:
        if self._flow is None:
            return
        nodes, errors = self._flow.reuse.nodes, self._flow.errors
        modules = {
            id: {
                "name": nodes[id]["name"],
                "state": state,
                "error": errors[id].message if state == "failed" and id in errors else None,
            }
            for id, state in states.items()
        }
        about = {"step": self._step.key, "label": self._step.label}
        self._emit({"event": "modules", **about, "modules": modules})
