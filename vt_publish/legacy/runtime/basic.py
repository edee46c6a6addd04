"""The basic package: constants, containers, text, scripts, the ports of groups, and outputs."""

from __future__ import annotations

import os
import string
from typing import Any

from . import paths, scripts, showing
from .calls import Call, ModuleError
from .constants import PathObject, as_text
from .kinds import VARIANT, Kind, Library, Port
from .modules import OUTER_PIPE, PIPE, SELF

library = Library("basic")
paths.add_to(library)


def _any_port(name: str) -> Port:
    return Port()


def _give(call: Call, value: Any) -> None:
    call.set("value", value)
    if "value_as_string" in call.wanted or not isinstance(value, (list, dict)):
        call.set("value_as_string", as_text(value))


def _constant_outputs(kind: str) -> dict[str, Port]:
    return {"value": Port(kind), "value_as_string": Port("String")}


for _name in ("Integer", "Float", "String", "Boolean", "Color"):
    library.define(_name, {"value": _name}, _constant_outputs(_name), doc="A constant.")(
        lambda call: _give(call, call.get("value"))
    )


@library.define(
    "List",
    {"head": Port(depth=1), "value": "List", "tail": "List"},
    _constant_outputs("List"),
)
def join_list(call: Call) -> None:
    """Joins `head`, `value`, its own ports and `tail`."""
    items = [call.get(port) for port in call.specs("input")]
    if not call.ports:
        raise call.lacks("value")
    _give(call, [*call.get("head", ()), *call.get("value", ()), *items, *call.get("tail", ())])


@library.define(
    "Dictionary",
    {"value": "Dictionary", "addPair": "Variant,Variant", "addPairs": "List"},
    _constant_outputs("Dictionary"),
)
def _dictionary(call: Call) -> None:
    """A dictionary, with any pairs added."""
    pairs = [*call.all("addPair"), *call.get("addPairs", ())]
    _give(call, {**call.get("value", {}), **dict(pairs)})


@library.define("Null", {}, {"value": VARIANT})
def _null(call: Call) -> None:
    """None."""
    call.set("value", None)


@library.define("Tuple", {}, {"value": VARIANT})
def _tuple(call: Call) -> None:
    """A tuple of its own ports' values."""
    call.set("value", tuple(call.get(port) for port in call.specs("input")))


@library.define("Untuple", {"value": VARIANT})
def _untuple(call: Call) -> None:
    """Spreads a tuple over its own ports, from the last to the first."""
    for port, item in zip(reversed(call.specs("output")), call.get("value")):
        call.set(port, item)


library.rename("Untuple", inputs={"tuple": "value"})


@library.define("TupleToList", {"in_value": VARIANT}, {"out_value": "List"})
def _tuple_to_list(call: Call) -> None:
    """A list of a tuple's items."""
    call.set("out_value", list(call.get("in_value")))


_STRINGS = dict.fromkeys(("str1", "str2", "str3", "str4"), "String")


@library.define("ConcatenateString", _STRINGS, {"value": "String"})
def _concatenate(call: Call) -> None:
    """Joins up to four strings."""
    call.set("value", "".join(call.get(port, "") for port in _STRINGS))


class _Formatter(string.Formatter):
    """Placeholders are ports. A float without a format has the digits that it used to have."""

    def __init__(self, call: Call) -> None:
        self.call = call

    def get_value(self, key: Any, args: Any, kwargs: Any) -> Any:
        return self.call.get(f"_{key}" if isinstance(key, int) else key)

    def get_field(self, field_name: str, args: Any, kwargs: Any) -> Any:
        if "._" in field_name:  # It would lead from a value into Python's own state.
            raise ModuleError(self.call, f'the placeholder "{field_name}" is private')
        return super().get_field(field_name, args, kwargs)

    def format_field(self, value: Any, format_spec: str) -> Any:
        return format(value, format_spec) if format_spec else as_text(value)


@library.define("StringFormat", {"format": "String"}, {"value": "String"}, other_inputs=_any_port)
def _string_format(call: Call) -> None:
    """Fills the placeholders of `format` from the ports `_0`, `_1`, ... and named ones."""
    call.set("value", _Formatter(call).format(call.get("format")))


@library.define("Not", {"input": "Boolean"}, {"value": "Boolean"})
def _not(call: Call) -> None:
    """The opposite truth value."""
    call.set("value", not call.get("input"))


@library.define(
    "Round", {"in_value": "Float", "floor": Port("Boolean", default=True)}, {"out_value": "Integer"}
)
def _round(call: Call) -> None:
    """Drops the decimals; without `floor`, after adding 0.5."""
    call.set("out_value", int(call.get("in_value") + (0 if call.get("floor") else 0.5)))


@library.define("Assert", {"condition": "Boolean"})
def _assert(call: Call) -> None:
    """Fails unless the condition holds."""
    if not call.get("condition"):
        raise ModuleError(call, "the condition is false")


@library.define("AssertEqual", {"value1": VARIANT, "value2": VARIANT})
def _assert_equal(call: Call) -> None:
    """Fails unless the two values are equal."""
    first, second = call.get("value1"), call.get("value2")
    if first != second:
        raise ModuleError(call, f"{first!r:.60} is not {second!r:.60}")


library.add(
    Kind(
        "PythonSource",
        scripts.run_source,
        {"source": Port("String")},
        product=SELF,
        mutates=True,
        doc="Runs Python 2 code, with its own ports as variables.",
    )
)
library.rename("SmartSource", "PythonSource")

_OUTER_PORT = {"name": "String", "optional": "Boolean", "spec": "String", "old_name": "String"}


@library.define(
    "InputPort",
    {**_OUTER_PORT, "Default": VARIANT, OUTER_PIPE: VARIANT},
    {PIPE: VARIANT},
    product=PIPE,
)
def _input_port(call: Call) -> None:
    """An input of its group, or a parameter of the workflow."""
    for port in [port for port in (OUTER_PIPE, "Default") if call.has(port)][:1]:
        call.set(PIPE, call.all(port)[0] if len(call.all(port)) == 1 else call.get(port))


@library.define(
    "OutputPort", {**_OUTER_PORT, PIPE: VARIANT}, {OUTER_PIPE: VARIANT}, product=OUTER_PIPE
)
def _output_port(call: Call) -> None:
    """An output of its group, or of the workflow."""
    values = call.all(PIPE)
    call.set(OUTER_PIPE, values[0] if len(values) == 1 else call.get(PIPE))


_OUTPUT = {"mode_type": "String", "configuration": "Dictionary"}


@library.define("StandardOutput", {"value": VARIANT})
def _standard_output(call: Call) -> None:
    """Prints a value, or the contents of a file."""
    value = call.get("value")
    if isinstance(value, PathObject) and os.path.isfile(value):
        print(showing.read_text(value).removesuffix("\n"))
    else:
        print(as_text(value))


@library.define("GenericOutput", {"value": VARIANT, **_OUTPUT})
def _generic_output(call: Call) -> None:
    """Prints a value."""
    print(as_text(call.get("value")))


@library.define("RichTextOutput", {"value": "File", **_OUTPUT})
def _rich_text_output(call: Call) -> None:
    """Shows an HTML file."""
    showing.show_html(call, showing.read_text(call.get("value")))


@library.define("ImageOutput", {"value": "File", **_OUTPUT})
def _image_output(call: Call) -> None:
    """Shows an image file."""
    showing.show_picture(call, call.get("value"))


@library.define("FileOutput", {"value": "File", **_OUTPUT})
def _file_output(call: Call) -> None:
    """Shows a file: as a picture, as HTML or as text, by its suffix."""
    path = call.get("value")
    if showing.is_picture(path):
        showing.show_picture(call, path)
    elif os.fspath(path).lower().endswith((".html", ".htm")):
        showing.show_html(call, showing.read_text(path))
    else:
        call.set("value", path)
        call.publish({"text/plain": showing.read_text(path)})
