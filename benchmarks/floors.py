"""What a build costs with no tool at all. Import it after `peers` has been loaded."""

import dataclasses

import peers

from vt_publish.kernels.platform import cores

SPHINX_ALONE = "floor-sphinx"
PDFLATEX_ALONE = "floor-pdflatex-vector"

_SHARING = """\
import gc, os
gc.freeze()
for share in {shares!r}:
    if os.fork() == 0:
        exec(share)
        os._exit(0)
for _ in range({count}):
    os.wait()
os._exit(0)
"""


class SharedScript(peers.Script):
    """The report as a plain script, which forks once for each core to draw its figures."""

    def sources(self, report):
        figures = [figure.saved_as(self.suffix) for figure in report.figures()]
        shares = ["\n".join(figures[first :: cores()]) for first in range(cores())]
        return {"report.py": f"{peers.SETUP}\n{_SHARING.format(shares=shares, count=cores())}"}


_PDF, _PNG = SharedScript("floor-script-pdf", "pdf"), SharedScript("floor-script-png")
_PARTS = {  # Kind -> the script that draws its figures, and the host tool with nothing added.
    "latex": (_PDF, PDFLATEX_ALONE),
    "sphinx": (_PNG, SPHINX_ALONE),
    "word": (_PNG, None),
    "powerpoint": (_PNG, None),
}


def time_scripts(bench, kinds):
    scripts = dict.fromkeys(_PARTS[kind][0] for kind in kinds)
    return peers.run_suite(dataclasses.replace(bench, scenarios=["cold"]), "timing", list(scripts))


def floor(kind, scenario, times):
    """The seconds that such a build cannot avoid, of those that were measured."""
    script, host = _PARTS[kind]
    drawing = times.get(script.name, {}).get("cold", 0) if scenario == "cold" else 0
    as_host = {"cold": "cold", "prose": "prose", "figure": "prose"}.get(scenario)
    return drawing + times.get(host, {}).get(as_host, 0)
