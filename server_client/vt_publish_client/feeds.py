"""Files that one source writes and another reads, going by what each did when it last ran."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from vt_publish.disk import Disk
from vt_publish.engine.lookup import Lookup
from vt_publish.planning import Plan
from vt_publish.results import Record, ancestry
from vt_publish_client.verdicts import Verdict


class Feeds:
    def __init__(self, verdicts: Mapping[int, Verdict], lookup: Callable[[Plan], Lookup]) -> None:
        self.verdicts, self.lookup = verdicts, lookup
        self.reads: dict[int, set[str]] = {}
        self.writers: dict[str, list[tuple[int, Record]]] = defaultdict(list)
        for index, verdict in verdicts.items():
            entry = verdict.entry or verdict.previous
            steps = ancestry(entry.witnesses) if entry else []
            read = {
                item.path
                for step in steps
                for item in step.inputs
                if item.kind in ("file", "module")
            }
            self.reads[index] = read.difference(*(step.written for step in steps))
            for step in () if verdict.plan.job.scratch else steps:
                for path in step.written:
                    self.writers[path].append((index, step))

    def read_here(self) -> set[str]:
        """What is read by all but the results from elsewhere, which need no files here."""
        ours = (index for index, verdict in self.verdicts.items() if verdict.folder is None)
        return {path for index in ours for path in self.reads[index]}

    def disowned(self, wanted: set[str], disk: Disk) -> Iterator[tuple[str, int, list[str]]]:
        """Each wanted file that is not as any fresh writer left it; a writer; and its steps."""
        for path in sorted(wanted & self.writers.keys()):
            fresh = [
                (index, step) for index, step in self.writers[path] if self.verdicts[index].entry
            ]
            hashes = disk.hashes(os.path.normpath(disk.project / path))
            left = {self._left(path, *writer) for writer in fresh}
            if fresh and not (hashes and left & {None, hashes[0]}):
                last = fresh[-1][0]
                yield path, last, [step.key for index, step in fresh if index == last]

    def first_wave(self, due: list[int]) -> list[int]:
        """Those that do not wait for a file that another is about to write."""
        roots = {index: self.verdicts[index].plan.root for index in due}
        waiting = {
            root
            for index, root in roots.items()
            for path in self.reads[index]
            if any(roots.get(writer, root) != root for writer, _ in self.writers.get(path, ()))
        }
        return [index for index in due if roots[index] not in waiting] or due

    def _left(self, path: str, index: int, step: Record) -> str | None:
        """The hash that the step left there. Only the private store knows it."""
        verdict = self.verdicts[index]
        run = self.lookup(verdict.plan).run(step.key) if verdict.from_store else None
        return run.writes.get(path) if run else None
