"""Running a module's `source`, with the `self` that old scripts expect."""

from __future__ import annotations

import io
import re
import urllib.parse
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from . import python2, stand_ins
from .calls import Call, Given, ModuleError
from .constants import Stream
from .modules import SELF, Module

_OLDER_SPELLINGS = {
    "getInputFromPort": "get_input",
    "getInputListFromPort": "get_input_list",
    "forceGetInputFromPort": "force_get_input",
    "forceGetInputListFromPort": "force_get_input_list",
    "hasInputFromPort": "has_input",
    "checkInputPort": "check_input",
    "setResult": "set_output",
}


def source_of(module: Module) -> str:
    return urllib.parse.unquote(module.text("source") or "")


def run_source(call: Call, names: Mapping[str, Any] | None = None) -> None:
    """Inputs that have a value become variables, and outputs are read back from theirs."""
    source = urllib.parse.unquote(call.get("source", ""))
    stand_ins.install(source)
    script = Script(call)

    def fail(message: object) -> None:
        raise ModuleError(call, message)

    outputs = [port for port in call.specs("output") if port != SELF]
    space = {
        "registry": stand_ins.registry,
        **(names or {}),
        **dict.fromkeys(outputs),
        **{port: call.get(port) for port in call.ports if port != "source"},
        "fail": fail,
        "cache_this": lambda: None,
        SELF: script,
    }
    try:
        python2.run(source, f"<{call.name} {call.module.place}>", space)
    except NameError as error:
        for port in set(re.findall(r"'(\w+)'", str(error))[:1]) & set(call.specs("input")):
            raise call.lacks(port) from None
        raise
    for value in space.values():  # A later module may read what a script never closed.
        if isinstance(value, io.IOBase) and not value.closed:
            value.flush()
    for port in (port for port in outputs if space.get(port) is not None):
        call.set(port, space[port])
    for port in [port for port, value in call.outputs.items() if value is stand_ins.InvalidOutput]:
        del call.outputs[port]


class Script:
    """A script's `self`."""

    def __init__(self, call: Call) -> None:
        self._call, self.label, self.list_depth = call, call.label, 0
        self.interpreter = SimpleNamespace(filePool=stand_ins.FilePool())
        self.logging = stand_ins.Silent()
        self.streamed_ports = {port: _Items(items) for port, items in _streams(call).items()}

    def __getattr__(self, name: str) -> Any:
        if name not in _OLDER_SPELLINGS:
            raise AttributeError(f'"{name}" was part of the old engine, which is not here')
        return getattr(self, _OLDER_SPELLINGS[name])

    def __copy__(self) -> Script:
        call = self._call
        return Script(Call(call.module, call.given, call.surroundings))

    @property
    def inputPorts(self) -> dict[str, list[Any]]:
        return {port: self._call.all(port) for port in self._call.ports}

    @property
    def outputPorts(self) -> dict[str, Any]:
        return {SELF: self, **dict.fromkeys(self._call.specs("output")), **self._call.outputs}

    @property
    def moduleInfo(self) -> dict[str, Any]:
        """As much as the scripts of the control flow assistant look at."""
        call = self._call
        specs = {
            f"{side}_port_specs": [SimpleNamespace(name=name) for name in call.specs(side)]
            for side in ("input", "output")
        }
        modules = {call.id: SimpleNamespace(**specs)}
        return {"moduleId": call.id, "pipeline": SimpleNamespace(modules=modules)}

    def get_input(self, port: str, *_: Any, **__: Any) -> Any:
        return self._call.get(port)

    def get_input_list(self, port: str) -> list[Any]:
        self.check_input(port)
        return self._call.all(port)

    def force_get_input(self, port: str, default_value: Any = None, **older: Any) -> Any:
        return self._call.get(port, older.get("defaultValue", default_value))

    def force_get_input_list(self, port: str) -> list[Any]:
        return self._call.all(port)

    def has_input(self, port: str) -> bool:
        return self._call.has(port)

    def check_input(self, port: str) -> None:
        if not self._call.has(port):
            raise self._call.lacks(port)

    def set_output(self, port: str, value: Any) -> None:
        self._call.set(port, value)

    def get_output(self, port: str) -> Any:
        return self._call.outputs.get(port)

    def set_streaming_output(self, port: str, items: Iterable[Any], size: int = 0) -> None:
        """As in the original, None ends the stream."""
        stream = Stream()
        for item in items:
            if item is None:
                break
            stream.append(item)
        self._call.set(port, stream)

    def set_streaming(self, generator: Callable[[Script], Iterator[Any]]) -> None:
        """Advance the generator once for each item, which its module then has as its input."""
        call, streams = self._call, _streams(self._call)
        others = [item for item in call.given if item.port not in streams]
        module = Script(call)
        steps = generator(module)
        call.outputs.update((port, Stream()) for port in call.specs("output"))
        for items in zip(*streams.values()):
            given = [*others, *map(Given, streams, items)]
            module._call = Call(call.module, given, call.surroundings)
            next(steps, None)
            for port, value in module._call.outputs.items():
                call.outputs.setdefault(port, Stream()).append(value)

    def annotate(self, *_: Any) -> None:
        """The original's log and type checks have no counterpart."""

    typeChecking = setInputValues = annotate


def _streams(call: Call) -> dict[str, Any]:
    """The inputs that were streamed; failing any, the lists that connections brought."""
    lists = {x.port: x.value for x in call.given if x.connected and isinstance(x.value, list)}
    return {port: items for port, items in lists.items() if isinstance(items, Stream)} or lists


class _Items:
    """A streamed input, for scripts that draw on it themselves. None follows the last item."""

    def __init__(self, items: list[Any]) -> None:
        self.size, self._items = len(items), iter(items)

    def __next__(self) -> Any:
        return next(self._items, None)
