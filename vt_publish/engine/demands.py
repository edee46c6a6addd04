"""What the jobs of one view ask of each step, all taken together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from vt_publish import display
from vt_publish.value_paths import value_path
from vt_publish.workflows.jobs import Job
from vt_publish.workflows.steps import Step


class Demands:
    def __init__(self, steps: Mapping[str, Step], jobs: Sequence[Job]) -> None:
        self.steps = steps
        self.renditions: dict[str, list[str]] = defaultdict(list)
        self.specs: dict[str, list[str]] = defaultdict(list)
        self.timeouts: dict[str, float] = {}
        self.quoted: set[str] = set()  # Steps whose variables a reference may name.
        self.children: dict[str | None, list[str]] = defaultdict(list)
        self.optional: dict[str, list[Job]] = defaultdict(list)  # Needless if the value was kept.
        seen: set[str] = set()
        for job in jobs:
            keys = list(filter(None, (*job.targets, job.state, job.evaluate)))
            for key in (*job.targets, *filter(None, [job.evaluate])):
                self.renditions[key] += [
                    name for name in job.renditions if name not in self.renditions[key]
                ]
            if job.evaluate:
                self.optional[job.evaluate].append(job)
                self.specs[job.evaluate] += [job.spec] * display.needs_kernel(job.spec)
            if job.state and (job.whole or job.evaluate):
                self.quoted.add(job.state)
            if job.timeout:
                # A source's limit holds for each of its cells; a block's only for itself.
                of_source = job.inputs_of not in keys or job.whole
                limited = (
                    [k for key in keys for k in self.chain(key)]
                    if of_source
                    else [job.inputs_of or ""]
                )
                for key in {*limited, *job.targets}:
                    self.timeouts[key] = min(self.timeouts.get(key, job.timeout), job.timeout)
            for key in keys:
                chain = []
                for above in self.chain(key):
                    if above in seen:
                        break
                    chain.append(above)
                seen.update(chain)
                for link in reversed(chain):
                    self.children[steps[link].parent].append(link)

    def chain(self, key: str | None) -> Iterator[str]:
        """A step and those before it, back to the first."""
        while key is not None:
            yield key
            key = self.steps[key].parent

    def root(self, key: str) -> str:
        *_, first = self.chain(key)
        return first

    def in_line(self, one: str, other: str) -> bool:
        """Whether either step follows from the other."""
        return one in self.chain(other) or other in self.chain(one)

    def ends_session(self, key: str) -> bool:
        """Whether only figures and values follow this step of a session."""
        following = (self.steps[child] for child in self.children.get(key, ()))
        return not self.steps[key].branch and all(step.branch for step in following)

    def subtree(self, key: str) -> list[str]:
        keys = [key]
        for above in keys:
            keys += self.children.get(above, ())
        return keys

    def formats(self, keys: Iterable[str]) -> list[str]:
        """The renditions wanted of these steps, each as often as it is."""
        return [name for key in keys for name in self.renditions.get(key, ())]

    def is_plain_name(self, key: str) -> bool:
        step = self.steps[key]
        return step.kind in ("value", "lookup") and value_path(step.code) is not None
