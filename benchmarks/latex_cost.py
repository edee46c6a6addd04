"""What vistrails.sty adds to a pdflatex pass, and how the cost grows with the references."""

import sys

import pypdf
from harness import PDFLATEX, Verdicts, latex_paper, option_parser, require, scratch_project

SCRIPT = """\
import matplotlib.pyplot as plt
import numpy as np

walks = np.random.default_rng(0).normal(size=(500, 2000)).cumsum(axis=1)
ends = walks[:, -1].tolist()
for number in range({figures}):
    fig, ax = plt.subplots(num=f"walk{{number}}", figsize=(6, 4))
    ax.plot(walks[number])
    fig.savefig(f"walk{{number}}.pdf")
    plt.close(fig)
"""
WIDTH = r"width=0.8\linewidth"


def figure(number):
    return rf"\vistrail[filename=walks.py, output=walk{number}]{{{WIDTH}}}"


def check(project, name, *, figures, values=0):
    pages = pypdf.PdfReader(project.root / name).pages
    placed = sum(len(page["/Resources"].get("/XObject", ())) for page in pages)
    require(placed == figures, f"{name} has {placed} of {figures} figures")
    text = "".join(page.extract_text() for page in pages)
    require(text.count("e+") + text.count("e-") == values, f"{name} lacks values")


def overhead(verdicts, count, repeats):
    with scratch_project() as project:
        project.write("walks.py", SCRIPT.format(figures=count))
        linked = [
            rf"\href{{https://example.org/{n}}}{{\includegraphics[{WIDTH}]{{walk{n}.pdf}}}}"
            for n in range(count)
        ]
        project.write("ready.tex", latex_paper("graphicx,hyperref", linked))
        project.write("live.tex", latex_paper("vistrails,hyperref", map(figure, range(count))))
        project.vt("build", "live.tex")
        project.vt("stop")
        passes = [(*PDFLATEX, "-no-shell-escape", name) for name in ("ready.tex", "live.tex")]
        ready, live = project.medians(repeats, *passes)
        for name in ("ready.pdf", "live.pdf"):
            check(project, name, figures=count)
    basis = f"{live / ready - 1:+.0%} on ready-made linked figures; target +25%"
    verdicts.at_most(f"pdflatex pass, {count} figures", live, 1.25 * ready, "s", basis)


def cost_per_reference(count, repeats):
    """Milliseconds in each scenario. One reference in ten is a figure, and the rest are values."""
    figures = count // 10
    blocks = [
        figure(n // 10)
        if n % 10 == 0
        else rf"It ends at \vtvalue[filename=walks.py]{{ends[{n}]:.2e}}."
        for n in range(count)
    ]
    with scratch_project() as project:
        project.write("walks.py", SCRIPT.format(figures=figures))
        project.write("paper.tex", latex_paper("vistrails", blocks))
        seconds = {"cold build": project.vt("build", "paper.tex")}
        project.write("paper.tex", latex_paper("vistrails", [*blocks, "New prose."]))
        seconds["prose edit"] = project.vt("build", "paper.tex")
        [seconds["pdflatex pass"]] = project.medians(repeats, (*PDFLATEX, "paper.tex"))
        check(project, "paper.pdf", figures=figures, values=count - figures)
    return {scenario: 1000 * time / count for scenario, time in seconds.items()}


def main():
    options = option_parser(__doc__, repeats=7).parse_args()
    figures, few, many = (2, 10, 20) if options.small else (24, 50, 500)
    verdicts = Verdicts()
    overhead(verdicts, figures, options.repeats)
    small, large = (cost_per_reference(count, options.repeats) for count in (few, many))
    for scenario, cost in large.items():
        what = f"{scenario}, each of {many} references"
        verdicts.at_most(what, cost, small[scenario], "ms", f"each of {few}")
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
