"""What converted Python 2 code calls, where Python 3 would give another result: division, the text
of floats, printing, rounding, sorting with a comparison, and files that took any string.
"""

from __future__ import annotations

import functools
import importlib
import io
import math
import operator
import re
import sys
from typing import Any

_SHADOWS = ("abs", "bool", "max", "min", "pow", "round")  # NumPy once left these to Python.


def text(value: Any) -> str:
    """`str`, which kept twelve digits of a float, and did not name the types of NumPy's numbers."""
    if type(value) is float:
        digits = f"{value:.12g}"
        return f"{digits}.0" if digits.lstrip("-").isdigit() else digits
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    numpy = sys.modules.get("numpy")
    if isinstance(value, (list, tuple, dict)) and numpy and not numpy.__version__.startswith("1."):
        with numpy.printoptions(legacy="1.25"):
            return str(value)
    return str(value)


def public_names(module: str) -> dict[str, Any]:
    """What `from numpy import *` or `from pylab import *` gave."""
    found = importlib.import_module(module)
    names = getattr(found, "__all__", [name for name in vars(found) if name[0] != "_"])
    return {name: getattr(found, name) for name in names if name not in _SHADOWS}


class Printer:
    """`print`. After a statement's trailing comma, the space waits for the next item."""

    def __init__(self, is_statement: bool) -> None:
        self._is_statement = is_statement
        self._open_lines: list[Any] = []

    def __call__(self, *values: Any, end: str = "\n", file: Any = None, **options: Any) -> None:
        file, texts = file or sys.stdout, list(map(text, values))
        if file in self._open_lines:
            self._open_lines.remove(file)
            file.write(" " * bool(texts))
        if self._is_statement and end == " " and texts:
            self._open_lines += [] if texts[-1].endswith(("\n", "\t", "\r")) else [file]
            end = ""
        print(*texts, end=end, file=file, **options)

    def finish(self) -> None:
        """Another module may go on with the line."""
        if sys.stdout in self._open_lines:
            sys.stdout.write(" ")


class _Float(float):
    def __str__(self) -> str:
        return text(float(self))


def _for_format(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(_Float(item) if type(item) is float else item for item in value)
    if type(value) is dict:
        return dict(zip(value, _for_format(tuple(value.values()))))
    return _Float(value) if type(value) is float else value


def _is_numpys(member: Any) -> bool:
    return str(getattr(member, "__module__", "")).startswith("numpy")


def _is_whole(value: Any) -> bool:
    return isinstance(value, int) or (
        _is_numpys(type(value))
        and getattr(getattr(value, "dtype", None), "kind", "") in ("i", "u", "b")
    )


def _dividing(floor: Any, true: Any) -> Any:
    return lambda a, b: (floor if _is_whole(a) and _is_whole(b) else true)(a, b)


def _round(number: Any, digits: int = 0) -> float:
    """A float, with halves going away from zero."""
    import decimal

    if not math.isfinite(number):
        return float(number)
    exact, unit = decimal.Decimal(float(number)), decimal.Decimal(1).scaleb(-digits)
    return float(exact.quantize(unit, decimal.ROUND_HALF_UP, decimal.Context(prec=1000)))


def _order(cmp: Any = None, key: Any = None, reverse: bool = False) -> dict[str, Any]:
    if cmp is None:
        return {"key": key, "reverse": reverse}
    compared = functools.cmp_to_key(cmp)
    return {"key": lambda item: compared(key(item) if key else item), "reverse": reverse}


def _str(value: Any = "", *arguments: str, **options: str) -> str:
    return _decode(value, *arguments, **options) if arguments or options else text(value)


def _decode(value: Any, encoding: str = "utf-8", errors: str = "strict") -> str:
    """Text that a script takes for bytes is decoded already, unless its file was not UTF-8."""
    if isinstance(value, str):
        if not re.search("[\udc80-\udcff]", value):
            return value
        value = value.encode(errors="surrogateescape")
    return str(value, encoding, errors)


def _as_it_was(function: Any) -> Any:
    """A function that a script is about to call, if it is one of those that have changed."""
    if function is str:
        return _str
    if function is math.floor or function is math.ceil:  # Or their quotient would be whole.
        return lambda number: float(function(number))
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if name == "sort" and isinstance(owner, list):
        return lambda *arguments, **options: function(**_order(*arguments, **options))
    if name == "format" and isinstance(owner, str):
        return lambda *arguments, **named: function(*_for_format(arguments), **_for_format(named))
    if name in ("zeros", "ones", "empty", "linspace") and _is_numpys(function):
        return functools.partial(_with_whole_count, function, 2 if name == "linspace" else 0)
    return function


def _with_whole_count(function: Any, place: int, *arguments: Any, **options: Any) -> Any:
    """NumPy took floats for a number of elements."""

    def whole(count: Any) -> Any:
        if isinstance(count, (tuple, list)):
            return tuple(map(whole, count))
        return int(count) if isinstance(count, float) else count

    given = (whole(item) if number == place else item for number, item in enumerate(arguments))
    return function(*given, **options)


def _decoder(value: Any) -> Any:
    return functools.partial(_decode, value) if isinstance(value, str) else value.decode


class _Writer(io.BufferedWriter):
    def write(self, data: Any) -> int:
        return super().write(data.encode() if isinstance(data, str) else data)


def _open(name: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
    mode = mode.replace("U", "") or "r"
    if set(mode) in ({"w", "b"}, {"a", "b"}):
        return _Writer(io.FileIO(name, mode))
    if "b" not in mode:  # Any bytes would do, whatever their encoding.
        options = {"encoding": "utf-8", "errors": "surrogateescape", **options}
    return open(name, mode, *arguments, **options)


BUILTINS = {
    "_as_it_was_": _as_it_was,
    "_decoder_": _decoder,
    "_divide_": _dividing(operator.floordiv, operator.truediv),
    "_divide_in_place_": _dividing(operator.ifloordiv, operator.itruediv),
    "_for_format_": _for_format,
    "_import_all_": lambda module, space: space.update(public_names(module)),
    "cmp": lambda a, b: int(a > b) - int(a < b),
    "file": _open,
    "open": _open,
    "round": _round,
    "sorted": lambda items, *arguments, **options: sorted(items, **_order(*arguments, **options)),
}
