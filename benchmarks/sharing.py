"""A paper of 24 figures by wfid, beside the same paper with the script in its own project."""

import os
import shutil
import statistics
import sys

from harness import (
    PDFLATEX,
    VT_PUBLISH,
    Project,
    Verdicts,
    latex_paper,
    option_parser,
    require,
    scratch_project,
)

from server import TOKEN, shared_server

SCRIPT = """
import matplotlib.pyplot as plt
for n in range({count}):
    plt.figure(figsize=(3, 2))
    plt.plot([1, n, 2])
"""


def paper(source, count):
    figures = [f"\\vistrail[{source}, output={n + 1}]{{width=3cm}}" for n in range(count)]
    return latex_paper("vistrails", figures)


def first_build(project):
    """As a new co-author's: the server has the results, and the project has none."""
    for name in ("vistrails-results", ".vt-publish"):
        shutil.rmtree(project.root / name, ignore_errors=True)
    for path in project.root.glob("paper.*"):
        if path.suffix != ".tex":
            path.unlink()
    return project.vt("build", "paper.tex")


def main():
    options, verdicts = option_parser(__doc__, repeats=5).parse_args(), Verdicts()
    count = 3 if options.small else 24
    with scratch_project() as own, shared_server(own.root.with_name("store")) as (_, port):
        os.environ["VT_PUBLISH_TOKEN"], address = TOKEN, f"http://127.0.0.1:{port}"
        own.write("plots.py", SCRIPT.format(count=count))
        own.write("paper.tex", paper("filename=plots.py", count))
        own.vt("add", "plots.py", "--server", address)
        shared = Project(own.root.with_name("shared"))
        shared.write("vt-publish.toml", f'server = "{address}"')
        shared.write("paper.tex", paper("wfid=1", count))

        here, there = own.vt("build", "paper.tex"), shared.vt("build", "paper.tex")
        require(f"{count} fresh" in shared.output, shared.output)
        verdicts.at_most("cold build", there, 1.25 * here, "s", "1.25 times a local one")

        fetched = statistics.median(first_build(shared) for _ in range(options.repeats))
        again, tex = shared.medians(
            options.repeats,
            (VT_PUBLISH, "build", "paper.tex"),
            (*PDFLATEX, "-jobname=bare", "paper.tex"),
        )
        verdicts.at_most(
            "first build from stored results",
            fetched,
            2 * tex + 0.6,
            "s",
            "two TeX passes, and 0.6 s",
        )
        verdicts.at_most("no-change build", again, 0.35, "s")
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
