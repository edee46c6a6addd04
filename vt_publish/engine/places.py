"""Which files belong to the machine and not to the work, and which do not matter at all."""

from __future__ import annotations

import os
import re
import sys

from vt_publish.project import within

_SYSTEM_FOLDERS = (
    *("/usr", "/lib", "/lib64", "/bin", "/sbin", "/etc", "/var/cache", "/var/lib", "/nix"),
    *("/System", "/Library", "/private/etc", "/opt/homebrew"),
    *filter(None, map(os.environ.get, ("SystemRoot", "ProgramFiles", "ProgramData"))),
    *(sys.prefix, sys.base_prefix, os.path.expanduser("~/Library/Caches")),
)
_LIBRARY = re.compile(
    r"[/\\](site|dist)-packages[/\\]|[/\\]lib[/\\](python3[\d.]*|R)[/\\]|\.(so(\.\d+)*|dll|dylib)$"
)
_NOISE = re.compile(
    r"""
    ^/etc/(ld\.so|passwd|group|hosts|resolv\.conf|nsswitch)
    | ^/dev/(?!shm/) | ^/dev/shm/(sem\.|psm_|__KMP|joblib_)
    | [/\\](__pycache__|fontconfig|mesa_shader_cache\w*)([/\\]|$)
    | [/\\]fontlist-v[^/\\]*$ | matplotlib[/\\]tex\.cache
    | [/\\]<[^/\\]*>$      # The name of a cell, which tracebacks look for.
    """,
    re.VERBOSE,
)
_BYTE_CODE = re.compile(r"__pycache__[/\\]([^/\\.]+)\.[^/\\]*\.pyc$")


def is_system(name: str) -> bool:
    """Such files count by their size and time, and are never published."""
    if not os.path.isabs(name):
        return False
    hidden = name.startswith(os.path.join(os.path.expanduser("~"), "."))
    return (
        hidden or bool(_LIBRARY.search(name)) or any(within(name, top) for top in _SYSTEM_FOLDERS)
    )


def is_noise(path: str) -> bool:
    # SQLite keeps these beside a database, only for a transaction.
    if path.endswith(("-journal", "-shm")) and os.path.isfile(path.rpartition("-")[0]):
        return True
    return _NOISE.search(path) is not None


def source_of(path: str) -> str | None:
    """The module that a file of byte code was compiled from."""
    cached = _BYTE_CODE.search(path)
    return f"{path[: cached.start()]}{cached[1]}.py" if cached else None
