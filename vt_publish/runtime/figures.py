"""Catching matplotlib's figures when they are shown, saved or left open.

A figure is drawn on the spot, while its style is in force, with nothing in the file that varies
from run to run. Renditions that nobody is waiting for are drawn by a forked copy of the process.
"""

from __future__ import annotations

import contextlib
import functools
import io
import itertools
import os
import shutil
import sys
import warnings
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from . import display, imports, mime, tables
from .scalars import is_scalar, kind_of
from .tracking import tracker

kernel_group: int | None = None  # Set in branches: the process group that no step owns.
project = ""
_MOST_DEFERRED = 32
_KEPT_OPTIONS = (
    *("bbox_inches", "pad_inches", "bbox_extra_artists"),
    *("dpi", "transparent", "facecolor", "edgecolor"),
)
_TIMELESS = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_CHARTS = ("plotly.BaseFigure", "altair.TopLevelMixin")
_IMAGE_METHODS = ("_repr_png_", "_repr_jpeg_", "_repr_svg_", "_repr_pdf_")
_STILL_BACKENDS = ("agg", "cairo", "pdf", "pgf", "ps", "svg")


@dataclass
class _Known:
    serial: int
    changed: bool = True
    image: dict[str, Any] | None = None  # As last captured.


@dataclass
class _Step:
    wanted: list[str] = field(default_factory=list)
    spare: list[str] = field(default_factory=list)
    locks: list[str] | None = None  # Deferred drawing waits for both. None forbids deferring.
    keep_open: bool = False  # The next cell draws on.
    count: int = 0
    pending: int | None = None  # Locked for as long as any deferred drawing is unfinished.


_known: weakref.WeakKeyDictionary[Any, _Known] = weakref.WeakKeyDictionary()
_serials = itertools.count()
_step = _Step()
_warmed: set[str] = set()
_savefig: Any = None


def install() -> None:
    imports.before_import("matplotlib", _find_rc_file)
    imports.after_import("matplotlib.figure", _adopt_figures)
    imports.after_import("matplotlib.pyplot", _adopt_pyplot)
    display.shell().enable_matplotlib = lambda gui=None: (None, "agg")


def begin(wanted: list[str], spare: list[str], locks: list[str] | None, keep_open: bool) -> None:
    global _step
    _step = _Step(wanted, spare, locks if kernel_group else None, keep_open)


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
    if "matplotlib.pyplot" in sys.modules and not _step.keep_open:
        sys.modules["matplotlib.pyplot"].close("all")
    if _step.pending is not None:
        os.close(_step.pending)
        _step.pending = None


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
    png: str | None = None,
) -> dict[str, Any]:
    """A figure as display data. A `provisional` picture gives way to a later one of the figure.

    `options` are those that the author saved it with, and `png` the file if it can stand for ours.
    """
    known = _know(figure)
    names = [figure.get_label(), saved_as]
    if known.changed or known.image is None or known.image["folder"] != display.folder:
        known.image = _capture(figure, options or {}, png)
    known.changed = False
    image = {**known.image, "serial": known.serial, "provisional": provisional}
    return {mime.IMAGE: {**image, "names": list(filter(None, names))}}


def warm_up(formats: list[str]) -> None:
    """Draw a throw-away figure, so that each branch finds the fonts and back ends loaded."""
    if "matplotlib.pyplot" not in sys.modules or _warmed.issuperset(formats):
        return
    _warmed.update(formats)
    matplotlib = sys.modules["matplotlib"]
    with contextlib.suppress(Exception), warnings.catch_warnings(), matplotlib.rc_context():
        warnings.simplefilter("ignore")
        matplotlib.rcdefaults()
        figure = matplotlib.figure.Figure(figsize=(1, 1))
        figure.subplots().set(xticks=[0], yticks=[])
        for rendition in formats:
            _savefig(figure, io.BytesIO(), format=rendition.partition("@")[0])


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


def _capture(figure: Any, options: dict[str, Any], png: str | None) -> dict[str, Any]:
    _step.count += 1
    options = {key: options[key] for key in _KEPT_OPTIONS if key in options}
    files = {
        rendition: os.path.join(display.folder, f"figure-{_step.count}.{rendition}")
        for rendition in (*_step.wanted, *_step.spare)
    }
    todo = list(files)
    if png and "png" in files:
        with tracker.paused():
            shutil.copyfile(png, files["png"])
        todo.remove("png")
    later = {name: files[name] for name in todo if name not in _step.wanted}
    # Laying out moves things, so then each rendition must start from the figure as it is now.
    # Otherwise forking afterwards is cheaper: this process has fewer pages left to copy.
    deferred = bool(later and figure.get_layout_engine()) and _defer(figure, options, later)
    for rendition in (name for name in todo if name not in later):
        _draw(figure, options, rendition, files[rendition])
    deferred = deferred or (bool(later) and _defer(figure, options, later))
    for rendition, path in () if deferred else later.items():
        _draw(figure, options, rendition, path)
    dpi = options.get("dpi") or sys.modules["matplotlib"].rcParams["savefig.dpi"]
    return {
        "folder": display.folder,
        "files": files,
        "deferred": list(later) if deferred else [],
        "size": [float(length) for length in figure.get_size_inches()],
        "dpi": float(figure.dpi if dpi == "figure" else dpi),
        "landmark": _landmark(figure),
        "drawable": True,
    }


def _landmark(figure: Any) -> list[str]:
    """What tells a figure from its neighbours even after its data has changed."""
    marks = [text.get_text() for text in figure.texts]
    for axes in figure.axes:
        marks += [axes.get_title(), axes.get_xlabel(), axes.get_ylabel()]
        marks += sorted({type(child).__name__ for child in axes.get_children()})
    return marks


def _draw(figure: Any, options: dict[str, Any], rendition: str, path: str) -> None:
    kind, _, dpi = rendition.partition("@")
    options = {**options, "format": kind, **({"dpi": int(dpi)} if dpi else {})}
    if kind in _TIMELESS:
        options["metadata"] = dict(_TIMELESS[kind])
    parameters = sys.modules["matplotlib"].rcParams
    salt, parameters["svg.hashsalt"] = parameters["svg.hashsalt"], "vt-publish"
    try:
        _savefig(figure, f"{path}.part", **options)
    finally:
        parameters["svg.hashsalt"] = salt
    os.replace(f"{path}.part", path)


def _defer(figure: Any, options: dict[str, Any], files: dict[str, str]) -> bool:
    if _step.locks is None or kernel_group is None or _step.count > _MOST_DEFERRED:
        return False
    import fcntl

    from . import forking

    with tracker.paused():
        if not forking.is_alone():
            return False
        if _step.pending is None:
            _step.pending = os.open(os.path.join(display.folder, "pending"), os.O_CREAT | os.O_RDWR)
            fcntl.flock(_step.pending, fcntl.LOCK_EX)
        if process := forking.fork():
            os.setpgid(process, kernel_group)
            return True
        try:
            os.setpgid(0, kernel_group)
            os.nice(10)
            silence = os.open(os.devnull, os.O_WRONLY)
            os.dup2(silence, 1)
            os.dup2(silence, 2)
            turn, gate = (os.open(path, os.O_CREAT | os.O_RDWR) for path in _step.locks)
            fcntl.flock(turn, fcntl.LOCK_EX)
            fcntl.flock(gate, fcntl.LOCK_SH)
            os.close(gate)
            for rendition, path in files.items():
                _draw(figure, options, rendition, path)
        finally:
            os._exit(0)


def _find_rc_file() -> None:
    """Matplotlib looks only in the working folder; we go on upwards, through the project."""
    folder = os.getcwd()
    while (folder + os.sep).startswith(project + os.sep):
        if os.path.isfile(path := os.path.join(folder, "matplotlibrc")):
            os.environ["MATPLOTLIBRC"] = path
            return
        folder = os.path.dirname(folder)


def _adopt_figures(module: Any) -> None:
    global _savefig
    _savefig = module.Figure.savefig

    @functools.wraps(_savefig)
    def savefig(figure: Any, fname: Any, *arguments: Any, **options: Any) -> None:
        with _unchanged(figure):
            _savefig(figure, fname, *arguments, **options)
        caller = sys._getframe(1).f_globals.get("__name__")
        name = fname if isinstance(fname, (str, os.PathLike)) else getattr(fname, "name", None)
        if caller == "matplotlib.backends.backend_pdf":
            display.publish(bundle(figure, options=options))
        elif isinstance(name, (str, os.PathLike)) and caller != "matplotlib.animation":
            path = os.fspath(name)
            plain = name is fname and path.endswith(".png") and set(options) <= set(_KEPT_OPTIONS)
            png = path if plain else None
            display.publish(bundle(figure, saved_as=path, options=options, png=png))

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
        if not _step.keep_open:
            pyplot.close("all")

    def switch_backend(name: Any) -> None:
        switch(name if str(name).lower() in _STILL_BACKENDS else "agg")

    pyplot.show = functools.wraps(pyplot.show)(show)
    pyplot.switch_backend = functools.wraps(switch)(switch_backend)
    pyplot.pause = lambda interval: None
    pyplot.waitforbuttonpress = lambda timeout=-1: None
