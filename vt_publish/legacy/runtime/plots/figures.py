"""The modules that make a figure from drawing steps, and those that show it."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib import pyplot

from ..calls import Call, new_file
from ..classic import public_names
from ..kinds import Kind, Port
from ..scripts import run_source
from . import mending

# A figure is drawn later than it is made, with the settings that its steps left behind.
_styles: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


def _source(call: Call) -> None:
    """Python code that draws, with all of pylab and NumPy imported."""

    def draw(figure: Any) -> None:
        run_source(call, {**public_names("pylab"), "show": lambda *_, **__: None})

    call.keep = False
    call.set("value", draw)


def _figure(call: Call) -> None:
    """A new figure, with each step drawn on it."""
    call.keep = False
    with matplotlib.rc_context():
        mending.install()
        figure = pyplot.figure()
        try:
            _draw(figure, call)
        finally:
            pyplot.close(figure)
        _styles[figure] = matplotlib.rcParams.copy()
    call.set("figure", figure)
    if "file" in call.wanted:
        file = new_file(".png")
        with _styled(figure):
            figure.canvas.print_figure(file.name)
        call.set("file", file)


def _draw(figure: Any, call: Call) -> None:
    for step in call.get("addPlot", []):
        pyplot.figure(figure)
        step(figure)
    pyplot.figure(figure)
    if call.has("figureProperties"):
        call.get("figureProperties").update_props(figure)
    if call.has("axesProperties"):
        call.get("axesProperties").update_props(figure.gca())
    if call.has("setLegend"):
        call.get("setLegend")(figure)


@contextlib.contextmanager
def _styled(figure: Any) -> Iterator[None]:
    with matplotlib.rc_context():
        dict.update(matplotlib.rcParams, _styles.get(figure, {}))  # They were checked before.
        yield


def _show(port: str, call: Call) -> None:
    figure = call.get(port)
    figure = getattr(figure, "figInstance", figure)
    with _styled(figure):
        call.show(figure)


_FIGURE = Port("MplFigure")
_LOCATION = {"Location": Port("CellLocation")}
_KINDS = (
    Kind(
        "MplSource",
        _source,
        {"source": Port("String", default="")},
        {"value": Port("MplPlot")},
        mutates=True,
        doc=str(_source.__doc__),
    ),
    Kind(
        "MplFigure",
        _figure,
        {
            "addPlot": Port("MplPlot", depth=1),
            "axesProperties": Port("MplAxesProperties"),
            "figureProperties": Port("MplFigureProperties"),
            "setLegend": Port("MplLegend"),
        },
        {"figure": _FIGURE, "file": Port("File")},
        product="figure",
        doc=str(_figure.__doc__),
    ),
    Kind(
        "MplFigureCell",
        lambda call: _show("figure", call),
        {"figure": _FIGURE, **_LOCATION},
        doc="Shows a figure.",
    ),
    Kind(
        "MplFigureOutput",
        lambda call: _show("value", call),
        {"value": _FIGURE, "configuration": Port("Dictionary"), **_LOCATION},
        doc="Shows a figure.",
    ),
)
KINDS = {kind.name: kind for kind in _KINDS}
