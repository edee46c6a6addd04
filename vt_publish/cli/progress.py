"""Progress on stderr: a live display on a terminal, and one line for each step elsewhere."""

from __future__ import annotations

import sys
import time
from typing import Any


class Progress:
    """A listener for the server's events."""

    def __init__(self) -> None:
        self._waiting: set[str] = set()
        self._running: dict[str, tuple[str, float]] = {}
        self._done = 0
        self._status: Any = None

    def __call__(self, event: dict[str, Any]) -> None:
        if event["event"] == "output":
            if sys.stderr.isatty() or event["content"]["name"] == "stderr":
                self._write(event["content"]["text"])
            return
        if event["event"] != "state":
            return
        step, state = event["step"], event["state"]
        self._waiting.discard(step)
        began = self._running.pop(step, None)
        if state == "pending":
            self._waiting.add(step)
        elif state == "running":
            self._running[step] = (event["label"], time.monotonic())
        elif began and state == "complete":
            self._done += 1
            if not event.get("minor") and not sys.stderr.isatty():
                self._write(f"ran {event['label']} in {time.monotonic() - began[1]:.1f} s\n")
        if sys.stderr.isatty():
            self._draw()

    def _write(self, text: str) -> None:
        if self._status is None:
            sys.stderr.write(text)
        else:
            self._status.console.out(text.removesuffix("\n"), style="dim", highlight=False)

    def _draw(self) -> None:
        from rich.console import Console
        from rich.text import Text

        if not self._running:
            self.close()
            return
        labels = ", ".join(label for label, _ in self._running.values())
        total = self._done + len(self._running) + len(self._waiting)
        text = Text(f"[{self._done}/{total}] running {labels}")
        if self._status is None:
            self._status = Console(file=sys.stderr).status(text)
            self._status.start()
        self._status.update(text)

    def close(self) -> None:
        if self._status is not None:
            self._status.stop()
        self._status = None
