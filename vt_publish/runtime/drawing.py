"""Drawing a matplotlib figure to files, with nothing in them that varies from run to run.

It happens on the spot, while the figure's style is in force. Renditions that nobody is waiting for
are drawn by a forked copy of the process, or by the process itself if it has nothing else to do.
"""

from __future__ import annotations

import contextlib
import io
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from . import display, png, unheard
from .scalars import kind_of
from .tracking import tracker

MOST_PIXELS = 178_000_000  # Pillow opens no more.
_MOST_DEFERRED = 32
_LOCKING = os.O_CREAT | os.O_RDWR
KEPT_OPTIONS = (
    *("bbox_inches", "pad_inches", "bbox_extra_artists"),
    *("dpi", "transparent", "facecolor", "edgecolor"),
)
_TIMELESS = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}

kernel_group: int | None = None  # Set in branches: the process group that no step owns.
savefig: Any = None  # As it is before we wrap it.


class _Spare(NamedTuple):
    figure: Any
    canvas: Any  # Closing a figure takes this from it.
    options: dict[str, Any]
    files: dict[str, str]


@dataclass
class _Step:
    wanted: list[str] = field(default_factory=list)
    spare: list[str] = field(default_factory=list)
    locks: list[str] | None = None  # Deferred drawing waits for both. None forbids deferring.
    final: bool = False  # The process runs nothing after this step.
    left: list[_Spare] = field(default_factory=list)  # For it to draw once it has replied.
    count: int = 0
    pending: int | None = None  # Locked for as long as any deferred drawing is unfinished.


_step = _Step()
_warmed: set[str] = set()


def begin(wanted: list[str], spare: list[str], locks: list[str] | None, final: bool) -> None:
    global _step
    _step = _Step(wanted, spare, locks, final)


def end() -> None:
    if _step.pending is not None and not _step.left:
        os.close(_step.pending)
        _step.pending = None


def warm_up(formats: list[str]) -> None:
    """Draw a throw-away figure, so that each branch finds the fonts and back ends loaded."""
    if "matplotlib.pyplot" not in sys.modules or _warmed.issuperset(formats):
        return
    _warmed.update(formats)
    matplotlib = sys.modules["matplotlib"]
    with contextlib.suppress(Exception):
        if matplotlib.pyplot._backend_mod is None and not matplotlib.is_interactive():
            matplotlib.pyplot.draw_if_interactive()  # It does nothing but set the back end up.
            matplotlib.pyplot._backend_mod = None  # Until its first figure, code may name another.
    with contextlib.suppress(Exception), warnings.catch_warnings(), matplotlib.rc_context():
        warnings.simplefilter("ignore")
        matplotlib.rcdefaults()
        figure = matplotlib.figure.Figure(figsize=(1, 1))
        figure.add_subplot(title="0").plot([0, 1])
        for kind in {rendition.partition("@")[0] for rendition in formats}:
            savefig(figure, io.BytesIO(), **_saving_options(figure, kind))


def capture(
    figure: Any, options: dict[str, Any], saved: bytes | None, ended: bool
) -> dict[str, Any]:
    """`ended` says that the step's code is over, so that nothing will change the figure.

    `saved` is the figure as the author has just saved it, if that was as PNG.
    """
    _step.count += 1
    options = {key: options[key] for key in KEPT_OPTIONS if key in options}
    files = {
        rendition: os.path.join(display.folder, f"figure-{_step.count}.{rendition}")
        for rendition in (*_step.wanted, *_step.spare)
    }
    todo = list(files)
    if saved and "png" in files:
        with open(files["png"], "wb") as file:
            file.write(saved)
        todo.remove("png")
    later = {name: files[name] for name in todo if name not in _step.wanted}
    spare = _Spare(figure, figure.canvas, options, later)
    # Laying out moves things, so then each rendition must start from the figure as it is now.
    # Otherwise forking afterwards is cheaper: this process has fewer pages left to copy.
    deferred = bool(later) and _lays_itself_out(figure) and _defer(spare, stay=False)
    for rendition in (name for name in todo if name not in later):
        _draw(figure, options, rendition, files[rendition])
    deferred = deferred or (bool(later) and _defer(spare, stay=ended and _step.final))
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


def _lays_itself_out(figure: Any) -> bool:
    if hasattr(figure, "get_layout_engine"):  # Since matplotlib 3.6.
        return figure.get_layout_engine() is not None
    return bool(figure.get_tight_layout() or figure.get_constrained_layout())


def _landmark(figure: Any) -> list[str]:
    """What tells a figure from its neighbours even after its data has changed."""
    marks = [text.get_text() for text in figure.texts]
    for axes in figure.axes:
        marks += [axes.get_title(), axes.get_xlabel(), axes.get_ylabel()]
        marks += sorted({type(child).__name__ for child in axes.get_children()})
    return marks


def _draw(figure: Any, options: dict[str, Any], rendition: str, path: str) -> None:
    kind, _, dpi = rendition.partition("@")
    options = {**options, **_saving_options(figure, kind), **({"dpi": int(dpi)} if dpi else {})}
    if dpi and kind not in _TIMELESS:
        _check_size(figure, int(dpi))
    parameters = sys.modules["matplotlib"].rcParams
    salt, parameters["svg.hashsalt"] = parameters["svg.hashsalt"], "vt-publish"
    try:
        with open(f"{path}.part", "wb", opener=unheard.opener) as file:
            savefig(figure, file, **options)
    finally:
        parameters["svg.hashsalt"] = salt
    unheard.replace(f"{path}.part", path)


def _saving_options(figure: Any, kind: str) -> dict[str, Any]:
    if kind in _TIMELESS and not kind_of(figure.canvas, "matplotlib.FigureCanvasCairo"):
        return {"format": kind, "metadata": dict(_TIMELESS[kind])}
    return {"format": kind, **(png.saving_options(figure) if kind == "png" else {})}


def _check_size(figure: Any, dpi: int) -> None:
    width, height = figure.get_size_inches()
    if width * height * dpi**2 > MOST_PIXELS:
        from .values import Refused

        most = int((MOST_PIXELS / (width * height)) ** 0.5)
        fact = f"at {dpi} dpi the figure has more than {MOST_PIXELS:,} pixels"
        raise Refused(fact, "too-large", f"Give dpi={most} or less, or make the figure smaller.")


def _defer(spare: _Spare, *, stay: bool) -> bool:
    """Have it drawn later, if that is safe: by this process if it can `stay`, else by a copy."""
    if sys.platform != "linux":
        return False
    if _step.locks is None or kernel_group is None or _step.count > _MOST_DEFERRED:
        return False
    import fcntl

    from . import forking

    with tracker.paused():
        if not forking.is_alone():
            return False
        if _step.pending is None:
            _step.pending = unheard.opener(os.path.join(display.folder, "pending"), _LOCKING)
            fcntl.flock(_step.pending, fcntl.LOCK_EX)
        if stay:
            _step.left.append(spare)
        elif process := forking.fork():
            os.setpgid(process, kernel_group)
        else:
            _draw_and_exit([spare], lambda: None)
        return True


def after_step(reply: Callable[[], None]) -> None:
    """Reply. If the step left drawing for this process, it then does that and ends."""
    if _step.left:
        _draw_and_exit(_step.left, reply)
    reply()


def _draw_and_exit(spares: list[_Spare], reply: Callable[[], None]) -> NoReturn:
    try:
        if sys.platform == "linux" and kernel_group is not None and _step.locks:
            import fcntl

            os.setpgid(0, kernel_group)  # Once it has the reply, the server kills the step's group.
            silence = unheard.opener(os.devnull, os.O_WRONLY)
            os.dup2(silence, 1)
            os.dup2(silence, 2)
            reply()
            os.nice(10)
            turn, gate = (unheard.opener(path, _LOCKING) for path in _step.locks)
            fcntl.flock(turn, fcntl.LOCK_EX)
            fcntl.flock(gate, fcntl.LOCK_SH)
            os.close(gate)
        for figure, canvas, options, files in spares:
            figure.set_canvas(canvas)
            for rendition, path in files.items():
                _draw(figure, options, rendition, path)
    finally:
        os._exit(0)
