"""The files that `inputs=` names."""

from __future__ import annotations

import glob
import os

from vt_publish.disk import Disk
from vt_publish.references import Reference
from vt_publish.sources import confinement


def declared_inputs(reference: Reference, disk: Disk) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Their absolute paths, and a warning for each pattern that matches nothing."""
    base = os.path.realpath(reference.folder)
    files: set[str] = set()
    warnings = []
    for pattern in reference.inputs:
        for folder in _folders_searched(base, pattern):
            disk.rely_on(folder)
        is_literal = disk.status(os.path.normpath(os.path.join(base, pattern)))
        found = [pattern] if is_literal else glob.glob(pattern, root_dir=base, recursive=True)
        if not found:
            warnings.append(f"inputs= names {pattern}, which matches no file here")
        for path in (os.path.normpath(os.path.join(base, name)) for name in found):
            files.update([path] if os.path.isfile(path) else [])
            for folder, _, names in os.walk(path):
                disk.rely_on(folder)
                files.update(os.path.join(folder, name) for name in names)
    for path in () if reference.trusted else files:
        confinement.check_path(path, disk.project)
    return tuple(sorted(files)), tuple(warnings)


def _folders_searched(base: str, pattern: str) -> list[str]:
    """The folders in which a new file could match the pattern."""
    parts = pattern.split("/")
    prefixes = ["/".join(parts[:count]) + "/" for count in range(1, len(parts))]
    found = (
        name for prefix in prefixes for name in glob.glob(prefix, root_dir=base, recursive=True)
    )
    return [base, *(os.path.normpath(os.path.join(base, name)) for name in found)]
