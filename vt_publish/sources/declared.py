"""The files that `inputs=` names."""

from __future__ import annotations

import functools
import glob
import os
from collections.abc import Iterator
from pathlib import Path

from vt_publish.disk import Disk, is_by_product
from vt_publish.project import PRIVATE_FOLDER
from vt_publish.references import Reference
from vt_publish.sources import confinement

# Other hidden files may be data, as in a Zarr store.
_HIDDEN_CLUTTER = (PRIVATE_FOLDER, ".git", ".DS_Store", ".ipynb_checkpoints")


def declared_inputs(reference: Reference, disk: Disk) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Their absolute paths, and a warning for each pattern that matches nothing.

    What a build writes would never let the result be fresh. So the document never counts, and its
    by-products only if they are named outright.
    """
    base = os.path.realpath(reference.folder)
    files: set[str] = set()
    warnings = []
    for pattern in reference.inputs:
        found = list(_matches(base, pattern, disk))
        if not found:
            warnings.append(f"inputs= names {pattern}, which matches no file here")
        for path in found:
            files.update([path] if os.path.isfile(path) else _files_below(path, disk))
    files.discard(os.path.realpath(reference.origin.file))
    for path in () if reference.trusted else files:
        confinement.check_path(path, disk.project)
    return tuple(sorted(files)), tuple(warnings)


def _matches(base: str, pattern: str, disk: Disk) -> Iterator[str]:
    for folder in _folders_searched(base, pattern):
        disk.rely_on(folder)
    if disk.status(path := os.path.normpath(os.path.join(base, pattern))):
        yield path
        return
    spelled_out = set(pattern.split("/"))
    siblings = functools.cache(lambda folder: set(disk.names(str(folder)) or ()))
    for name in glob.glob(pattern, root_dir=base, recursive=True):
        steps = (Path(name), *Path(name).parents)
        if not any(
            _is_ours(step.name, siblings(base / step.parent))
            for step in steps
            if step.name not in spelled_out
        ):
            yield os.path.normpath(os.path.join(base, name))


def _files_below(path: str, disk: Disk) -> Iterator[str]:
    for folder, folders, names in os.walk(path):
        disk.rely_on(folder)
        siblings = set(names)
        folders[:] = [name for name in folders if not _is_ours(name, siblings)]
        yield from (os.path.join(folder, name) for name in names if not _is_ours(name, siblings))


def _is_ours(name: str, siblings: set[str]) -> bool:
    return name in _HIDDEN_CLUTTER if name.startswith(".") else is_by_product(name, siblings)


def _folders_searched(base: str, pattern: str) -> list[str]:
    """The folders in which a new file could match the pattern."""
    parts = pattern.split("/")
    prefixes = ["/".join(parts[:count]) + "/" for count in range(1, len(parts))]
    found = (
        name for prefix in prefixes for name in glob.glob(prefix, root_dir=base, recursive=True)
    )
    return [base, *(os.path.normpath(os.path.join(base, name)) for name in found)]
