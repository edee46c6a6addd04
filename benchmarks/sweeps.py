"""A sweep behind a slow upstream step, against as many plain runs, and against a longer sweep.

The plain runs are all alike, so a few are timed and the median is multiplied.
"""

import json
import statistics
import sys

from harness import PYTHON, Verdicts, option_parser, require, scratch_project

UPSTREAM = "time.sleep(2)\nx = np.linspace(0, 6, 200)"
POINT = "figure, axes = plt.subplots()\naxes.plot(x, np.sin(k * x))"
IMPORTS = "import time\nimport matplotlib.pyplot as plt\nimport numpy as np"
WORKFLOW = f"""{IMPORTS}
import vt_publish as vt

@vt.module
def load():
    {UPSTREAM.replace(chr(10), "; ")}
    return x

@vt.module
def plot(x, k: float):
    {POINT.replace(chr(10), "; ")}
    return figure

@vt.workflow
def waves(k: float = 1.0):
    return {{"plot": plot(load(), k)}}
"""
VALUES = """import time
import vt_publish as vt

@vt.module
def load():
    time.sleep(2)
    return 3

@vt.module
def scale(x, k: int):
    return x * k

@vt.workflow
def scaled(k: int = 1):
    return {"y": scale(load(), k)}
"""
SOURCES = {
    "workflow.py": WORKFLOW,
    "cells.py": f"# %%\n{IMPORTS}\n{UPSTREAM}\n# %%\nk = 1\n{POINT}\n",
}
PLAIN = f"{IMPORTS}\n{UPSTREAM}\nk = 1\n{POINT}\nfigure.savefig('wave.png')\n"


def sweep(name, text, count, *options):
    """In a new project, with no server running. Returns the seconds and the points."""
    with scratch_project() as project:
        project.write(name, text)
        seconds = project.vt("sweep", name, "--param", f"k=1..{count}", "--json", *options)
        return seconds, json.JSONDecoder().raw_decode(project.output)[0]


def main():
    options = option_parser(__doc__, repeats=3).parse_args()
    count, verdicts = 4 if options.small else 100, Verdicts()
    with scratch_project() as project:
        project.write("plain.py", PLAIN)
        plain = statistics.median(project.time(PYTHON, "plain.py") for _ in range(options.repeats))
    for name, text in SOURCES.items():
        seconds, points = sweep(name, text, count)
        require(len({point["images"][0] for point in points}) == count, "figures are missing")
        basis = f"1/20 of {count} plain runs; {count * plain / seconds:.0f} times faster"
        verdicts.at_most(f"{count} figures, {name}", seconds, count * plain / 20, "s", basis)
    each = []
    for size in (count, 10 * count):
        seconds, points = sweep("values.py", VALUES, size, "--output", "y")
        require([p["value"] for p in points] == [3 * k + 3 for k in range(size)], "wrong values")
        each.append(1000 * seconds / size)
    verdicts.at_most(f"each of {10 * count} values", each[1], each[0], "ms", f"each of {count}")
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
