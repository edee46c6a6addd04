"""What old scripts import from the original, and from libraries that have dropped it since."""

from __future__ import annotations

import functools
import importlib
import importlib.machinery
import importlib.util
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

from ...runtime.flow import commands
from .calls import ModuleError, new_file
from .constants import PATHS, PathObject, Stream
from .tables import TableObject

InvalidOutput = object()

_MENDED = {
    "plots": r"\b(import|from)\b.*\b(matplotlib|pylab)\b",
    "scenes": r"\b(import|from)\b.*\bvtk|\.vtkInstance\b",
    "learning": r"\b(import|from)\b.*\bsklearn\b",
}
_NUMPY_NAMES = {
    "NaN": "nan",
    "NAN": "nan",
    "Inf": "inf",
    "Infinity": "inf",
    "float_": "float64",
    "product": "prod",
    "alltrue": "all",
    "sometrue": "any",
    "round_": "round",
    "trapz": "trapezoid",
    "in1d": "isin",
    "row_stack": "vstack",
    "mat": "asmatrix",
}
_ROOTS = ("vistrails", "core", "packages")  # The last two from before there was the first.


class Silent:
    """A log that takes anything."""

    def __getattr__(self, name: str) -> Any:
        return lambda *arguments, **options: None


class FilePool:
    def create_file(self, suffix: str = "", prefix: str = "file") -> PathObject:
        return new_file(suffix, prefix)

    def create_directory(self, suffix: str = "", prefix: str = "") -> PathObject:
        return PathObject(commands.work_folder())

    def guess_suffix(self, name: str) -> str:
        return os.path.splitext(name)[1]

    def make_local_copy(self, name: str) -> PathObject:
        return PathObject(shutil.copy(name, commands.work_folder()))


class _Registry:
    """Scripts asked it for a module's class, to hand on a file or one of VTK's objects."""

    def get_descriptor_by_name(self, package: str, name: str, *_: Any, **__: Any) -> Any:
        if name not in PATHS and not name.startswith("vtk"):
            raise LookupError(f"the module {name} was part of the old engine, which is not here")
        return SimpleNamespace(module=PathObject if name in PATHS else _Wrapper)


class _Wrapper:
    def __init__(self, instance: Any = None, module_id: Any = None) -> None:
        self.vtkInstance = instance

    @classmethod
    def wrapperModule(cls, name: str, instance: Any) -> _Wrapper:
        return cls(instance)


registry = _Registry()


def install(source: str) -> None:
    """Mend the libraries that this script mentions. No other is imported."""
    if _finder not in sys.meta_path:  # After the author's own modules, which may have these names.
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder) + 1, _finder)
    code = re.sub(r"#.*", "", source)
    for home, mention in _MENDED.items():
        if re.search(mention, code):
            importlib.import_module(f".{home}.mending", __package__).install()
    for mention, mend in (
        (r"\b(import|from)\b.*\bnumpy\b|\b(numpy|np)\.\w|\bfromstring\b", _mend_numpy),
        (r"\bcsv\b", _mend_csv),
        (r"\bstring\b", _mend_string),
        (r"\bclock\b", lambda: vars(time).setdefault("clock", time.process_time)),
    ):
        if re.search(mention, code):
            mend()


@functools.cache
def _mend_numpy() -> None:
    if importlib.util.find_spec("numpy") is None:
        return
    numpy: Any = importlib.import_module("numpy")
    for builtin in (int, float, complex, bool, object, str):
        vars(numpy).setdefault(builtin.__name__, builtin)
    for old, new in _NUMPY_NAMES.items():
        if old not in vars(numpy) and new in vars(numpy):
            setattr(numpy, old, getattr(numpy, new))
            numpy.__all__.append(old)
    from_text = numpy.fromstring

    def fromstring(data: Any, dtype: Any = float, count: int = -1, sep: str = "") -> Any:
        if sep:
            return from_text(data, dtype, count, sep=sep)
        content = data.encode("latin-1") if isinstance(data, str) else data
        return numpy.frombuffer(content, dtype, count).copy()

    numpy.fromstring = fromstring


@functools.cache
def _mend_csv() -> None:
    """Its files had to be opened as binary."""
    csv: Any = importlib.import_module("csv")
    reader = csv.reader

    def read(lines: Any, *arguments: Any, **options: Any) -> Any:
        texts = (x.decode(errors="replace") if isinstance(x, bytes) else x for x in lines)
        return reader(texts, *arguments, **options)

    csv.reader = read


@functools.cache
def _mend_string() -> None:
    methods = "split strip lstrip rstrip upper lower replace find rfind count zfill capitalize"
    string = importlib.import_module("string")
    vars(string).update(
        {name: getattr(str, name) for name in methods.split()},
        join=lambda words, sep=" ": sep.join(words),
        atoi=int,
        atof=float,
        **{
            case: getattr(string, f"ascii_{case}") for case in ("letters", "lowercase", "uppercase")
        },
    )


def _generator(module: Any, generator: Iterator[Any], port: str, **_: Any) -> Stream:
    """The old engine's lazy list, made at once: each true step leaves an item on the port."""
    items = Stream()
    while next(generator, None) is not None:
        items.append(module.get_output(port))
    return items


def _contents() -> dict[str, dict[str, Any]]:
    window = SimpleNamespace(file_pool=FilePool())
    paths = dict.fromkeys(("PathObject", *PATHS), PathObject)
    wrappers = dict.fromkeys(("vtkBaseModule", "VTKInstanceWrapper"), _Wrapper)
    return {
        "core.modules.vistrails_module": {
            "ModuleError": ModuleError,
            "InvalidOutput": InvalidOutput,
            **{name: type(name, (), {}) for name in ("Module", "NotCacheable")},
        },
        "core.modules.basic_modules": {"Generator": _generator, **paths},
        "core.modules.module_registry": {
            "registry": registry,
            "get_module_registry": lambda: registry,
        },
        **{
            f"packages.vtk.{home}": wrappers
            for home in ("base_module", "wrapper", "vtk_wrapper", "vtk_wrapper.wrapper")
        },
        "core.debug": dict.fromkeys(("log", "debug", "warning", "critical"), Silent().write),
        "packages.tabledata.common": {"TableObject": TableObject},
        "packages.spreadsheet.spreadsheet_controller": {
            "spreadsheetController": SimpleNamespace(findSpreadsheetWindow=lambda: window)
        },
    }


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        root = name.partition(".")[0]
        parent = sys.modules.get(root)
        if root not in _ROOTS or (parent is not None and parent.__loader__ is not _finder):
            return None
        inner = self._inner(name)
        if inner and not any(f"{known}.".startswith(f"{inner}.") for known in _contents()):
            raise ModuleNotFoundError(f"{name} was part of the old engine, which is not here")
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_contents().get(self._inner(module.__name__), {}))

    def _inner(self, name: str) -> str:
        return name.removeprefix("vistrails").lstrip(".")


_finder: Any = _Finder()
