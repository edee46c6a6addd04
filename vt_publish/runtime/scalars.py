"""Single values as plain data: the JSON form of `vt_publish.outputs.Scalar`."""

from __future__ import annotations

import datetime
import math
from typing import Any

_EXACT = ("decimal.Decimal", "builtins.complex")


def kind_of(value: Any, *names: str) -> str | None:
    """Which of these "library.Class" names the value is an instance of, without importing any."""
    for kind in type(value).__mro__:
        name = f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"
        if name in names:
            return name
    return None


def is_scalar(value: Any) -> bool:
    return (
        value is None
        or type(value) in (bool, int, float, str)
        or isinstance(value, (datetime.date, datetime.time, datetime.timedelta))
        or kind_of(value, *_EXACT, "numpy.generic", "fractions.Fraction") is not None
    )


def scalar(value: Any) -> Any:
    if value is None or type(value) in (bool, str):
        return value
    if type(value) is int:
        return value if value.bit_length() < 4000 else ["object", "a very large number"]
    if type(value) is float:
        return value if math.isfinite(value) else ["float", repr(value)]
    if kind_of(value, "pandas.NAType", "pandas.NaTType"):
        return None
    if kind_of(value, "numpy.generic") and value.dtype.kind in "biufcU" and value.itemsize:
        plain = value.item()
        return scalar(float(plain) if kind_of(plain, "numpy.floating") else plain)
    for kind in (datetime.datetime, datetime.date, datetime.time):
        if isinstance(value, kind):
            return [kind.__name__, kind.isoformat(value)]  # type: ignore[arg-type]
    exact = kind_of(value, *_EXACT)
    return [exact.partition(".")[2].lower() if exact else "object", str(value)]
