"""Kill the client, the server or a kernel at 100 seeded moments, and check each next build.

A moment that a build does not reach is not counted. With --damage, spoil each kind of stored file
in each way instead. The tests in tests/faults run a sample of both.
"""

import argparse
import functools
import itertools
import sys
import tempfile
import traceback
from pathlib import Path

from harness import Verdicts, use_this_python

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from faults import damaging, killing
from faults.study import Study


def kills(study, seed):
    for when in map(killing.moment, itertools.count(seed)):
        yield when, functools.partial(killing.kill_and_recover, study, when)


def damages(study):
    study.build()
    for kind, way in itertools.product(damaging.KINDS, damaging.WAYS):
        yield (kind, way), functools.partial(damaging.damage_and_recover, study, [kind], way)


def outcomes(trials):
    """For each trial that took place, whether it ended badly."""
    for words, trial in trials:
        try:
            outcome = "not reached" if trial() is False else "recovered"
        except Exception:
            outcome = f"FAULT\n{traceback.format_exc()}"
        print(*words, outcome, flush=True)
        if outcome != "not reached":
            yield outcome != "recovered"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100, help="at most so many")
    parser.add_argument("--small", action="store_const", const=3, dest="trials", help="3 trials")
    parser.add_argument("--seed", type=int, default=0, help="that of the first moment")
    parser.add_argument("--damage", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="vt-bench-") as folder:
        use_this_python(Path(folder, "state"))
        study = Study(Path(folder, "project").resolve())
        killing.arm(study)
        try:
            trials = damages(study) if args.damage else kills(study, args.seed)
            faults = list(itertools.islice(outcomes(trials), args.trials))
            study.check_tidy()
        finally:
            study.close()
    verdicts = Verdicts()
    verdicts.at_most(f"faults in {len(faults)} trials", sum(faults), 0, "")
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
