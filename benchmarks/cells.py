"""Cells beside a plain script: a cold run, an edit of one figure, and a cell that prints 1 GB.

The document is a Markdown page, so that no typesetting is timed.
"""

import re
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from harness import (
    MEGABYTE,
    PYTHON,
    VT_PUBLISH,
    Verdicts,
    cell_script,
    option_parser,
    require,
    scratch_project,
)

BUILD = ("build", "page.md", "-o", "built.md")
SETUP = """\
import time
import matplotlib.pyplot as plt
import numpy as np

end = time.process_time() + {seconds}
while time.process_time() < end:
    pass
walks = np.random.default_rng(0).normal(size=(24, 8000)).cumsum(axis=1)"""


def figures(count, revision=0):
    """Name -> code. Each revision changes the figure in the middle."""
    return {
        f"fig{number}": "fig, ax = plt.subplots(figsize=(6, 4), dpi=150)\n"
        f"ax.plot(walks[{number}])\n"
        f'ax.set_title("Walk {number}, take {revision * (number == count // 2)}")'
        for number in range(count)
    }


def plain_script(setup, codes):
    """The same work without us. It prints the time that each figure took."""
    saved = [
        f"start = time.perf_counter()\n{code}\nfig.savefig('{name}.png')\nplt.close(fig)\n"
        "print('took', time.perf_counter() - start)"
        for name, code in codes.items()
    ]
    return "\n".join([setup, *saved])


def shown(project):
    """The content of each image on the built page."""
    page = (project.root / "built.md").read_text(encoding="utf-8")
    return {(project.root / link).read_bytes() for link in re.findall(r'[^"(<\s]+\.png', page)}


def one_round(count, setup):
    with scratch_project() as project:
        codes = figures(count)
        project.write("plain.py", plain_script(setup, codes))
        plain = project.time(PYTHON, "plain.py")
        drawing = float(re.findall(r"took (\S+)", project.output)[count // 2])

        project.write("walks.py", cell_script(setup, codes))
        tags = [f'<vistrail filename="walks.py" cell="{name}"/>' for name in codes]
        project.write("page.md", "\n\n".join(tags))
        cold = project.vt(*BUILD)
        before = shown(project)
        require(len(before) == count, f"{len(before)} of {count} figures")

        time.sleep(2)  # The author types.
        project.write("walks.py", cell_script(setup, figures(count, revision=1)))
        edit = project.vt(*BUILD)
        require(len(shown(project) - before) == 1, "the edit did not change just one figure")

        # The client's start: all that a build does when it has no need of the server.
        project.write("page.md", "\n\n".join(["New prose.", *tags]))
        return plain, cold, drawing, edit, project.vt(*BUILD)


def flood(megabytes):
    """How far the server's memory rises while a cell prints."""
    with scratch_project() as project, ThreadPoolExecutor() as pool:
        project.write("quiet.py", "print('ready')")
        project.write("loud.py", f"for _ in range({megabytes}_000): print('x' * 999)\nprint('end')")
        project.vt("run", "quiet.py")
        server = project.server()
        before = peak = server.memory_info().rss
        running = pool.submit(project.time, VT_PUBLISH, "run", "loud.py", "--json")
        while not running.done():
            peak = max(peak, server.memory_info().rss)
            time.sleep(0.005)
        seconds = running.result()
        require(r"x\nend" in project.output, "the end of the output was lost")
        return (peak - before) / MEGABYTE, seconds


def main():
    options = option_parser(__doc__, repeats=3).parse_args()
    count, seconds, megabytes = (3, 0.1, 5) if options.small else (24, 2, 1000)
    rounds = [one_round(count, SETUP.format(seconds=seconds)) for _ in range(options.repeats)]
    plain, cold, drawing, edit, start = map(statistics.median, zip(*rounds, strict=True))

    verdicts = Verdicts()
    verdicts.at_most(f"cold, {count} figures", cold, plain, "s", "one plain script")
    basis = f"2 x {drawing:.3f} s to draw and save + {start:.3f} s for the client"
    verdicts.at_most("one-figure edit", edit, 2 * drawing + start, "s", basis)
    growth, seconds = flood(megabytes)
    basis = f"in {seconds:.1f} s"
    verdicts.at_most(f"server's growth, {megabytes} MB printed", growth, 100, "MB", basis)
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
