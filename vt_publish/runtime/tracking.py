"""What Python itself can tell about a step's inputs.

Where the warden listens to system calls, it logs the files, and these hooks add what it cannot
know: who listed a folder and for which pattern, and which sizes, times and variables the author's
code asked for. Elsewhere they log the files too, but miss native code and child processes.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import callers, imports
from .accesses import PAUSE, RESUME, SECTION, Accesses, normalise, operation
from .status import signature

_CHANGES = {"os.remove": 1, "os.rmdir": 1, "os.mkdir": 1, "os.truncate": 1, "os.rename": 2}
_SPAWNS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty")
_GLOBS = ("glob.glob", "pathlib.Path.glob", "pathlib.Path.rglob")
_LISTINGS = ("os.listdir", "os.scandir")
_OTHER_TOUCHES = ("open", "sqlite3.connect", "os.link", "shutil.rmtree")
_EVENTS = {*_OTHER_TOUCHES, *_CHANGES, *_SPAWNS, *_GLOBS, *_LISTINGS}
_ASKED = ("asked", "sizes", "times", "listed", "sizes within", "times within")
_FONTS = "fontTools.subset"
_OPENERS = (
    *("pathlib", "pathlib._local", "pathlib._abc", "codecs"),
    *("inspect", "linecache", "tokenize"),
)
_LISTERS = ("os", "glob", "pathlib", "pathlib._local", "pathlib._abc")
_ENVIRON_PLUMBING = ("os", "_collections_abc", "collections.abc", "posixpath", "ntpath")


class Tracker:
    def __init__(self) -> None:
        self.log: Accesses | None = None
        self.native = False
        self.patterns: set[str] = set()  # A glob that began in one step may go on in the next.
        self._section = ""
        self._notes: dict[str, list[dict[str, Any]]] = {}
        self._reset()

    def _reset(self) -> None:
        self.listings: dict[str, dict[str, int]] = {}
        self.asked: dict[str, set[str]] = {what: set() for what in _ASKED}
        self.texts: set[str] = set()  # Python files that were read, and not just imported.
        self.variables: set[str] = set()
        self.spawned = False
        imports.local_modules.clear()
        imports.not_found.clear()
        imports.sought.clear()

    def install(self, native: bool) -> None:
        self.native = native

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _EVENTS:  # Even `id()` comes here, and a method would take twice as long.
                self._audit(event, arguments)

        sys.addaudithook(audit)
        if not native:
            imports.before_import(_FONTS, _keep_lxml_unloaded)
        for name in ("stat", "lstat", "access"):
            self._wrap_probe(os, name)
        for name in ("exists", "isfile", "isdir"):  # On Windows these do not go through os.stat.
            if sys.platform == "win32":
                self._wrap_probe(os.path, name)
        get = type(os.environ).__getitem__

        def getitem(environ: Any, key: Any) -> Any:
            if self.log and not self.log.paused and callers.asked_by_author(_ENVIRON_PLUMBING):
                self.variables.add(os.fsdecode(key))
            return get(environ, key)

        type(os.environ).__getitem__ = getitem  # type: ignore[method-assign]

    def begin(self, ignored: list[str], view: list[str] | None) -> None:
        self._reset()
        self.log = Accesses(ignored, view)
        self._section, self._notes = "", {}

    def section(self, name: str) -> None:
        """Log what follows under this name."""
        assert self.log is not None
        self._close_section()
        self._section = name
        self.log.section(name)
        signature(SECTION + name)

    def end(self) -> dict[str, Any]:
        assert self.log is not None
        log, self.log = self.log, None
        self._close_section()
        return {**log.to_json(), "notes": self._notes, "patterns": sorted(self.patterns)}

    def _close_section(self) -> None:
        notes = {
            "listings": self.listings,
            **{what: sorted(paths) for what, paths in self.asked.items()},
            "texts": sorted(self.texts),
            "variables": sorted(self.variables),
            "spawned": self.spawned,
            "modules": list(imports.local_modules),
            "not_found": list(imports.not_found),
            "sought": sorted(imports.sought),
        }
        if any(notes.values()):
            self._notes.setdefault(self._section, []).append(notes)
        self._reset()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out what we ourselves touch on the author's behalf."""
        log = self.log
        if log is None or log.paused:
            yield
            return
        log.paused = True
        signature(PAUSE)
        try:
            yield
        finally:
            signature(RESUME)
            log.paused = False

    def _wrap_probe(self, module: Any, name: str) -> None:
        original: Callable[..., Any] = getattr(module, name)

        def probe(path: Any, *arguments: Any, **options: Any) -> Any:
            if self.log and options.get("dir_fd") is None and (full := self._wanted(path)):
                self._note("probe", full)
                for what in callers.asked_for() if name == "stat" else ():
                    self.asked[what].add(normalise(full))
            return original(path, *arguments, **options)

        wrapper = functools.wraps(original)(probe)
        for group in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if original in group:
                group.add(wrapper)
        setattr(module, name, wrapper)

    def _wanted(self, path: Any) -> str | None:
        if self.log is None or not isinstance(path, (str, bytes, os.PathLike)):
            return None
        try:
            text = os.fsdecode(path)
            full = text if os.path.isabs(text) else os.path.join(os.getcwd(), text)
        except OSError:
            return None
        return full if self.log.wants(full) else None

    def _note(self, action: str, path: str) -> None:
        log = self.log
        if self.native or log is None:
            return
        self.log = None  # Logging touches files itself.
        try:
            allowed = log.note(action, path)
        finally:
            self.log = log
        if not allowed:
            raise PermissionError(13, "Permission denied", path)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.log is None or self.log.paused:
            return
        if event in _SPAWNS:
            self.spawned = self.spawned or not callers.called_from(
                "platform", "ctypes.util", "matplotlib"
            )
        elif event in _GLOBS:
            parts = os.fsdecode(arguments[event != "glob.glob"]).replace(os.sep, "/").split("/")
            self.patterns.update(p for p in parts if event != "glob.glob" or set(p) & set("*?["))
            if event.endswith("rglob"):
                self.patterns.add("**")
            if parts[-1] == "**":  # There it matches files too.
                self.patterns.add("*")
        elif event in _LISTINGS:
            self._listed("." if arguments[0] is None else arguments[0])
        elif not self.native:
            self._touched(event, arguments)
        if (
            event == "open"
            and str(arguments[0]).endswith(".py")
            and callers.asked_by_author(_OPENERS)
        ):
            self.texts.update(map(normalise, filter(None, [self._wanted(arguments[0])])))

    def _listed(self, folder: Any) -> None:
        if path := self._wanted(folder):
            frame = next(callers.frames())
            caller = frame.f_globals.get("__name__", "")
            if caller == "pkgutil" and callers.asked_by_author(("pkgutil",)):
                purpose = "all"
            elif "importlib" in caller or caller in ("pkgutil", "pkg_resources"):
                purpose = "import"
            elif callers.is_globbing(frame):
                purpose = "glob"
            else:
                purpose = "all"
            counts = self.listings.setdefault(normalise(path), {})
            counts[purpose] = counts.get(purpose, 0) + 1
            if callers.asked_by_author(_LISTERS):
                self.asked["listed"].add(normalise(path))
            if imports.is_authors(frame.f_code.co_filename):
                for what in callers.asked_of_entries(frame.f_code):
                    self.asked[what].add(normalise(path))
            self._note("list", path)

    def _touched(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _CHANGES:
            action, paths = "write", arguments[: _CHANGES[event]]
            if event != "os.truncate" and arguments[-1] not in (-1, None):
                return  # Relative to a folder that we cannot name.
        elif event == "open":
            action, paths = operation(arguments[2]), arguments[:1]
        elif event == "os.link":
            action, paths = "link", arguments[:1]
        elif event == "shutil.rmtree":  # It removes by such folders.
            top, known = self._wanted(arguments[0]), tuple(self.log.files if self.log else ())
            action = "write"
            paths = tuple(p for p in known if top and p.startswith(normalise(top) + os.sep))
        else:
            action, paths = "update", _database_files(arguments[0])
        for path in filter(None, map(self._wanted, paths)):
            self._note(action, path)


def _keep_lxml_unloaded() -> None:
    """Drawing a PDF loads lxml through fontTools, which reads no file with it.

    A loaded native reader makes a step depend on every file. So lxml is taken off the list of
    modules again; whoever imports it later gets the same module, and puts it back.
    """
    was_loaded = "lxml.etree" in sys.modules

    def unload(_: Any) -> None:
        if not was_loaded and "lxml.etree" in sys.modules:
            del sys.modules["lxml.etree"], sys.modules["lxml"].etree

    imports.after_import(_FONTS, unload)


def _database_files(database: Any) -> tuple[str, ...]:
    name = os.fsdecode(database)
    if name.startswith("file:"):
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        name = url2pathname(urlsplit(name).path)
    return () if name in ("", ":memory:") else (name, f"{name}-wal")


tracker = Tracker()
