"""Kill the client, the server or a kernel at 100 seeded moments, and check each next build.

A moment that a build does not reach is not counted. Instead, --damage spoils each kind of stored
file in each way, and --limits tries input on both sides of the limits, under a cap on memory and
time. With --shared, a shared server is killed, or has its store spoiled and its disk filled. The
tests in tests/faults run a sample of each.
"""

import argparse
import contextlib
import itertools
import resource
import sys
import tempfile
import time
import traceback
from functools import partial
from pathlib import Path

from harness import Verdicts, use_this_python

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from faults import damaging, killing, lab, straining
from faults.study import Study
from server.serving import Server
from support import Project

SECONDS, BYTES = 30, 2 << 30  # For a trial of a limit, and for each of its processes.


@contextlib.contextmanager
def studying(folder):
    study = Study(folder / "project")
    killing.arm(study)
    try:
        yield study
        study.check_tidy()
    finally:
        study.close()


def kills(stack, folder, seed):
    study = stack.enter_context(studying(folder))
    for when in map(killing.moment, itertools.count(seed)):
        yield when, partial(killing.kill_and_recover, study, when)


def damages(stack, folder, seed):
    study = stack.enter_context(studying(folder))
    study.build()
    for kind, way in [*itertools.product(damaging.KINDS, damaging.WAYS)][seed:]:
        yield (kind, way), partial(damaging.damage_and_recover, study, [kind], way)


def furnished(stack, folder):
    server = stack.enter_context(lab.Lab(folder))
    server.furnish()
    return server


def shared_kills(stack, folder, seed):
    server = furnished(stack, folder)
    for moment in itertools.count(seed):
        yield (moment,), partial(lab.kill_and_recover, server, moment)


def shared_damages(stack, folder, seed):
    server = furnished(stack, folder)
    cases = itertools.product(lab.KINDS, damaging.WAYS, ("running", "stopped"))
    for kind, way, state in [*cases][seed:]:
        trial = partial(lab.damage_and_recover, server, kind, way, running=state == "running")
        yield (kind, way, state), trial
    (folder / "small").mkdir()
    if stack.enter_context(damaging.small_disk(folder / "small/store")):
        server = furnished(stack, folder / "small")
        for room in range(0, 400_000, 20_000):
            yield ("free bytes:", room), partial(lab.fill_and_recover, server, room)


def limits(stack, folder, seed):
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))  # All that it starts inherit this.
    project = Project(folder / "project")
    stack.callback(project.stop)
    asker = straining.Asker(stack.enter_context(Server(folder)))
    kinds = [(straining.COMPUTED, ()), (straining.ASKED, (asker,)), (straining.BUILT, (project,))]
    cases = [(*item, context) for trials, context in kinds for item in trials.items()]
    for name, trial, context in cases[seed:]:
        yield (name, trial.within), partial(in_time, trial.attempt, *context, trial.within)
        yield (name, trial.beyond), partial(in_time, straining.check_refused, trial, *context)


def in_time(function, *arguments):
    start = time.monotonic()
    function(*arguments)
    assert time.monotonic() - start < SECONDS, "too slow"


def outcomes(trials):
    """For each trial that took place, whether it ended badly."""
    for words, trial in trials:
        start = time.monotonic()
        try:
            outcome = "not reached" if trial() is False else "passed"
        except Exception:
            outcome = f"FAULT\n{traceback.format_exc()}"
        print(*words, f"{time.monotonic() - start:.1f} s", outcome, flush=True)
        if outcome != "not reached":
            yield outcome != "passed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, help="at most so many; default: 100 kills, or all")
    parser.add_argument("--small", action="store_const", const=3, dest="trials", help="3 trials")
    parser.add_argument("--seed", type=int, default=0, help="the first moment, or the first case")
    for name in ("--damage", "--shared", "--limits"):
        parser.add_argument(name, action="store_true")
    args = parser.parse_args()
    kinds = (shared_kills, shared_damages) if args.shared else (kills, damages)
    kind = limits if args.limits else kinds[args.damage]
    most = args.trials or (100 if kind is kinds[0] else None)
    with tempfile.TemporaryDirectory(prefix="vt-bench-") as name, contextlib.ExitStack() as stack:
        folder = Path(name).resolve()
        use_this_python(folder / "state")
        faults = list(itertools.islice(outcomes(kind(stack, folder, args.seed)), most))
    verdicts = Verdicts()
    verdicts.at_most(f"faults in {len(faults)} trials", sum(faults), 0, "")
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
