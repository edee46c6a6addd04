"""Let kernels import what conf.py put on `sys.path`, as autodoc can."""

from __future__ import annotations

import contextlib
import os
import site
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from vt_publish.project import within


@contextlib.contextmanager
def shared_with_kernels(added: Sequence[str]) -> Iterator[None]:
    """Kernels get their caller's environment, so for a while it names the added folders."""
    before = os.environ.get("PYTHONPATH")
    if not added:
        yield
        return
    os.environ["PYTHONPATH"] = os.pathsep.join([*added, *([before] if before else [])])
    try:
        yield
    finally:
        if before is None:
            del os.environ["PYTHONPATH"]
        else:
            os.environ["PYTHONPATH"] = before


def added_folders() -> list[str]:
    """The entries of `sys.path` that Python did not put there itself."""
    folders = [os.path.abspath(entry) for entry in sys.path]
    main = vars(sys.modules["__main__"])
    script = None if main.get("__spec__") else main.get("__file__")
    first = os.path.dirname(os.path.realpath(script)) if script else os.getcwd()
    usual = [first] * (not sys.flags.safe_path) + os.environ.get("PYTHONPATH", "").split(os.pathsep)
    for packages in site.getsitepackages():
        for path in Path(packages).glob("*.pth"):
            usual += path.read_text(encoding="utf-8", errors="replace").splitlines()
    for entry in filter(None, usual):
        with contextlib.suppress(ValueError):
            folders.remove(os.path.abspath(entry))
    return [folder for folder in folders if os.path.isdir(folder) and not is_installed(folder)]


def is_installed(path: str) -> bool:
    """Whether a path belongs to Python or its installed packages."""
    homes = (os.path.dirname(os.__file__), *site.getsitepackages(), site.getusersitepackages())
    return any(within(path, home) for home in homes)
