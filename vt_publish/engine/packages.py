"""Which distributions a step used: those whose modules it loaded, and all that they require.

Going by requirements makes the answer the same whether a dependency was loaded early, late, or by
the kernel itself.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from vt_publish.disk import Disk
from vt_publish.environment import canonical, installed

Distributions = dict[str, tuple[str, str]]


def used(modules: Iterable[str], sites: Sequence[str], disk: Disk) -> Distributions:
    """Each one's version and metadata folder, by name."""
    everything = installed(sites, disk)
    providers = _providers(tuple(everything.items()))
    waiting = [name for module in modules for name in providers.get(module, ())]
    found: Distributions = {}
    for name in waiting:
        if name in everything and name not in found:
            found[name] = everything[name]
            waiting += _requirements(found[name][1])
    return found


@functools.lru_cache(maxsize=4)
def _providers(everything: tuple[tuple[str, tuple[str, str]], ...]) -> dict[str, list[str]]:
    """importlib.metadata answers this too, but takes ten times as long."""
    providers = defaultdict(list)
    for name, (_, folder) in everything:
        listed = _text(Path(folder, "top_level.txt")) or _text(Path(folder, "RECORD"))
        for module in set(re.findall(r"^\w+(?![\w-])", listed, re.MULTILINE)) | {
            name.replace("-", "_")
        }:
            providers[module].append(name)
    return providers


@functools.lru_cache(maxsize=1024)
def _requirements(folder: str) -> list[str]:
    lines = re.findall(
        r"^Requires-Dist: *([\w.-]+)(.*)", _text(Path(folder, "METADATA")), re.MULTILINE
    )
    return [canonical(name) for name, condition in lines if "extra" not in condition]


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
