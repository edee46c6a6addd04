"""What a build costs with no tool at all. Import it after `peers` has been loaded.

Each floor is a script that draws the report's figures, and then the host tool with nothing added.
"""

import peers

from vt_publish.kernels.platform import cores

SPHINX_ALONE = "floor-sphinx"
PDFLATEX_ALONE = "floor-pdflatex-vector"

_FORKING = """\
import gc, os, signal
gc.freeze()
(done, telling), copies = os.pipe(), []
for share in {shares!r}:
    if len(copies) >= {cores}:
        os.read(done, 1)
    if (copy := os.fork()) == 0:
        try:
            exec(share)
        finally:
            os.write(telling, b".")
            signal.pause()
    copies.append(copy)
for _ in copies[:{cores}]:
    os.read(done, 1)
for copy in copies:
    os.kill(copy, signal.SIGKILL)
os._exit(0)
"""
_KERNEL = """\
import gc, io, sys
gc.disable()
sys.modules.update(debugpy=None, jedi=None)
import ipykernel.kernelapp
import numpy, pandas, matplotlib.pyplot as plt
gc.freeze()
gc.enable()
plt.figure(figsize=(1, 1)).add_subplot(title="0").figure.savefig(io.BytesIO(), format="{suffix}")
plt.close()
"""


class OnAllCores(peers.Script):
    """The report as a plain script, which forks once for each core to draw its figures."""

    def shares(self, figures):
        return ["\n".join(figures[first :: cores()]) for first in range(cores())]

    def opening(self):
        return ""

    def sources(self, report):
        shares = self.shares([figure.saved_as(self.suffix) for figure in report.figures()])
        forking = _FORKING.format(shares=shares, cores=cores())
        return {"report.py": f"{self.opening()}{peers.SETUP}\n{forking}"}


class Isolated(OnAllCores):
    """It imports a Jupyter kernel, and gives each figure a process, so that none leaves a trace."""

    def shares(self, figures):
        return figures

    def opening(self):
        return _KERNEL.format(suffix=self.suffix)


_SCRIPTS = {"plain": peers.Script, "all-cores": OnAllCores, "isolated": Isolated}
_PARTS = {  # Kind -> the format of its figures, and its host tool.
    "latex": ("pdf", PDFLATEX_ALONE),
    "sphinx": ("png", SPHINX_ALONE),
    "word": ("png", None),
    "powerpoint": ("png", None),
}


def scripts(kinds):
    suffixes = dict.fromkeys(_PARTS[kind][0] for kind in kinds)
    return [
        script(f"floor-{name}-{suffix}", suffix)
        for suffix in suffixes
        for name, script in _SCRIPTS.items()
    ]


def floors(kind, scenario, times):
    """The seconds that such a build takes without a tool, by the name of each floor measured."""
    suffix, host = _PARTS[kind]
    as_host = {"cold": "cold", "prose": "prose", "figure": "prose"}.get(scenario)
    alone = times.get(host, {}).get(as_host, 0)
    if scenario != "cold":
        return {"the host alone": alone} if alone else {}
    rows = {name: times.get(f"floor-{name}-{suffix}") for name in _SCRIPTS}
    return {name: row["cold"] + alone for name, row in rows.items() if row}
