"""The control flow package: branches, loops, folds and products of lists."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import basic
from .calls import Call, ModuleError
from .evaluating import Controlled, output_of, repeat
from .kinds import VARIANT, Library, Port
from .modules import SELF

library = Library("control_flow")
library.add(dataclasses.replace(basic.join_list, name="ListOfElements"))

_FUNCTION = "FunctionPort"
_LEAST_AREA = 200_000
_OWN_PRODUCT = Port("String", default=SELF)


def _define(
    name: str, inputs: dict[str, Any], result: str, *controls: str
) -> Callable[[Callable[[Call], Any]], None]:
    """`compute` returns the value for the port "Result"."""

    def add(compute: Callable[[Call], Any]) -> None:
        ports = {**dict.fromkeys(controls, "Module"), **inputs}
        options = {"controls": controls, "product": "Result", "doc": compute.__doc__ or ""}
        library.define(name, ports, {"Result": result}, **options)(
            lambda call: call.set("Result", compute(call))
        )

    return add


@library.define(
    "If",
    {
        "Condition": "Boolean",
        **dict.fromkeys(("TruePort", "FalsePort"), "Module"),
        **dict.fromkeys(("TrueOutputPorts", "FalseOutputPorts"), "List"),
    },
    {"Result": VARIANT},
    controls=("TruePort", "FalsePort"),
    product="Result",
)
def _if(call: Call) -> None:
    """Runs only the chosen module. The result is its listed outputs, bare if there is one."""
    side = "True" if call.get("Condition") else "False"
    for chosen in call.all(f"{side}Port") or [call.get(f"{side}Port")]:
        outputs = chosen.outputs()
        if call.has(f"{side}OutputPorts"):
            ports = call.get(f"{side}OutputPorts")
            values = [output_of(chosen.module, outputs, port) for port in ports]
            call.set("Result", values[0] if len(values) == 1 else values)


@_define("Default", {"Input": VARIANT, "Default": VARIANT}, VARIANT)
def _default(call: Call) -> Any:
    """`Input` if it has a value, else `Default`."""
    return call.get("Input" if call.has("Input") else "Default")


@library.define(
    "ExecuteInOrder", {"module1": "Module", "module2": "Module"}, controls=("module1", "module2")
)
def _in_order(call: Call) -> None:
    """Runs one module, and then the other."""
    for controlled in (*call.all("module1"), *call.all("module2")):
        controlled.outputs()


@_define(
    "While",
    {
        "OutputPort": _OWN_PRODUCT,
        "ConditionPort": "String",
        "MaxIterations": Port("Integer", default=20),
        **dict.fromkeys(("StateInputPorts", "StateOutputPorts"), "List"),
        "Delay": "Float",
    },
    VARIANT,
    _FUNCTION,
)
def _while(call: Call) -> Any:
    """Runs a module again while its condition holds, feeding its state back."""
    function: Controlled = call.get(_FUNCTION)
    if not call.has("MaxIterations") and not call.has("ConditionPort"):
        raise call.lacks("ConditionPort")
    outputs = repeat(
        function.module,
        function.run,
        call.get("ConditionPort", None),
        call.get("MaxIterations"),
        (call.get("StateInputPorts", ()), call.get("StateOutputPorts", ())),
        call.get("Delay", 0),
    )
    return output_of(function.module, outputs, call.get("OutputPort"))


@_define(
    "For",
    {
        "InputPort": "String",
        "OutputPort": _OWN_PRODUCT,
        "LowerBound": Port("Integer", default=0),
        "HigherBound": "Integer",
    },
    "List",
    _FUNCTION,
)
def _for(call: Call) -> Any:
    """Runs a module for each number from `LowerBound` to just below `HigherBound`."""
    numbers = range(call.get("LowerBound"), call.get("HigherBound"))
    return list(_results(call, call.all("InputPort")[:1], numbers))


_FOLD = {"InputList": "List", "InputPort": "List", "OutputPort": _OWN_PRODUCT}


def _results(call: Call, ports: list[str], elements: Iterable[Any]) -> Iterator[Any]:
    """With several ports, each element is a tuple."""
    call.get(_FUNCTION)
    for element in elements:
        values = list(element) if len(ports) > 1 else [element][: len(ports)]
        if len(values) != len(ports):
            raise ModuleError(call, f"{element!r:.60} does not have one value for each port")
        for function in call.all(_FUNCTION):
            outputs = function.run(dict(zip(ports, values)))
        yield output_of(function.module, outputs, call.get("OutputPort"))


def _mapped(call: Call) -> Iterator[Any]:
    return _results(call, list(call.get("InputPort")), call.get("InputList"))


@_define("Map", _FOLD, "List", _FUNCTION)
def _map(call: Call) -> Any:
    """A module's output for each element."""
    return list(_mapped(call))


@_define("Filter", _FOLD, "List", _FUNCTION)
def _filter(call: Call) -> Any:
    """The elements for which a module's output is true."""
    return list(itertools.compress(call.get("InputList"), _mapped(call)))


@_define("AreaFilter", _FOLD, "List", _FUNCTION)
def _area_filter(call: Call) -> Any:
    """A module's outputs that exceed 200000. Early releases had it for one of their examples."""
    return [area for area in _mapped(call) if area > _LEAST_AREA]


@_define("Sum", {"InputList": "List"}, VARIANT)
def _sum(call: Call) -> Any:
    """The sum of a list."""
    return sum(call.get("InputList"))


@_define("And", {"InputList": "List"}, "Boolean")
def _and(call: Call) -> Any:
    """Whether every element is true."""
    return all(call.get("InputList"))


@_define("Or", {"InputList": "List"}, "Boolean")
def _or(call: Call) -> Any:
    """Whether any element is true."""
    return any(call.get("InputList"))


_LISTS = {"List1": "List", "List2": "List"}
_COMBINE = {"CombineTuple": Port("Boolean", default=True)}
_OLD_LISTS = {"List_1": "List", "List_2": "List", **_COMBINE}  # Under these, both made pairs.


def _pairs(call: Call, first: str = "List1", second: str = "List2") -> Iterator[tuple[Any, Any]]:
    left, right = call.get(first), call.get(second)
    if len(left) != len(right):
        raise ModuleError(call, f"its lists have {len(left)} and {len(right)} elements")
    return zip(left, right)


def _combined(call: Call, pairs: Iterable[tuple[Any, Any]]) -> list[Any]:
    """With `CombineTuple`, an element that is a tuple is spliced in."""
    if not call.get("CombineTuple"):
        return list(pairs)
    return [sum((x if isinstance(x, tuple) else (x,) for x in pair), ()) for pair in pairs]


@_define(
    "ElementwiseProduct", {**_LISTS, "NumericalProduct": Port("Boolean", default=True)}, "List"
)
def _elementwise(call: Call) -> Any:
    """The products of matching elements; without `NumericalProduct`, the pairs."""
    return [a * b if call.get("NumericalProduct") else (a, b) for a, b in _pairs(call)]


@_define("Dot", {**_LISTS, **_OLD_LISTS}, VARIANT)
def _dot(call: Call) -> Any:
    """The dot product."""
    if call.has("List_1"):
        return _combined(call, _pairs(call, "List_1", "List_2"))
    return sum(a * b for a, b in _pairs(call))


@_define("Cross", {**_LISTS, **_OLD_LISTS}, "List")
def _cross(call: Call) -> Any:
    """The cross product of two vectors of three numbers."""
    if call.has("List_1"):
        return _combined(call, itertools.product(call.get("List_1"), call.get("List_2")))
    if len(pairs := list(_pairs(call))) != 3:
        raise ModuleError(call, "its lists must have three elements")
    (ax, bx), (ay, by), (az, bz) = pairs
    return [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]


@_define("CartesianProduct", {**_LISTS, **_COMBINE}, "List")
def _cartesian(call: Call) -> Any:
    """Every pair of one element from each list."""
    return _combined(call, itertools.product(call.get("List1"), call.get("List2")))
