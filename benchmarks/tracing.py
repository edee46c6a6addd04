"""Tracing a 300-page PDF with 200 results, against pypdf's walk of its pages."""

import json
import shutil
import sys
import tempfile

from harness import (
    PYTHON,
    VT_PUBLISH,
    Verdicts,
    latex_paper,
    option_parser,
    require,
    scratch_project,
)

SCRIPT = """
import matplotlib.pyplot as plt
heights = [float(line) for line in open("tides.csv")]
for number in range(10):
    plt.figure(figsize=(3, 2)).gca().plot(heights[number:])
"""
PROSE = "The tide rises, and then the tide falls again. " * 40
WALK = """
import sys, pypdf
for page in pypdf.PdfReader(sys.argv[1]).pages:
    page.get_contents().get_data(), [note.get_object() for note in page.annotations or ()]
"""


def main():
    options = option_parser(__doc__, repeats=11).parse_args()
    pages, results = (6, 4) if options.small else (300, 200)
    blocks = [
        rf"\vtvalue[filename=tides.py]{{heights[{n}]:.2f}}"
        if n % 2
        else rf"\vistrail[filename=tides.py, output={n // 2 % 10 + 1}]{{}}"
        for n in range(results)
    ]
    blocks += [""] * (pages - results)
    verdicts = Verdicts()
    with scratch_project() as project, tempfile.TemporaryDirectory() as empty:
        project.write("tides.csv", "\n".join(str(n / 7) for n in range(results + 10)))
        project.write("tides.py", SCRIPT)
        text = [f"{PROSE}\n\n{block}\\newpage" for block in blocks]
        project.write("paper.tex", latex_paper("vistrails", text))
        project.vt("build", "paper.tex")
        project.vt("stop")
        copy = shutil.copy(project.root / "paper.pdf", empty)
        reader = type(project)(empty)
        walk, ours = reader.medians(
            1 if options.small else options.repeats,
            (PYTHON, "-c", WALK, copy),
            (VT_PUBLISH, "trace", copy, "--json"),
        )
        require(len(json.loads(reader.output)) == results, "trace missed some results")
    basis = f"{ours / walk:.1f} times pypdf's walk, which reads no text; target 2"
    verdicts.at_most(f"trace, {pages} pages, {results} results", ours, 2 * walk, "s", basis)
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
