"""Papers written for the original packages: their settings, and what they took for granted."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template

from vt_publish_latex.requests import Reading, unescape

_OPTIONS = re.compile(r"\b(vtid|host|db)\s*=|\.(vt|vtl|xml)\b", re.IGNORECASE)
_DEFAULTS = {"path": "", "download": "", "pythonpath": "python", "env": ""}
_LOADED_FOR_THEM = {"hyperref": r"\\(href|url|autoref|hypersetup)\b", "ifthen": r"\\ifthenelse\b"}


def packages(reading: Reading, sources: Iterable[Path]) -> list[str]:
    """Those that the original loaded and an old paper uses. Newer papers load their own."""
    is_old = any(reading.settings.get(name, value) != value for name, value in _DEFAULTS.items())
    if not is_old and not any(_OPTIONS.search(request.options) for request in reading.requests):
        return []
    files = (path for path in sources if path.suffix == ".tex" and path.is_file())
    text = "\n".join(path.read_text(encoding="utf-8", errors="replace") for path in files)
    text = re.sub(r"(?<!\\)%.*", "", text)
    found = [name for name, pattern in _LOADED_FOR_THEM.items() if re.search(pattern, text)]
    if not re.search(r"\\(href|autoref|hypersetup)\b", text):
        return ["url" if name == "hyperref" else name for name in found]
    return found


@contextlib.contextmanager
def environment(reading: Reading) -> Iterator[None]:
    r"""Apply `\vistrailsenv`: words NAME=value, where $NAME stands for the value so far."""
    words = unescape(reading.settings.get("env", "")).split()
    pairs = [word.split("=", 1) for word in words if re.match(r"\w+=", word)]
    before = {name: os.environ.get(name) for name, _ in pairs}
    for name, value in pairs:
        os.environ[name] = Template(value).safe_substitute({name: "", **os.environ})
    try:
        yield
    finally:
        for name, earlier in before.items():
            if earlier is None:
                del os.environ[name]
            else:
                os.environ[name] = earlier
