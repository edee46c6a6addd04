"""Writing workflows in Python. In a workflow, calling a module wires it; elsewhere it runs."""

from __future__ import annotations

import contextvars
import dataclasses
import functools
import inspect
import os
import sys
import typing
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

from ..values import Refused
from .graphs import VALUE, Graph, Node, Port, Source, Spec, nearest

F = TypeVar("F", bound=Callable[..., Any])

BASIC = "org.vistrails.vistrails.basic"

_graph: Graph | None = None  # The one being wired.
_groups: list[str] = []
_in_plain_workflow = contextvars.ContextVar("in_plain_workflow", default=False)


class Wire:
    """What a module returns inside a workflow: it stands for a value that is yet to be computed."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def __getattr__(self, port: str) -> Wire:
        if port.startswith("_"):
            raise AttributeError(port)
        return self[port]

    def __getitem__(self, port: object) -> Wire:
        node, ours = self._source
        if ours != VALUE or str(port) not in node.spec.outputs:
            remedy = (
                nearest(str(port), node.spec.outputs, "outputs") + " Compute only inside modules."
            )
            raise Refused(f'{node.label} has no output "{port}"', "bad-workflow", remedy)
        return Wire(Source(node, str(port)))

    def __iter__(self) -> Iterator[Wire]:
        ports = [port for port in self._source.node.spec.outputs if port != VALUE]
        return iter([self[port] for port in ports]) if ports else self._refuse()

    def _refuse(self, *_: Any) -> NoReturn:
        message = f"the value of {self._source.node.label} is used at {_place()}, before it exists"
        remedy = "A workflow only passes values on. Move this into a function with @vt.module."
        raise Refused(message, "bad-workflow", remedy)

    __bool__ = __len__ = __float__ = __int__ = __index__ = __format__ = __str__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = __neg__ = _refuse
    __truediv__ = __rtruediv__ = __lt__ = __le__ = __gt__ = __ge__ = __call__ = __fspath__ = _refuse
    __eq__ = __ne__ = _refuse
    __hash__ = object.__hash__


def module(function: Any = None, *, cache: bool = True, persist: bool = False) -> Any:
    """Make a function a module. Its parameters are its input ports.

    With `cache=False` it runs in every build, as does everything after it. With `persist=True` its
    value is kept in the store, out of reach of the cache's budget.
    """
    if function is None:
        return functools.partial(module, cache=cache, persist=persist)
    signature = inspect.signature(function)

    def compute(inputs: dict[str, Any]) -> Any:
        bound = signature.bind_partial()
        bound.arguments.update(inputs)
        bound.apply_defaults()
        return function(*bound.args, **bound.kwargs)

    @functools.cache
    def spec() -> Spec:  # Later, when the names in its annotations exist.
        hints = _hints(function)
        inputs = {
            name: Port(Any, False)
            if item.kind in (item.VAR_POSITIONAL, item.VAR_KEYWORD)
            else Port(_or_none(hints.get(name, Any), item.default), item.default is item.empty)
            for name, item in signature.parameters.items()
        }
        outputs = output_ports(hints.get("return", Any))
        return Spec(
            function.__name__, compute, inputs, outputs, function, cache=cache, persist=persist
        )

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if _graph is None:
            return _call_plainly(False, function, *arguments, **options)
        try:
            given = signature.bind_partial(*arguments, **options).arguments
        except TypeError as error:
            unknown = sorted(options.keys() - signature.parameters.keys())
            remedy = nearest("".join(unknown[:1]), signature.parameters, "inputs")
            raise Refused(
                f"{function.__name__} ({_place()}): {error}", "bad-workflow", remedy
            ) from None
        return wire(spec(), given)

    call.vt_spec = spec  # type: ignore[attr-defined]
    return call


def _call_plainly(is_workflow: bool, function: Any, /, *arguments: Any, **options: Any) -> Any:
    """In a workflow's own body, calling a class gives its value, as it does when it is wired."""
    token = _in_plain_workflow.set(is_workflow)
    try:
        return function(*arguments, **options)
    finally:
        _in_plain_workflow.reset(token)


class _ModuleType(type):
    def __call__(cls, *unnamed: Any, **inputs: Any) -> Any:
        if unnamed:
            ports = ", ".join(f"{port}=..." for port in cls.vt_spec().inputs)
            raise TypeError(f"{cls.__name__} takes its inputs by name: {cls.__name__}({ports})")
        if _graph is not None:
            return wire(cls.vt_spec(), inputs)
        made = super().__call__(**inputs)
        return _call_plainly(False, made.compute) if _in_plain_workflow.get() else made

    def vt_spec(cls: Any) -> Spec:
        if "_vt_spec" not in vars(cls):
            hints = {name: kind for name, kind in _hints(cls).items() if name not in vars(Module)}
            inputs = {
                name: Port(_or_none(kind, getattr(cls, name, ...)), not hasattr(cls, name))
                for name, kind in hints.items()
                if typing.get_origin(kind) is not typing.ClassVar and not name.startswith("_")
            }
            outputs = output_ports(_hints(cls.compute).get("return", Any))
            cls._vt_spec = Spec(
                cls.__name__, lambda given: cls(**given).compute(), inputs, outputs, cls
            )
            cls._vt_spec.cache, cls._vt_spec.persist = cls.cache, cls.persist
        return typing.cast(Spec, cls._vt_spec)


class Module(metaclass=_ModuleType):
    """A module as a class. Its annotated attributes, inherited ones too, are its input ports."""

    cache = True
    persist = False

    def __init__(self, **inputs: Any) -> None:
        vars(self).update(inputs)

    def compute(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no compute method")


def workflow(function: F) -> F:
    """Mark a function that wires modules together. It returns its outputs, as a dict by name."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if _graph is None:
            return _call_plainly(True, function, *arguments, **options)
        _groups.append(f"{function.__name__}#{len(_graph.nodes)}")
        try:
            return function(*arguments, **options)
        finally:
            _groups.pop()

    call.vt_workflow = function  # type: ignore[attr-defined]
    return typing.cast(F, call)


def stored(name: str, version: int | None = None) -> Any:
    """Stored data, by default the latest: a path for a file, else the value that was kept."""
    if _graph is None:
        raise RuntimeError("vt.stored works only in a workflow that vt-publish runs")
    return wire(STORED, {"name": name, "version": version})


def keep(value: Any, name: str) -> Any:
    """Store a value, or the file that it is the path of, as the next version of `name`."""
    return value if _graph is None else wire(KEEP, {"value": value, "name": name})


def wire_up(function: Any, params: dict[str, Any]) -> Graph:
    """The graph of a workflow, with these values for its inputs."""
    global _graph
    inner = function.vt_workflow
    parameters, hints = inspect.signature(inner).parameters, _hints(inner)
    for name in params.keys() - parameters.keys():
        message = f'the workflow {inner.__name__} has no parameter "{name}"'
        raise Refused(message, "unknown-parameter", nearest(name, parameters, "parameters"))
    for name, item in parameters.items():
        if name not in params and item.default is item.empty:
            message = f'the workflow {inner.__name__} lacks its input "{name}"'
            raise Refused(message, "bad-workflow", f"Give it with params={{{name}=...}}.")
        if hints.get(name) is str and type(params.get(name)) in (int, float):
            params[name] = str(params[name])
    graph = _graph = Graph()
    try:
        returned = inner(**params)
        named = (
            returned
            if isinstance(returned, dict)
            else {}
            if returned is None
            else {VALUE: returned}
        )
        graph.outputs = {str(name): _source(value) for name, value in named.items()}
    finally:
        _graph = None
    return graph


def wire(spec: Spec, inputs: dict[str, Any]) -> Wire:
    assert _graph is not None
    links = {port: _source(value) for port, value in inputs.items() if _holds_wire(value)}
    constants = {port: value for port, value in inputs.items() if port not in links}
    _graph.nodes.append(Node(len(_graph.nodes), spec, constants, links, tuple(_groups), _place()))
    return Wire(Source(_graph.nodes[-1], VALUE))


def is_wiring() -> bool:
    return _graph is not None


def output_ports(kind: Any) -> dict[str, Any]:
    """The port "value", and the fields of a named tuple, typed dict, dataclass or tuple."""
    places = typing.get_args(kind) if typing.get_origin(kind) is tuple else ()
    has_fields = (
        dataclasses.is_dataclass(kind) or hasattr(kind, "_fields") or hasattr(kind, "__total__")
    )
    parts = _hints(kind) if has_fields else {} if ... in places else dict(enumerate(places))
    return {**{str(name): part for name, part in parts.items()}, VALUE: kind}


def _holds_wire(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return any(map(_holds_wire, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Wire)


def _source(value: Any) -> Source:
    """Where a value will come from. A list or dict of wires gets a module that gathers them."""
    if not _holds_wire(value):
        value = wire(CONSTANT, {"value": value})
    elif isinstance(value, dict):
        value = wire(
            DICTIONARY, {"keys": list(value), **{str(n): v for n, v in enumerate(value.values())}}
        )
    elif not isinstance(value, Wire):
        value = wire(
            LIST if isinstance(value, list) else TUPLE, {str(n): v for n, v in enumerate(value)}
        )
    return typing.cast(Source, value._source)


def _hints(target: Any) -> dict[str, Any]:
    """Annotations that name what is imported only for type checkers are taken as `Any`."""
    try:
        return typing.get_type_hints(target)
    except (NameError, TypeError, AttributeError):
        owners = reversed(target.__mro__) if inspect.isclass(target) else [target]
        return {name: Any for owner in owners for name in getattr(owner, "__annotations__", ())}


def _or_none(kind: Any, default: Any) -> Any:
    return typing.Optional[kind] if default is None else kind


def _place() -> str:
    frame: Any = sys._getframe(1)
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame = frame.f_back
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


def _items(inputs: dict[str, Any]) -> list[Any]:
    return [inputs[port] for port in sorted(filter(str.isdecimal, inputs), key=int)]


def _basic(
    name: str, compute: Callable[[dict[str, Any]], Any], kind: Any = Any, /, **inputs: Port
) -> Spec:
    return Spec(name, compute, inputs, {VALUE: kind}, name, open_ended=kind in (list, tuple, dict))


CONSTANT = _basic("Constant", lambda given: given["value"], value=Port())
LIST = _basic("List", _items, list)
TUPLE = _basic("Tuple", lambda given: tuple(_items(given)), tuple)
DICTIONARY = _basic(
    "Dictionary", lambda given: dict(zip(given["keys"], _items(given))), dict, keys=Port(list)
)
KEEP = _basic("Keep", lambda given: given["value"], value=Port(), name=Port(str))
# The server finds this one's value.
STORED = _basic("StoredData", dict, name=Port(str), version=Port(typing.Optional[int], False))
