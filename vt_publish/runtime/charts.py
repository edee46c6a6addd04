"""Plotly and Altair charts, as interactive HTML together with real images."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from typing import Any

from . import display, mime
from .tracking import tracker

renditions: list[str] = []
_PIXELS_PER_INCH = 96


def install() -> None:
    from .imports import after_import

    def adopt(module: Any) -> None:
        module.BaseFigure.show = lambda chart, *_, **__: display.publish(bundle(chart) or {})

    after_import("plotly.basedatatypes", adopt)


def bundle(chart: Any) -> dict[str, Any] | None:
    """A chart as display data, or None for any other object."""
    names = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(chart).__mro__}
    if ("plotly", "BaseFigure") in names:
        name = _name(chart.to_json())
        html = chart.to_html(full_html=False, include_plotlyjs="cdn", div_id=name)
        return _bundle(
            name,
            html,
            lambda path, kind, scale: chart.write_image(path, format=kind, scale=scale),
            "Plotly draws images with Kaleido and Chrome: pip install kaleido",
        )
    if ("altair", "TopLevelMixin") in names:
        name = _name(chart.to_json())
        return _bundle(
            name,
            chart.to_html(fullhtml=False, output_div=name),
            lambda path, kind, scale: chart.save(path, format=kind, scale_factor=scale),
            "Altair draws images with vl-convert: pip install vl-convert-python",
        )
    return None


def _name(specification: str) -> str:
    return f"chart-{hashlib.sha256(specification.encode()).hexdigest()[:12]}"


def _bundle(name: str, html: str, draw: Callable[..., Any], remedy: str) -> dict[str, Any]:
    files, problem = {}, ""
    try:
        with tracker.paused():
            for rendition in renditions:
                kind, _, dpi = rendition.partition("@")
                path = os.path.join(display.folder, f"{name}.{rendition}")
                draw(path, kind, int(dpi) / _PIXELS_PER_INCH if dpi else 1)
                files[rendition] = path
    except Exception:  # Each library has errors of its own for a missing renderer.
        problem = remedy
    image = {"files": files, "html": html, "problem": problem, "drawable": not problem}
    return {mime.IMAGE: {**image, "dpi": _PIXELS_PER_INCH, "names": []}}
