"""Unseeded random numbers: notice that a step drew some, and draw the same in a replay.

Until the author seeds a global generator, each step starts it from a seed that the server picks
afresh for every build. So within one build every replay of a cell sees the same sample.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import imports


class _Generator:
    """A library's global generator."""

    def __init__(self, module: Any, get: str, put: str) -> None:
        self.seed, self.get, self.put = module.seed, getattr(module, get), getattr(module, put)
        self.seeded = False  # By the author.
        self.ours: Any = None
        module.seed = self._watching(self.seed, lambda given: any(x is not None for x in given))
        setattr(module, put, self._watching(self.put, lambda _: self._state() != self.ours))

    def _state(self) -> Any:
        state = self.get()
        return [part.tobytes() if hasattr(part, "tobytes") else part for part in state]

    def _watching(self, call: Callable[..., Any], seeds: Callable[[Any], bool]) -> Any:
        @functools.wraps(call)
        def watched(*arguments: Any, **options: Any) -> Any:
            self.check()
            result = call(*arguments, **options)
            self.seeded = seeds([*arguments, *options.values()])
            return result

        return watched

    def start(self) -> None:
        if not self.seeded:
            self.seed(entropy.bits(32))
            self.ours = self._state()

    def check(self) -> None:
        if not self.seeded and self._state() != self.ours:
            entropy.drawn = True


class Entropy:
    def __init__(self) -> None:
        self.generators: list[_Generator] = []
        self.seed, self.count, self.drawn, self.process = "", 0, False, 0

    def install(self) -> None:
        self.generators.append(_Generator(random, "getstate", "setstate"))
        imports.after_import("numpy.random", self._adopt_numpy)

    def _adopt_numpy(self, module: Any) -> None:
        def randbits(count: int) -> int:
            self.drawn = self.drawn or not _library_is_loading()
            return self.bits(count)

        self.generators.append(_Generator(module, "get_state", "set_state"))
        self.generators[-1].start()
        module.bit_generator.randbits = randbits  # Where default_rng() gets its seed.

    def bits(self, count: int) -> int:
        self.count += 1
        worker = os.getpid() - self.process  # The author's own forks inherit our count.
        source = hashlib.shake_128(f"{self.seed} {self.count} {worker}".encode())
        return int.from_bytes(source.digest(count // 8 + 1), "big") % (1 << count)

    def begin(self, seed: str) -> None:
        self.seed, self.count, self.drawn, self.process = seed, 0, False, os.getpid()
        for generator in self.generators:
            generator.start()

    def end(self) -> bool:
        for generator in self.generators:
            generator.check()
        return self.drawn

    @contextlib.contextmanager
    def preserved(self) -> Iterator[None]:
        """Put the global generators back afterwards."""
        saved = [(item, item.get(), item.seeded, item.ours) for item in self.generators]
        try:
            yield
        finally:
            for item in self.generators[len(saved) :]:
                item.seeded = False
            for item, state, seeded, ours in saved:
                item.put(state)
                item.seeded, item.ours = seeded, ours


def _library_is_loading() -> bool:
    frame: Any = sys._getframe(2)
    while frame is not None and not imports.is_authors(frame.f_code.co_filename):
        if frame.f_code.co_name == "<module>":
            return True
        frame = frame.f_back
    return False


entropy = Entropy()
