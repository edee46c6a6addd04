"""Loading packages of modules in this process, as a kernel would, to learn their ports.

A kernel is new after every edit. This process is not, so it forgets the files that have changed.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from vt_publish.errors import VtError
from vt_publish.project import within
from vt_publish.runtime.flow import registry
from vt_publish.runtime.values import Refused
from vt_publish.stamps import Signature, signature

_when_loaded: dict[str, Signature] = {}  # By path.


@contextlib.contextmanager
def loading(project: Path) -> Iterator[None]:
    """Around calls to the registry. Its refusals are raised as our own errors."""
    for identifier, path in registry.local_files().items():
        if not within(path, str(project)) or _when_loaded.get(path) != signature(path):
            registry.forget(identifier)
            _when_loaded.pop(path, None)
    sys.path.insert(0, str(project))
    try:
        yield
    except Refused as refusal:
        raise VtError(str(refusal), refusal.code, refusal.remedy) from None
    finally:
        sys.path.remove(str(project))
        for path in registry.local_files().values():
            _when_loaded.setdefault(path, signature(path))
