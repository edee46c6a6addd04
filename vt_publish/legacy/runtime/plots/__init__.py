"""The matplotlib package: modules for pyplot's plots, for artists' properties, and for figures."""

from __future__ import annotations

from ..kinds import Kind, Library


def _resolve(name: str) -> Kind | None:
    from . import figures, properties, steps

    return figures.KINDS.get(name) or steps.kind(name) or properties.kind(name)


def _names() -> list[str]:
    from . import catalogue, figures, properties

    return [*figures.KINDS, *catalogue.PLOTS, *properties.names()]


library = Library(
    "matplotlib", libraries={"matplotlib": "matplotlib"}, resolve=_resolve, names=_names
)
_STEP = {"source": "value"}
library.rename("MplPlot", "MplSource", inputs={"Hide Toolbar": None}, outputs=_STEP)
library.rename("MplScatterplot", "MplScatter", inputs={"xData": "x", "yData": "y"}, outputs=_STEP)
library.rename("MplHistogram", "MplHist", inputs={"columnData": "x"}, outputs=_STEP)
library.rename(
    "MplFigure", inputs={"Script": "addPlot"}, outputs={"FigureManager": "figure", "File": "file"}
)
library.rename("MplFigureCell", inputs={"FigureManager": "figure"})
