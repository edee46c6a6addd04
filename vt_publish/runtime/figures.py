"""Catching matplotlib's figures when they are shown, saved or left open."""

from __future__ import annotations

import contextlib
import functools
import io
import itertools
import os
import sys
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import display, drawing, imports, mime, tables
from .scalars import is_scalar, kind_of

project = ""
_CHARTS = ("plotly.BaseFigure", "altair.TopLevelMixin")
_IMAGE_METHODS = ("_repr_png_", "_repr_jpeg_", "_repr_svg_", "_repr_pdf_")
_STILL_BACKENDS = ("agg", "cairo", "pdf", "pgf", "ps", "svg")


@dataclass
class _Known:
    serial: int
    changed: bool = True
    image: dict[str, Any] | None = None  # As last captured.


_known: weakref.WeakKeyDictionary[Any, _Known] = weakref.WeakKeyDictionary()
_serials = itertools.count()
_keep_open = False


def install() -> None:
    imports.before_import("matplotlib", _find_rc_file)
    imports.after_import("matplotlib.figure", _adopt_figures)
    imports.after_import("matplotlib.pyplot", _adopt_pyplot)
    display.shell().enable_matplotlib = lambda gui=None: (None, "agg")


def begin(keep_open: bool) -> None:
    """With `keep_open`, the next cell draws on."""
    global _keep_open
    _keep_open = keep_open


def finish(namespace: dict[str, Any], skipped: Any = None) -> None:
    """Capture the figures left open and those changed since they were shown, and close them.

    `skipped` is a value that goes on to another module, which may still draw on it.
    """
    try:
        held = {id(owner(value)) for value in namespace.values()}
        left = _open_figures()
        passed_on = [owner(item) for item in (skipped if isinstance(skipped, tuple) else [skipped])]
        for figure in [*left, *(f for f in list(_known) if id(f) in held and f not in left)]:
            if _know(figure).changed and not _is_blank(figure) and figure not in passed_on:
                display.publish(bundle(figure, provisional=True))
    finally:
        close()


def close() -> None:
    if "matplotlib.pyplot" in sys.modules and not _keep_open:
        sys.modules["matplotlib.pyplot"].close("all")
    drawing.end()


def owner(value: Any) -> Any:
    """The figure that a figure, axes or seaborn grid stands for, else None."""
    names = {f"{kind.__module__}.{kind.__name__}" for kind in type(value).__mro__}
    if "matplotlib.figure.Figure" in names:
        return value
    holders = {"matplotlib.axes._axes.Axes", "seaborn.axisgrid._BaseGrid"}
    return value.figure.figure if names & holders and value.figure is not None else None


def show(value: Any, port: str | None = None, *, draw: bool = True) -> bool:
    """Publish a value if it is a picture of any kind, noting the `port` that it came from."""
    if is_scalar(value) or tables.size(value) is not None or isinstance(value, (list, tuple, dict)):
        return False
    figure = owner(value)
    pictorial = (
        figure is not None
        or kind_of(value, *_CHARTS)
        or any(hasattr(type(value), name) for name in _IMAGE_METHODS)
    )
    if not pictorial or kind_of(value, "sympy.Printable"):
        return False
    if draw:
        data, metadata = display.shell().display_formatter.format(
            value if figure is None else figure
        )
        display.publish(data, {**metadata, "port": port})
    return True


def serial(value: Any) -> int | None:
    figure = owner(value)
    return _known[figure].serial if figure is not None and figure in _known else None


def bundle(
    figure: Any,
    *,
    provisional: bool = False,
    saved_as: str | None = None,
    options: dict[str, Any] | None = None,
    png: bytes | None = None,
) -> dict[str, Any]:
    """A figure as display data. A `provisional` picture gives way to a later one of the figure.

    `options` are those that the author saved it with, and `png` that file if it can be ours.
    """
    known = _know(figure)
    names = [figure.get_label(), saved_as]
    if known.changed or known.image is None or known.image["folder"] != display.folder:
        known.image = drawing.capture(figure, options or {}, png, provisional)
    known.changed = False
    image = {**known.image, "serial": known.serial, "provisional": provisional}
    return {mime.IMAGE: {**image, "names": list(filter(None, names))}}


def _know(figure: Any) -> _Known:
    if figure not in _known:
        _known[figure] = _Known(next(_serials))
        figure.stale_callback = _note_change
    return _known[figure]


@contextlib.contextmanager
def _unchanged(figure: Any) -> Iterator[None]:
    """Drawing and saving touch a figure, but do not change it."""
    known = _known.get(figure) or _Known(-1)
    changed = known.changed
    try:
        yield
    finally:
        known.changed = changed


def _note_change(figure: Any, stale: bool) -> None:
    if figure in _known:
        _known[figure].changed = True


def _open_figures() -> list[Any]:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    managers = helpers.Gcf.get_all_fig_managers() if helpers else []
    return [manager.canvas.figure for manager in sorted(managers, key=lambda item: item.num)]


def _is_blank(figure: Any) -> bool:
    return len(figure.get_children()) < 2  # Its background is always there.


def _find_rc_file() -> None:
    """Matplotlib looks only in the working folder; we go on upwards, through the project."""
    folder = os.getcwd()
    while (folder + os.sep).startswith(project + os.sep):
        if os.path.isfile(path := os.path.join(folder, "matplotlibrc")):
            os.environ["MATPLOTLIBRC"] = path
            return
        folder = os.path.dirname(folder)


def _adopt_figures(module: Any) -> None:
    original = drawing.savefig = module.Figure.savefig

    @functools.wraps(original)
    def savefig(figure: Any, fname: Any, *arguments: Any, **options: Any) -> None:
        caller = sys._getframe(1).f_globals.get("__name__")
        name = fname if isinstance(fname, (str, os.PathLike)) else getattr(fname, "name", None)
        png = None
        is_png = name is fname and str(name).endswith(".png")
        with _unchanged(figure):
            if is_png and not arguments and set(options) <= set(drawing.KEPT_OPTIONS):
                buffer = io.BytesIO()  # Another step may write that file before we could read it.
                original(figure, buffer, format="png", **options)
                with open(fname, "wb") as file:
                    file.write(png := buffer.getvalue())
            else:
                original(figure, fname, *arguments, **options)
        if caller == "matplotlib.backends.backend_pdf":
            display.publish(bundle(figure, options=options))
        elif isinstance(name, (str, os.PathLike)) and caller != "matplotlib.animation":
            display.publish(bundle(figure, saved_as=os.fspath(name), options=options, png=png))

    draw = module.Figure.draw

    @functools.wraps(draw)
    def draw_unchanged(figure: Any, *arguments: Any, **options: Any) -> Any:
        with _unchanged(figure):
            return draw(figure, *arguments, **options)

    module.Figure.draw, module.Figure.savefig = draw_unchanged, savefig
    module.Figure.show = lambda figure, warn=True: display.publish(bundle(figure))


def _adopt_pyplot(pyplot: Any) -> None:
    switch = pyplot.switch_backend

    def show(*_: Any, **__: Any) -> None:
        for figure in _open_figures():
            if not _is_blank(figure):
                display.publish(bundle(figure))
        if not _keep_open:
            pyplot.close("all")

    def switch_backend(name: Any) -> None:
        switch(name if str(name).lower() in _STILL_BACKENDS else "agg")

    pyplot.show = functools.wraps(pyplot.show)(show)
    pyplot.switch_backend = functools.wraps(switch)(switch_backend)
    pyplot.pause = lambda interval: None
    pyplot.waitforbuttonpress = lambda timeout=-1: None
