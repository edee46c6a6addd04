"""Giving matplotlib the look, names and defaults of release 1 again, for modules and scripts."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

import matplotlib
import matplotlib.style
import numpy
from matplotlib import cm, dates, mlab, pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrow

_Method = Callable[..., Any]

_STYLE = {"figure.facecolor": "white", "savefig.facecolor": "auto", "savefig.edgecolor": "auto"}
_BACKGROUND = {"axisbg": "facecolor"}


def _logarithmic(axis: str) -> dict[str, str]:
    return {f"base{axis}": "base", f"subs{axis}": "subs", f"nonpos{axis}": "nonpositive"}


# Per function of pyplot, Axes or Figure: its old keywords, and today's.
KEYWORDS: dict[str, dict[str, str]] = {
    "add_axes": _BACKGROUND,
    "add_subplot": _BACKGROUND,
    "annotate": {"s": "text"},
    "axes": _BACKGROUND,
    "bar": {"left": "x"},
    "barh": {"bottom": "y"},
    "boxplot": {"labels": "tick_labels", "manage_xticks": "manage_ticks"},
    "grid": {"b": "visible"},
    "hist": {"normed": "density"},
    "hist2d": {"normed": "density"},
    "legend": {"scatteroffsets": "scatteryoffsets"},
    "scatter": {"verts": "marker"},
    "semilogx": _logarithmic("x"),
    "semilogy": _logarithmic("y"),
    "set_xscale": _logarithmic("x"),
    "set_yscale": _logarithmic("y"),
    "subplot": _BACKGROUND,
    "xscale": _logarithmic("x"),
    "yscale": _logarithmic("y"),
}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "bar": {"align": "edge"},
    "barh": {"align": "edge"},
}


def install() -> None:
    """Also resets the style, so that no module's look depends on which ran before it."""
    _supply_names()
    matplotlib.style.use(["default", "classic", _STYLE])
    own = matplotlib.matplotlib_fname()
    if not own.startswith(matplotlib.get_data_path()):
        matplotlib.style.use(own)


@functools.cache
def _supply_names() -> None:
    pylab = importlib.import_module("pylab")
    for name in {*KEYWORDS, *_DEFAULTS}:
        for owner in (pyplot, pylab, Axes, Figure):
            if callable(getattr(owner, name, None)):
                setattr(owner, name, _accepting_old(name, getattr(owner, name)))
    for name, mend in _BEHAVIOURS.items():
        setattr(Axes, name, functools.partialmethod(mend, getattr(Axes, name)))
    gone: dict[tuple[Any, ...], dict[str, Any]] = {
        (mlab, pylab): {"bivariate_normal": _bivariate_normal, "normpdf": _normal},
        (pyplot, pylab): {"plot_date": _plot_date},
        (pylab,): {"nx": numpy},
        (pyplot, pylab, Axes, Figure): {"hold": lambda *_: None},
        (cm,): {"get_cmap": pyplot.get_cmap, "spectral": pyplot.get_cmap("nipy_spectral")},
        (Axes,): {
            "plot_date": lambda axes, *data, **options: _plot_date(*data, **options, axes=axes),
            "set_axis_bgcolor": Axes.set_facecolor,
            "set_color_cycle": lambda axes, colours: axes.set_prop_cycle(color=colours),
        },
    }
    for owners, members in gone.items():
        for owner in owners:
            for name in (name for name in members if not hasattr(owner, name)):
                setattr(owner, name, members[name])


def _accepting_old(name: str, function: _Method) -> _Method:
    renamed, defaults = KEYWORDS.get(name, {}), _DEFAULTS.get(name, {})

    @functools.wraps(function)
    def accept(*arguments: Any, **keywords: Any) -> Any:
        today = {key: value for key, value in keywords.items() if key not in (*renamed, "hold")}
        today.update((renamed[key], keywords[key]) for key in renamed if key in keywords)
        return function(*arguments, **{**defaults, **today})

    return accept


def _loglog(axes: Any, today: _Method, *arguments: Any, **keywords: Any) -> Any:
    """Each axis had its own base."""
    scales = {
        axis: {key: keywords.pop(key) for key in _logarithmic(axis) if key in keywords}
        for axis in "xy"
    }
    lines = today(axes, *arguments, **keywords)
    for axis in filter(scales.get, scales):
        getattr(axes, f"set_{axis}scale")("log", **scales[axis])
    return lines


def _arrow(axes: Any, today: _Method, *arguments: Any, **keywords: Any) -> Any:
    """It had a much larger head, and left the limits of the axes alone."""
    keywords.setdefault("head_width", 20 * keywords.get("width", 0.001))
    return axes.add_artist(FancyArrow(*arguments, **keywords))


def _contour(axes: Any, today: _Method, *arguments: Any, **keywords: Any) -> Any:
    """The colours spanned only the levels that the data reaches, unless the levels were given."""
    lines = today(axes, *arguments, **keywords)
    levels: Any = arguments[-1] if len(arguments) % 2 == 0 else keywords.get("levels")
    reached = [level for level in lines.levels if lines.zmin < level < lines.zmax]
    is_free = all(keywords.get(key) is None for key in ("colors", "norm", "vmin", "vmax"))
    if is_free and not numpy.ndim(levels) and len(reached) > 1:
        lines.set_clim(reached[0], reached[-1])
    return lines


def _mesh(axes: Any, today: _Method, *arguments: Any, **keywords: Any) -> Any:
    """X and Y were always the corners of the cells, and values beyond them were left out."""
    if keywords.get("shading") == "faceted":
        keywords.update(shading=None, edgecolors="black")
    if len(arguments) == 3 and keywords.get("shading") in (None, "flat"):
        x, y, values = map(numpy.asanyarray, arguments)
        arguments = x, y, values[: y.shape[0] - 1, : x.shape[-1] - 1]
    return today(axes, *arguments, **keywords)


def _lines(axes: Any, today: _Method, *arguments: Any, **keywords: Any) -> Any:
    if len(arguments) < 4 and keywords.get("colors") is None:
        keywords["colors"] = "black"
    return today(axes, *arguments, **keywords)


def _pie(axes: Any, today: _Method, x: Any, **keywords: Any) -> Any:
    """Shares that add up to less than 1 left a gap."""
    return today(axes, x, **{**keywords, "normalize": bool(numpy.sum(x) > 1)})


_BEHAVIOURS: dict[str, _Method] = {
    "arrow": _arrow,
    "contour": _contour,
    "hlines": _lines,
    "loglog": _loglog,
    "pcolor": _mesh,
    "pcolormesh": _mesh,
    "pie": _pie,
    "vlines": _lines,
}


def _plot_date(
    x: Any,
    y: Any,
    fmt: str = "bo",
    tz: Any = None,
    xdate: bool = True,
    ydate: bool = False,
    **keywords: Any,
) -> Any:
    """Numbers counted the days from the year 1, where today's count from 1970."""
    shift = dates.date2num(numpy.datetime64("0000-12-31"))  # type: ignore[no-untyped-call]
    axes, data = keywords.pop("axes", None) or pyplot.gca(), []
    for axis, values, dated in ((axes.xaxis, x, xdate), (axes.yaxis, y, ydate)):
        array = numpy.asarray(values)
        if dated:
            axis.axis_date(tz)
        counted = dated and array.dtype.kind in "if" and bool((array > -shift / 2).all())
        data.append(array + shift if counted else values)
    return axes.plot(*data, fmt, **keywords)


def _normal(x: Any, mu: float, sigma: float) -> Any:
    return numpy.exp(-0.5 * ((numpy.asarray(x) - mu) / sigma) ** 2) / (2 * numpy.pi) ** 0.5 / sigma


def _bivariate_normal(
    X: Any,
    Y: Any,
    sigmax: float = 1.0,
    sigmay: float = 1.0,
    mux: float = 0.0,
    muy: float = 0.0,
    sigmaxy: float = 0.0,
) -> Any:
    """The density of x, times that of y given x."""
    slope = sigmaxy / sigmax**2
    spread = (sigmay**2 - slope * sigmaxy) ** 0.5
    return _normal(X, mux, sigmax) * _normal(Y, muy + slope * (numpy.asarray(X) - mux), spread)
