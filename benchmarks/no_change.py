"""With nothing changed: the time of `build` and `status`, and the memory of the idle server."""

import re
import shutil
import sys
from pathlib import Path

from harness import MEGABYTE, PYTHON, VT_PUBLISH, Verdicts, option_parser, require, scratch_project

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "coast"
DOCUMENTS = ["paper.tex", "site", "report.docx", "talk.pptx"]
COMMANDS = [
    *(("build", name) for name in DOCUMENTS[2:]),
    *(("status", name) for name in DOCUMENTS),
]
SCIENTIFIC = r"\| +(numpy|pandas|matplotlib|scipy)\s"  # As -X importtime lists them.


def main():
    options = option_parser(__doc__, repeats=21).parse_args()
    verdicts = Verdicts()
    with scratch_project() as project:
        shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
        project.vt("build", *DOCUMENTS)
        memory = project.server().memory_info().rss / MEGABYTE
        verdicts.at_most("idle server, kernels aside", memory, 100, "MB")
        project.vt("stop")

        for command in COMMANDS:
            project.time(PYTHON, "-X", "importtime", VT_PUBLISH, *command)
            require(not re.search(SCIENTIFIC, project.output), f"{command} imported too much")
            bare, ours = project.medians(
                1 if options.small else options.repeats,
                (PYTHON, "-c", "pass"),
                (VT_PUBLISH, *command),
            )
            require(not project.server(), f"{command} started a server")
            basis = f"{ours / bare:.1f} times python -c pass; target 6"
            verdicts.at_most(" ".join(command), ours, 6 * bare, "s", basis)
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
