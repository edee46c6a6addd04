"""Steps that use one scratch file at the same time. Only our own parallelism brings that about."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from vt_publish.engine.inputs import Inputs
from vt_publish.store.runs import APPENDED


class _Use(NamedTuple):
    key: str
    started: float
    ended: float
    read_back: bool


class Collisions:
    def __init__(self) -> None:
        self._uses: dict[str, list[_Use]] = defaultdict(list)

    def note(self, key: str, started: float, inputs: Inputs) -> None:
        view = inputs.view
        for path, sha256 in inputs.writes.items():
            if sha256 != APPENDED:
                place = os.path.join(view.root, path) if view else path  # Each view has its own.
                self._uses[place].append(_Use(key, started, time.time(), path in inputs.read_back))

    def take(self, same_session: Callable[[str, str], bool]) -> set[str]:
        """The steps that may have read what another wrote, since the last call."""
        uses, self._uses = self._uses, defaultdict(list)
        return {
            one.key
            for group in uses.values()
            for one in group
            if one.read_back
            and any(
                other.started < one.ended
                and one.started < other.ended
                and not same_session(one.key, other.key)
                for other in group
            )
        }
