"""A vistrail's actions, turned into ours when they are first needed.

One state moves about the tree, and takes an action back by a journal. After each action only the
modules that it touched are looked at again, so a version costs what its actions change.
"""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from vt_publish.errors import VtError
from vt_publish.legacy import elements
from vt_publish.legacy.parsing import Element, damaged
from vt_publish.workflows.actions import Action, Objects, changes
from vt_publish.workflows.pipelines import Module, flatten


class State(ABC):
    """The live objects of one version. Every change goes through `put`, so it can be undone."""

    def __init__(self) -> None:
        self.journal: list[tuple[dict[Any, Any], Any, Any]] = []
        self._links: dict[int, list[Any]] = {}
        self._into: dict[int, dict[int, list[Any]]] = {}
        self._shown: dict[tuple[str, int], Objects] = {}
        self._pending: dict[tuple[str, int], Callable[[], Objects]] = {}

    @abstractmethod
    def perform(self, action: Element) -> None:
        """Do what the action says, and `touch` each module that it changes."""

    @abstractmethod
    def module(self, number: int) -> Module | None:
        """Without a body."""

    def put(self, mapping: dict[Any, Any], key: Any, value: Any) -> None:
        """None removes the key."""
        self.journal.append((mapping, key, mapping.get(key)))
        _set(mapping, key, value)

    def undo(self, length: int) -> None:
        self._pending.clear()
        while len(self.journal) > length:
            _set(*self.journal.pop())

    def touch(self, number: int) -> None:
        self._pending["module", number] = lambda: self._objects(number)

    def set_body(self, number: int, objects: Objects) -> None:
        self._pending["body", number] = lambda: objects

    def link(self, number: int, ends: list[Any] | None) -> None:
        """Make, move or remove a connection."""
        for link, value in ((self._links.get(number), None), (ends, ends)):
            if link is not None:
                self.put(self._into.setdefault(link[2], {}), number, value)
                self.touch(link[2])
        self.put(self._links, number, ends)

    def links_of(self, module: int) -> list[int]:
        return [number for number, link in self._links.items() if module in (link[0], link[2])]

    def apply(self, action: Element) -> list[Action]:
        self.perform(action)
        actions = []
        for key, objects in self._pending.items():
            new = objects()
            actions += changes(self._shown.get(key, {}), new)
            self.put(self._shown, key, new)
        self._pending.clear()
        return actions

    def _objects(self, number: int) -> Objects:
        module = self.module(number)
        links = [link for _, link in sorted(self._into.get(number, {}).items())]
        objects = flatten(elements.pipeline([module] if module else [], links))
        del objects["dialect"]
        return objects


def _set(mapping: dict[Any, Any], key: Any, value: Any) -> None:
    if value is None:
        mapping.pop(key, None)
    else:
        mapping[key] = value


class Replayer:
    """`steps` has each version's parent and action, and is checked to be a tree."""

    def __init__(self, name: str, steps: dict[int, tuple[int, Element]], state: State) -> None:
        self._name, self._steps, self._state = name, steps, state
        self._path = {0: 0}  # The versions from the root to the state, and the journal's length.
        self._known: dict[int, list[Action]] = {0: changes({}, flatten(elements.pipeline()))}
        self._lock = threading.RLock()

    def actions(self, number: int) -> list[Action]:
        with self._lock:
            if number not in self._known:
                self._go_to(number)
            return self._known[number]

    def _go_to(self, number: int) -> None:
        way = []
        while number not in self._path:
            way.append(number)
            number = self._steps[number][0]
        while next(reversed(self._path)) != number:
            self._path.popitem()
        self._state.undo(self._path[number])
        for number in reversed(way):
            try:
                self._known[number] = self._state.apply(self._steps[number][1])
            except VtError as error:
                message = f"version {number} of {self._name} cannot be built: {error.message}"
                raise VtError(message, error.code, error.remedy) from None
            self._path[number] = len(self._state.journal)


class LazyActions(Sequence[Action]):
    __slots__ = ("_number", "_replayer")

    def __init__(self, replayer: Replayer, number: int) -> None:
        self._replayer, self._number = replayer, number

    def __getitem__(self, index: Any) -> Any:
        return self._replayer.actions(self._number)[index]

    def __iter__(self) -> Iterator[Action]:
        return iter(self._replayer.actions(self._number))

    def __len__(self) -> int:
        return len(self._replayer.actions(self._number))


def absent(kind: str, number: int) -> VtError:
    return damaged(f"it changes {kind} {number}, which is not there")
