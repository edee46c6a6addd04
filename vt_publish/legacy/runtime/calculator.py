"""The pythoncalc package."""

from __future__ import annotations

import operator

from .calls import Call, ModuleError
from .kinds import Library

library = Library("pythoncalc")

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


@library.define(
    "PythonCalc", {"value1": "Float", "value2": "Float", "op": "String"}, {"value": "Float"}
)
def _calculate(call: Call) -> None:
    """Adds, subtracts, multiplies or divides two numbers."""
    first, second, sign = float(call.get("value1")), float(call.get("value2")), call.get("op")
    if sign not in _OPERATORS:
        raise ModuleError(call, f'"{sign}" is none of the operations {" ".join(_OPERATORS)}')
    call.set("value", _OPERATORS[sign](first, second))
