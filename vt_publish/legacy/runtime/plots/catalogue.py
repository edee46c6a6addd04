"""The plot modules, and what cannot be learnt about them from pyplot's functions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

WHOLE = "whole"  # The properties are for all the artists that the function returns.
KEYWORDS = "keywords"  # They are passed to the function itself.


class Plot(NamedTuple):
    """`positional` ports are passed in order. A "?" marks those that may be unset.

    `lists` are the ports that take data; by default, the positional ones. `parts` tells where each
    `<name>Properties` port goes, which may be an index or a key in what the function returns.
    """

    positional: str = ""
    parts: Mapping[str, int | str] = {}
    lists: str | None = None


_LINE = {"line": WHOLE}
_POLYGONS = {"polyCollection": WHOLE}
_SPECTRUM = {"line": KEYWORDS}
_CORRELATION = {"line": 2, "lineCollection": 2, "xaxis": 3}
_BOX = {"box": "boxes", "boxPatch": "boxes"}
_BOX.update((part, f"{part}s") for part in ("cap", "flier", "mean", "median", "whisker"))

PLOTS = {
    "MplAcorr": Plot("x", _CORRELATION),
    "MplAnnotate": Plot("s xy", {"annotation": WHOLE}, lists=""),
    "MplArrow": Plot("x y dx dy", {"arrow": KEYWORDS}, lists=""),
    "MplAxhline": Plot("", _LINE),
    "MplAxhspan": Plot("ymin ymax", {"patch": WHOLE}, lists=""),
    "MplAxvline": Plot("", _LINE),
    "MplAxvspan": Plot("xmin xmax", {"patch": WHOLE}, lists=""),
    "MplBar": Plot("left height", {"rectangle": "patches"}, lists="left height xerr yerr"),
    "MplBarbs": Plot("X? Y? U V C?", _POLYGONS),
    "MplBarh": Plot("bottom width", {"rectangle": "patches"}, lists="bottom width xerr yerr"),
    "MplBoxplot": Plot("x", _BOX, lists="x positions labels usermedians conf_intervals"),
    "MplBrokenBarh": Plot("xranges yrange", {"brokenBarHCollection": WHOLE}, lists="xranges"),
    "MplClabel": Plot("cs v?", {"text": WHOLE}, lists="v"),
    "MplCohere": Plot("x y", _SPECTRUM),
    "MplContour": Plot("X? Y? Z V? N?", {"lineCollection": WHOLE}, lists="X Y Z V levels"),
    "MplContourf": Plot("X? Y? Z V? N?", _POLYGONS, lists="X Y Z V levels"),
    "MplCsd": Plot("x y", _SPECTRUM),
    "MplErrorbar": Plot("x y", {"plotline": 0, "capline": 1, "barline": 2}, lists="x y xerr yerr"),
    "MplFill": Plot("x y", {"polygon": WHOLE}),
    "MplFillBetween": Plot("x y1", _POLYGONS, lists="x y1 where"),
    "MplFillBetweenx": Plot("y x1", _POLYGONS, lists="y x1 where"),
    "MplHexbin": Plot("x y", _POLYGONS, lists="x y C"),
    "MplHist": Plot("x", {"rectangle": 2}, lists="x weights"),
    "MplHist2d": Plot("x y", lists="x y weights"),
    "MplHlines": Plot("y xmin xmax", _LINE, lists="y"),
    "MplImshow": Plot("X"),
    "MplLegend": Plot(),
    "MplLinePlot": Plot("x? y", _LINE),
    "MplLoglog": Plot("x? y", _LINE),
    "MplPcolor": Plot("X? Y? Z", _POLYGONS),
    "MplPcolormesh": Plot("X? Y? Z? C?", _POLYGONS),
    "MplPie": Plot("x", {"wedge": 0, "text": 1, "autotext": 2}, lists="x explode labels colors"),
    "MplPlotDate": Plot("x y", _LINE),
    "MplPolar": Plot("theta r", _LINE),
    "MplPsd": Plot("x", _SPECTRUM),
    "MplQuiver": Plot("X? Y? U V C?", _POLYGONS),
    "MplQuiverkey": Plot("Q X Y U label", lists=""),
    "MplScatter": Plot("x y", {"pathCollection": WHOLE}),
    "MplSemilogx": Plot("x? y", _LINE),
    "MplSemilogy": Plot("x? y", _LINE),
    "MplSpecgram": Plot("x"),
    "MplSpy": Plot("Z", {"image": WHOLE, "marks": WHOLE}),
    "MplStackplot": Plot("x y"),
    "MplStem": Plot("x? y", {"markerline": 0, "stemline": 1, "baseline": 2}),
    "MplStep": Plot("x y", _LINE),
    "MplStreamplot": Plot("x y u v"),
    "MplTricontour": Plot("x y triangles? Z V? N?", {"lineCollection": WHOLE}, lists="x y Z V"),
    "MplTricontourf": Plot("x y triangles? Z V? N?", _POLYGONS, lists="x y Z V"),
    "MplTripcolor": Plot("x y triangles? C", _POLYGONS),
    "MplTriplot": Plot("x y triangles?", _LINE),
    "MplVlines": Plot("x ymin ymax", _LINE, lists="x"),
    "MplXcorr": Plot("x y", _CORRELATION),
}
