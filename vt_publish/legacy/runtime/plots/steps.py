"""The plot modules. Each gives a step, which calls a function of pyplot once it has a figure."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy
from matplotlib import pyplot, scale
from matplotlib.quiver import Quiver

from ..calls import Call, ModuleError
from ..kinds import Kind, Port
from . import mending, properties, words
from .catalogue import KEYWORDS, PLOTS, WHOLE, Plot

_AXES_LABELS = ("title", "xlabel", "ylabel")  # Once ports of the scatter plot and the histogram.
_UNDOCUMENTED = {
    "annotate": "arrowProperties fancyArrowProperties",
    "bar": "orientation",
    "barh": "orientation",
    "clabel": "fontsize colors inline inline_spacing fmt manual rightside_up use_clabeltext",
    "hist": "title xlabel ylabel facecolor",
    "imshow": "shape",
    "legend": "ncol",
    "loglog": "basex basey subsx subsy nonposx nonposy",
    "pcolormesh": "antialiased",
    "plot_date": "marker",
    "scatter": "title xlabel ylabel",
    "tricontour": "nchunk hatches",
    "tricontourf": "nchunk linewidths linestyles",
}
_DRAWN = ("contourSet",)  # Outputs for another plot to refer to.


class Step:
    """Draws on pyplot's current figure, once, and gives what it drew."""

    def __init__(self, call: Call, draw: Callable[[], Any]) -> None:
        self._call, self._draw = call, draw
        self._figure = self._drawn = None

    def __call__(self, figure: Any) -> Any:
        if figure is not self._figure:
            try:
                self._figure, self._drawn = figure, self._draw()
            except (AttributeError, IndexError, TypeError, ValueError) as error:
                raise ModuleError(self._call, f"{self._call.name} cannot draw: {error}") from error
        return self._drawn


def kind(name: str) -> Kind | None:
    plot = PLOTS.get(name)
    if plot is None:
        return None
    mending.install()
    function = "plot" if name == "MplLinePlot" else re.sub(r"\B([A-Z])", r"_\1", name[3:]).lower()
    positional = plot.positional.replace("?", "").split()
    lists = positional if plot.lists is None else plot.lists.split()
    parameters = inspect.signature(getattr(pyplot, function)).parameters.values()
    keywords = [item.name for item in parameters if item.default is not item.empty]
    ports = [*positional, *keywords, *(part + properties.SUFFIX for part in plot.parts)]
    listed = {port: Port("List") if port in lists else Port() for port in ports if port != "data"}
    known = {*ports, *lists, *_documented(function), *_UNDOCUMENTED.get(function, "").split()}
    return Kind(
        name,
        functools.partial(_prepare, function, plot),
        listed,
        dict.fromkeys(("value", *(_DRAWN if "ontour" in name else ())), Port("MplPlot")),
        other_inputs=functools.partial(properties.other_port, known, lists),
        doc=f"Draws with pyplot's {function}.",
    )


def _documented(function: str) -> list[str]:
    """The keywords that a function's signature leaves to its docstring, and its old ones."""
    doc = getattr(pyplot, function).__doc__ or ""
    heads = re.findall(r"(?m)^\s*(\w+(?:(?:, | or )\w+)*) ?:", doc)
    return [*re.findall(r"\w+", " ".join(heads)), *mending.KEYWORDS.get(function, ())]


def _prepare(function: str, plot: Plot, call: Call) -> None:
    keywords = words.arguments(call)
    labelled = _AXES_LABELS if function in ("hist", "scatter") else ()
    labels = {name: keywords.pop(name) for name in labelled if name in keywords}
    if function in _ADJUSTED:
        _ADJUSTED[function](keywords)
    later = []
    for part, place in plot.parts.items():
        if given := keywords.pop(part + properties.SUFFIX, None):
            if place == KEYWORDS:
                keywords.update(given.props)
            else:
                later.append((part, place, given))
    positional = [
        keywords.pop(port) if port in keywords else call.get(port)
        for port, optional in re.findall(r"(\w+)(\??)", plot.positional)
        if port in keywords or not optional
    ]

    def draw() -> Any:
        values = [item(pyplot.gcf()) if callable(item) else item for item in positional]
        drawn = getattr(pyplot, function)(*values, **keywords)
        for part, place, given in later:
            given.update_props(_artists(drawn, part, place, keywords))
        if labels:
            pyplot.gca().set(**labels)
        return drawn

    call.keep = False
    step = Step(call, draw)
    for port in {"value", *call.wanted}:
        call.set(port, step)


def _artists(drawn: Any, part: str, place: int | str, keywords: dict[str, Any]) -> Any:
    if place == WHOLE:
        return drawn
    if place == "boxes" and bool(keywords.get("patch_artist")) != (part == "boxPatch"):
        return []
    if isinstance(place, str):
        return drawn[place] if isinstance(drawn, dict) else getattr(drawn, place)
    return list(drawn)[place : place + 1]


def _annotate(keywords: dict[str, Any]) -> None:
    plain, fancy = (keywords.pop(f"{name}Properties", None) for name in ("arrow", "fancyArrow"))
    if arrow := fancy or plain:
        keywords["arrowprops"] = {key: arrow.props[key] for key in arrow.props if key != "frac"}


def _count_from_zero(position: str, length: str, keywords: dict[str, Any]) -> None:
    keywords.setdefault(position, numpy.arange(numpy.size(keywords.get(length, ()))))


def _contour(keywords: dict[str, Any]) -> None:
    if "V" in keywords:
        keywords.pop("N", None)


def _line(keywords: dict[str, Any]) -> None:
    if style := words.line_style(keywords.get("marker")):
        del keywords["marker"]
        keywords["linestyle"] = style


def _quiver_key(keywords: dict[str, Any]) -> None:
    """Its port held text, so could never name the arrows: it means the last that were drawn."""
    if not isinstance(keywords.get("Q"), Step):
        keywords["Q"] = _last_arrows


def _last_arrows(figure: Any) -> Any:
    return [item for item in figure.gca().collections if isinstance(item, Quiver)][-1]


def _streamplot(keywords: dict[str, Any]) -> None:
    keywords.update({name: numpy.asanyarray(keywords[name]) for name in "xyuv" if name in keywords})


def _scatter(keywords: dict[str, Any]) -> None:
    if isinstance(keywords.get("s"), str):
        keywords["s"] = float(keywords.pop("s") or 20)
    if "c" in keywords and not numpy.size(keywords["c"]):
        del keywords["c"]
        keywords.update(facecolors="none", edgecolors="black")
    elif isinstance(keywords.get("c"), tuple):  # Or three points would take it for their values.
        keywords["c"] = [keywords["c"]]
    if isinstance(keywords.get("norm"), str) and keywords["norm"] not in scale.get_scale_names():
        del keywords["norm"]


_ADJUSTED: dict[str, Callable[[dict[str, Any]], None]] = {
    "annotate": _annotate,
    "bar": functools.partial(_count_from_zero, "left", "height"),
    "barh": functools.partial(_count_from_zero, "bottom", "width"),
    "imshow": lambda keywords: keywords.pop("shape", None),
    "plot": _line,
    "quiverkey": _quiver_key,
    "scatter": _scatter,
    "streamplot": _streamplot,
    **dict.fromkeys(("contour", "contourf", "tricontour", "tricontourf"), _contour),
}
