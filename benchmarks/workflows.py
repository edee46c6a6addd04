"""The engine's cost for each of 1,000 modules, and the time and size of a long history."""

import json
import statistics
import sys
import time

from harness import Verdicts, option_parser, require, scratch_project

import vt_publish as vt
from vt_publish.store.database import Store
from vt_publish.store.histories import Histories
from vt_publish.workflows.versions import Change, History

CHAIN = """\
import vt_publish as vt

@vt.module
def add(total: int, step: int) -> int:
    return total + step

@vt.workflow
def chain(length: int, first: int, last: int):
    total = first
    for _ in range(length - 1):
        total = add(total, 1)
    return add(total, last)
"""


def overhead(project, verdicts, length, repeats):
    """A whole `run` of a long chain, less that of a chain of two, on a warm server."""
    project.write("chain.py", CHAIN)

    def run(length, first, last):
        params = (f"--param=length={length}", f"--param=first={first}", f"--param=last={last}")
        seconds = project.vt("run", "chain.py", "--output", "value", "--json", *params)
        found = json.JSONDecoder().raw_decode(project.output)[0]["value"]
        require(found == first + length - 1 + last, f"the chain gave {found}")
        return seconds

    run(2, 0, 0)
    rounds = [
        [run(length, n, last) - run(2, n, last) for last in (0, 1)] for n in range(1, repeats + 1)
    ]
    cases = ("all computed", "all but the last cached")
    for case, samples in zip(cases, zip(*rounds, strict=True), strict=True):
        each = 1000 * statistics.median(samples) / (length - 2)
        verdicts.at_most(f"per module, {case}", each, 1, "ms", f"{length:,} modules")


def long_history(project, verdicts, depth, repeats):
    """One branch of `depth` versions, each of which sets the parameters of ten modules."""
    history, parent = History(workflow="long"), None
    for number in range(depth):
        actions = [
            ["add", f"module {n}", {"id": n, "package": "basic", "name": "Integer"}]
            for n in range(10 * (parent is None))
        ] + [
            ["change", f'module {n} = "value"', {"name": "value", "params": [str(number)]}]
            for n in range(10)
        ]
        change = Change(id=f"{number:012x}", parent=parent, actions=actions)
        history.nodes[change.id], parent = change, change.id
    histories = Histories(Store(project.root))
    histories.save(history, parent, head=True, is_pipeline=True)

    rounds = []
    for _ in range(repeats):
        start = time.perf_counter()
        loaded = histories.load("long")
        middle = time.perf_counter()
        modules = loaded.version(parent).pipeline["modules"]
        rounds.append((middle - start, time.perf_counter() - middle))
        require(modules[9]["functions"][0]["params"] == [str(depth - 1)], "a wrong version")
    reading, replaying = map(statistics.median, zip(*rounds, strict=True))
    basis = f"{depth:,} deep, {10 * depth:,} actions; the limit is one reading"
    verdicts.at_most("deepest version of a history", replaying, reading, "s", basis)


def growth(project, verdicts, size):
    """What one changed parameter adds to the history of a small and of a large pipeline."""

    def added(size):
        history = vt.history(f"size {size}", project=project.root)
        edit = history.edit()
        modules = [edit.add("Integer", value=0) for _ in range(size)]
        edit.commit()
        edit.set(modules[0], "value", 1)
        edit.commit()
        stored = vt.history(f"size {size}", project=project.root).versions()
        require(len(stored) == 2, "a version is missing")
        return len(json.dumps(stored[-1].actions))

    basis = f"{size:,} modules; the limit is the same change to 10"
    verdicts.at_most("stored for one changed parameter", added(size), added(10), "B", basis)


def main():
    options = option_parser(__doc__, repeats=5).parse_args()
    size, repeats = (50, 1) if options.small else (1000, options.repeats)
    verdicts = Verdicts()
    with scratch_project() as project:
        overhead(project, verdicts, size, repeats)
        long_history(project, verdicts, 10 * size, repeats)
        growth(project, verdicts, size)
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
