"""The commands, the Python API and the HTTP API, each on an input and on one ten times larger.

What has ten times as much to do may take ten times as long. Anything else may take twice as long.
"""

import statistics
import sys

from harness import Verdicts, option_parser, scratch_project
from wide_cases import CASES


def measure(case, size):
    with scratch_project() as project:
        return {(what, growth): seconds for what, growth, seconds in case(project, size)}


def main():
    parser = option_parser(__doc__, repeats=1)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES, help="default: all")
    options, verdicts = parser.parse_args(), Verdicts()
    for name in options.cases:
        case, large, unit = CASES[name]
        sizes = (3, 6) if options.small else (large // 10, large)
        print(f"\n{name}: {sizes[1]:,} {unit}, beside {sizes[0]:,}", flush=True)
        rounds = [[measure(case, size) for size in sizes] for _ in range(options.repeats)]
        for what, growth in rounds[0][0]:
            few, many = (statistics.median(r[n][what, growth] for r in rounds) for n in (0, 1))
            basis = f"{many / few:4.1f} times {few:.3f} s"
            verdicts.at_most(what, many, growth * few, "s", basis)
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
