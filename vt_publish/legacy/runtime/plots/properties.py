"""The `Mpl<Artist>Properties` modules: settings that wait for the artists that a plot makes."""

from __future__ import annotations

import functools
import importlib
import inspect
import re
import warnings
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from matplotlib.artist import Artist
from matplotlib.contour import ContourSet

from ..calls import Call
from ..kinds import Kind, Port
from . import words

SUFFIX = "Properties"
_HOMES = "artist axes axis collections figure image legend lines patches spines text"
_RENAMED_ARTISTS = {
    "BrokenBarHCollection": "PolyCollection",
    "YAArrow": "FancyArrowPatch",
    "_AxesBase": "Axes",
    "_AxesImageBase": "AxesImage",
    "_CollectionWithSizes": "Collection",
}
_RENAMED = {"axis_bgcolor": "facecolor", "axisbg": "facecolor"}
_LISTS = re.compile(r"[xy]?ticks|[xy]data|dashes|\w+Sequence")
_FORMER_ARGUMENTS = ("s", "ax", "rect", "xytip", "xybase", "width", "frac", "headwidth", "dpi_cor")
_FORMER_SETTERS = ("axes", "color_cycle", "colorbar", "offset_position", "scale", "verts")
_PARTS = (
    *("title", "xaxis", "yaxis", "patch", "label", "majorTick", "minorTick", "offsetText"),
    *("gridline", "tick1line", "tick2line", "label1", "label2"),
)
_ORDER = ("scale", "ticks", "ticklabels", "lim")  # Each may undo the ones after it.
_SWITCHED = {"gridOn": "gridline", "tick1On": "tick1line", "tick2On": "tick2line"}
_SWITCHED.update(label1On="label1", label2On="label2")


@dataclass(frozen=True)
class Properties:
    """`props` may hold other properties, for the artist's parts."""

    props: dict[str, Any]
    constructor: tuple[str, ...]  # Those without a setter count only as keywords.

    def update_props(self, artists: Any) -> None:
        for artist in _each(artists):
            for name in sorted(self.props, key=_rank):
                self._set(artist, name, self.props[name])

    def _set(self, artist: Any, name: str, value: Any) -> None:
        if name == "color" and isinstance(artist, ContourSet) and not artist.filled:
            name = "edgecolor"  # They were lines once, and had no inside to fill.
        setter = getattr(artist, f"set_{_RENAMED.get(name, name)}", None)
        if name.endswith(SUFFIX):
            value.update_props(_part(artist, name.removesuffix(SUFFIX)))
        elif name in _SWITCHED:
            getattr(artist, _SWITCHED[name]).set_visible(value)
        elif setter is not None:
            setter(value)
        elif name not in self.constructor:
            message = f"matplotlib's {type(artist).__name__} has no property {name}"
            warnings.warn(message, stacklevel=1)


def kind(name: str) -> Kind | None:
    match = re.fullmatch(rf"Mpl(\w+){SUFFIX}", name)
    artist = match and _artists().get(_RENAMED_ARTISTS.get(match[1], match[1]))
    if not artist:
        return None
    family = (base for base in artist.__mro__ if issubclass(base, Artist))
    constructor = tuple(item for base in family for item in inspect.signature(base).parameters)
    constructor += _FORMER_ARGUMENTS
    settable = [setter[4:] for setter in dir(artist) if setter.startswith("set_")]
    parts = [part + SUFFIX for part in _PARTS]
    known = {*settable, *constructor, *parts, *_RENAMED, *_SWITCHED, *_FORMER_SETTERS}
    return Kind(
        name,
        functools.partial(_collect, constructor),
        {port: other_port(known, (), port) or Port() for port in settable},
        {"value": Port(name)},
        other_inputs=functools.partial(other_port, known, ()),
        doc=f"Settings for matplotlib's {artist.__name__}.",
    )


def names() -> list[str]:
    return [f"Mpl{name}{SUFFIX}" for name in _artists()]


def other_port(known: Container[str], lists: Container[str], name: str) -> Port | None:
    if words.keyword(name) not in known and name not in words.IDLE:
        return None
    return Port("List") if name in lists or _LISTS.fullmatch(name) else Port()


@functools.cache
def _artists() -> dict[str, type]:
    return {
        name: found
        for home in _HOMES.split()
        for name, found in vars(importlib.import_module(f"matplotlib.{home}")).items()
        if isinstance(found, type) and issubclass(found, Artist) and not name.startswith("_")
    }


def _collect(constructor: tuple[str, ...], call: Call) -> None:
    call.set("value", Properties(words.arguments(call), constructor))


def _rank(name: str) -> int:
    """Parts come last: setting a title resets its font."""
    endings = (*_ORDER, SUFFIX)
    return next((rank for rank, ending in enumerate(endings, 1) if name.endswith(ending)), 0)


def _part(artist: Any, name: str) -> Any:
    if name in ("majorTick", "minorTick"):
        return getattr(artist, f"get_{name[:5]}_ticks")()
    return getattr(artist, name)


def _each(artists: Any) -> Iterator[Artist]:
    if isinstance(artists, Artist):
        yield artists
    elif isinstance(artists, (list, tuple)):
        for item in artists:
            yield from _each(item)
