"""The Python that runs the author's code, and what is installed in it. Nothing here starts it."""

from __future__ import annotations

import os
import re
import shutil
import site
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from vt_publish.disk import Disk
from vt_publish.errors import Location, VtError, shorten
from vt_publish.project import SETTINGS_FILE
from vt_publish.settings import Settings

# These differ from one shell or host program to the next, and say nothing about a computation.
_PASSING = re.compile(
    r"_|OLDPWD|PWD|SHLVL|COLUMNS|LINES|MAKE(FLAGS|LEVEL)|MFLAGS|PYTEST_CURRENT_TEST|JPY_\w+"
    r"|VT_PUBLISH_(?!PORTABLE)\w+|HYPERFINE_\w+"
)


def is_passing(variable: str) -> bool:
    return _PASSING.fullmatch(variable) is not None


def kernel_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The caller's environment as a kernel gets it: also without our own settings and secrets."""
    kept = {name: value for name, value in environ.items() if not is_passing(name)}
    if paths := kept.get("PYTHONPATH"):  # The kernel starts in another folder.
        kept["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
    return kept


def find_python(settings: Settings, disk: Disk) -> str:
    """The setting, else the active environment, else the project's .venv, else our own."""
    if settings.python:
        path = settings.project / os.path.expanduser(settings.python)
        found = _python_in(path, disk) or shutil.which(str(path)) or shutil.which(settings.python)
        return os.path.abspath(found or path)  # Only running code needs it to be there.
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    for folder in filter(None, (active, str(settings.project / ".venv"), sys.prefix)):
        found = _python_in(Path(folder), disk)
        if found and (folder != sys.prefix or os.path.samefile(found, sys.executable)):
            return found
    return sys.executable


def require_python(python: str, project: Path) -> None:
    if not os.path.isfile(python):
        raise VtError(
            f"there is no Python at {shorten(python)}",
            "no-python",
            "Set python to an environment's folder or to its interpreter, or remove the line.",
            Location(str(project / SETTINGS_FILE)),
        )


def _python_in(folder: Path, disk: Disk) -> str | None:
    names = ("Scripts/python.exe", "python.exe") if sys.platform == "win32" else ("bin/python",)
    return next((str(folder / name) for name in names if disk.status(str(folder / name))), None)


def site_folders(python: str) -> list[str]:
    """Where that Python most likely keeps its packages."""
    folder = Path(python).parent
    prefix = folder.parent if folder.name in ("bin", "Scripts") else folder
    if prefix == Path(sys.prefix):
        return [*site.getsitepackages(), site.getusersitepackages()]
    return [*map(str, prefix.glob("lib/python*/site-packages")), str(prefix / "Lib/site-packages")]


def canonical(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def installed(sites: Iterable[str], disk: Disk) -> dict[str, tuple[str, str]]:
    """Each distribution's version and metadata folder, by name."""
    found: dict[str, tuple[str, str]] = {}
    for folder in sites:
        for name in sorted(disk.names(folder) or ()):
            if parts := re.fullmatch(r"([^-]+)-([^-]+)(-py.*)?\.(dist|egg)-info", name):
                found.setdefault(canonical(parts[1]), (parts[2], os.path.join(folder, name)))
    return found
