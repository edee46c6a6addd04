"""Giving matplotlib the look, names and defaults of release 1 again, for modules and scripts."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

import matplotlib
import matplotlib.style
import numpy
from matplotlib import cm, mlab, pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrow

_STYLE = {"figure.facecolor": "white", "savefig.facecolor": "auto", "savefig.edgecolor": "auto"}
_BACKGROUND = {"axisbg": "facecolor"}


def _logarithmic(axis: str) -> dict[str, str]:
    return {f"base{axis}": "base", f"subs{axis}": "subs", f"nonpos{axis}": "nonpositive"}


# Per function of pyplot, Axes or Figure: its old keywords, and today's.
_KEYWORDS: dict[str, dict[str, str]] = {
    "add_axes": _BACKGROUND,
    "add_subplot": _BACKGROUND,
    "annotate": {"s": "text"},
    "axes": _BACKGROUND,
    "bar": {"left": "x"},
    "barh": {"bottom": "y"},
    "boxplot": {"labels": "tick_labels"},
    "grid": {"b": "visible"},
    "hist": {"normed": "density"},
    "hist2d": {"normed": "density"},
    "semilogx": _logarithmic("x"),
    "semilogy": _logarithmic("y"),
    "set_xscale": _logarithmic("x"),
    "set_yscale": _logarithmic("y"),
    "subplot": _BACKGROUND,
    "xscale": _logarithmic("x"),
    "yscale": _logarithmic("y"),
}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "acorr": {"color": "black"},
    "bar": {"align": "edge"},
    "barh": {"align": "edge"},
    "hlines": {"colors": "black"},
    "vlines": {"colors": "black"},
    "xcorr": {"color": "black"},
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
    for name in {*_KEYWORDS, *_DEFAULTS}:
        for owner in (pyplot, pylab, Axes, Figure):
            if callable(getattr(owner, name, None)):
                setattr(owner, name, _accepting_old(name, getattr(owner, name)))
    vars(pyplot)["loglog"] = vars(pylab)["loglog"] = _on_current_axes(_loglog(Axes.loglog))
    Axes.arrow = _arrow  # type: ignore[assignment]
    gone: dict[tuple[Any, ...], dict[str, Any]] = {
        (mlab, pylab): {"bivariate_normal": _bivariate_normal, "normpdf": _normal},
        (pyplot, pylab): {"plot_date": _on_current_axes(_plot_date)},
        (pyplot, pylab, Axes, Figure): {"hold": lambda *_: None},
        (cm,): {"get_cmap": pyplot.get_cmap, "spectral": pyplot.get_cmap("nipy_spectral")},
        (Axes,): {
            "plot_date": _plot_date,
            "set_axis_bgcolor": Axes.set_facecolor,
            "set_color_cycle": lambda axes, colours: axes.set_prop_cycle(color=colours),
        },
    }
    for owners, members in gone.items():
        for owner in owners:
            for name in (name for name in members if not hasattr(owner, name)):
                setattr(owner, name, members[name])


def _accepting_old(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    renamed, defaults = _KEYWORDS.get(name, {}), _DEFAULTS.get(name, {})

    @functools.wraps(function)
    def accept(*arguments: Any, **keywords: Any) -> Any:
        today = {key: value for key, value in keywords.items() if key not in (*renamed, "hold")}
        today.update((renamed[key], keywords[key]) for key in renamed if key in keywords)
        positional = len(arguments) - bool(arguments and isinstance(arguments[0], Axes))
        coloured = name.endswith("lines") and ("color" in today or positional > 3)
        return function(*arguments, **{**({} if coloured else defaults), **today})

    return accept


def _on_current_axes(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **keywords: method(pyplot.gca(), *arguments, **keywords)


def _loglog(method: Callable[..., Any]) -> Callable[..., Any]:
    """Each axis had its own base."""

    def loglog(axes: Any, *arguments: Any, **keywords: Any) -> Any:
        scales = {
            axis: {key: keywords.pop(key) for key in _logarithmic(axis) if key in keywords}
            for axis in "xy"
        }
        lines = method(axes, *arguments, **keywords)
        for axis in filter(scales.get, scales):
            getattr(axes, f"set_{axis}scale")("log", **scales[axis])
        return lines

    return loglog


def _arrow(axes: Any, x: float, y: float, dx: float, dy: float, **keywords: Any) -> Any:
    """It had a much larger head, and left the limits of the axes alone."""
    keywords.setdefault("head_width", 20 * keywords.get("width", 0.001))
    return axes.add_artist(FancyArrow(x, y, dx, dy, **keywords))


def _plot_date(
    axes: Any,
    x: Any,
    y: Any,
    fmt: str = "bo",
    tz: Any = None,
    xdate: bool = True,
    ydate: bool = False,
    **keywords: Any,
) -> Any:
    """Numbers counted the days from the year 1, where today's count from 1970."""
    shift = matplotlib.dates.date2num(numpy.datetime64("0000-12-31"))  # type: ignore[no-untyped-call]
    data = []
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
