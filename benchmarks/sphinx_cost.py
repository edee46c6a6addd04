"""How a Sphinx build's time per page grows from 20 pages to 200, with five results on each.

Also a library's docstrings, beside Matplotlib's plot_directive.
"""

import statistics
import sys

from harness import PYTHON, Verdicts, option_parser, require, rst_code, scratch_project

BUILD = (PYTHON, "-m", "sphinx", "-W", "-q", ".", "_build")
SETUP = """\
import matplotlib.pyplot as plt
import numpy as np

walks = np.random.default_rng(0).normal(size=(200, 100)).cumsum(axis=1)"""

FUNCTION = '''
def power{0}(x):
    """Raise it.

    .. plot::

       >>> from powers import power{0}
       >>> plt.plot(power{0}(np.linspace(0, 1)))
    """
    return x ** {0}
'''
OURS = 'extensions += ["vt_publish_sphinx"]\nvt_plot_directive = True'
PEER = 'extensions += ["matplotlib.sphinxext.plot_directive"]\nplot_formats = ["png"]'


def page(number, *, prose="Prose.", title="Walk"):
    """The set-up that all pages share, then a figure and four values."""
    figure = f'plt.figure(figsize=(3, 2))\nplt.plot(walks[{number}])\nplt.title("{title}")'
    values = ", ".join(f":vtvalue:`walks[{number}, {step}]:.2e`" for step in range(4))
    heading = f"Page {number}\n========="
    blocks = [heading, prose, rst_code("vt-cell", SETUP), rst_code("vt-figure", figure), values]
    return "\n\n".join(blocks) + "\n"


def cost_per_page(count):
    """Milliseconds in each scenario."""
    with scratch_project() as project:
        project.write("conf.py", 'extensions = ["vt_publish_sphinx"]\nhtml_theme = "basic"\n')
        project.write("index.rst", "Walks\n=====\n\n.. toctree::\n   :glob:\n\n   page*\n")
        for number in range(count):
            project.write(f"page{number}.rst", page(number))
        edited = project.root / "_build" / "page0.html"

        seconds = {"cold build": project.time(*BUILD)}
        images = list(project.root.glob("_build/_images/*.png"))
        require(len(images) == count, f"{len(images)} of {count} figures")
        seconds["no change"] = project.time(*BUILD)
        for scenario, title in (("prose edit", "Walk"), ("one-figure edit", "Stroll")):
            before = edited.read_bytes()
            project.write("page0.rst", page(0, prose="New prose.", title=title))
            seconds[scenario] = project.time(*BUILD)
            require(edited.read_bytes() != before, f"the page did not follow the {scenario}")
    return {scenario: 1000 * time / count for scenario, time in seconds.items()}


def docstrings(count, settings):
    """Seconds for a cold build."""
    with scratch_project() as project:
        start = 'import sys\nsys.path.insert(0, ".")\nextensions = ["sphinx.ext.autodoc"]\n'
        project.write("conf.py", start + settings)
        project.write("index.rst", "Powers\n======\n\n.. automodule:: powers\n   :members:\n")
        project.write("powers.py", "import pandas\n" + "".join(map(FUNCTION.format, range(count))))
        seconds = project.time(*BUILD)
        images = list(project.root.glob("_build/_images/*.png"))
        require(len(images) == count, f"{len(images)} of {count} figures")
    return seconds


def main():
    options = option_parser(__doc__, repeats=1).parse_args()
    few, many = (2, 4) if options.small else (20, 200)
    rounds = [(cost_per_page(few), cost_per_page(many)) for _ in range(options.repeats)]
    verdicts = Verdicts()
    for scenario in rounds[0][0]:
        small, large = (statistics.median(r[size][scenario] for r in rounds) for size in (0, 1))
        verdicts.at_most(f"{scenario}, each of {many} pages", large, small, "ms", f"each of {few}")
    count = 2 * few
    rounds = [[docstrings(count, tool) for tool in (OURS, PEER)] for _ in range(options.repeats)]
    ours, peer = map(statistics.median, zip(*rounds, strict=True))
    verdicts.at_most(f"cold build, {count} docstrings", ours, peer, "s", "plot_directive")
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
