"""Kill the client, the server or a kernel at 100 seeded moments, and check each next build.

A moment that a build does not reach is not counted. The tests in tests/faults run a sample of this.
"""

import argparse
import itertools
import sys
import tempfile
import traceback
from pathlib import Path

from harness import Verdicts, use_this_python

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from faults import killing
from faults.study import Study


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="that of the first moment")
    parser.add_argument("--small", action="store_const", const=3, dest="kills", help="3 kills")
    args = parser.parse_args()
    kills = faults = 0
    with tempfile.TemporaryDirectory(prefix="vt-bench-") as folder:
        use_this_python(Path(folder, "state"))
        study = Study(Path(folder, "project").resolve())
        killing.arm(study)
        try:
            for seed in itertools.count(args.seed):
                if kills == args.kills:
                    break
                when = killing.moment(seed)
                try:
                    struck = killing.kill_and_recover(study, when)
                    outcome = "recovered" if struck else "not reached"
                except Exception:
                    struck, outcome, faults = True, f"FAULT\n{traceback.format_exc()}", faults + 1
                kills += struck
                print(seed, *when, outcome, flush=True)
            study.check_tidy()
        finally:
            study.close()
    verdicts = Verdicts()
    verdicts.at_most(f"faults after {kills} kills", faults, 0, "")
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
