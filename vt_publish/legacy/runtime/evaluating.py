"""Computing modules as the original does: on demand, once, and in loops where types say so."""

from __future__ import annotations

import ast
import contextlib
import itertools
import json
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import constants
from .calls import Call, Given, ModuleError, Outputs, Surroundings
from .constants import Stream
from .kinds import VARIANT, Kind, Port
from .modules import OUTER_PIPE, SELF, Feed, Module, Pipeline, excess, upstream

_MOST_PASSES = 20


class _Arrival(NamedTuple):
    given: Given
    excess: int = 0  # The levels of its value that are still to be looped over.


class Finished:
    """The "self" of a module that has no product."""

    def __init__(self, outputs: Outputs) -> None:
        self.outputPorts = dict(outputs)

    def get_output(self, port: str) -> Any:
        return self.outputPorts[port]


class Scope:
    """One evaluation of one pipeline. `outer` has the values of its InputPort modules."""

    def __init__(self, surroundings: Surroundings, outer: Mapping[str, Any] | None = None) -> None:
        self.surroundings, self.outer = surroundings, outer or {}
        self.done: dict[Module, Outputs] = {}

    def outputs(self, module: Module) -> Outputs:
        if module not in self.done:
            for needed in upstream([module], self._is_pending):
                if needed not in self.done:  # A controller may have run it meanwhile.
                    self.done[needed] = self.run(needed, {})
        return self.done[module]

    def run(self, module: Module, replaced: Mapping[str, Any]) -> Outputs:
        """Compute it afresh, with these values in the place of whatever their ports have."""
        if module.is_a("InputPort") and (name := module.text("name") or "") in self.outer:
            replaced = {OUTER_PIPE: self.outer[name], **replaced}
        fed = [feed for feed in module.feeds if feed.input not in replaced]
        connected = {feed: arrival for feed in fed if (arrival := self._fed(feed))}
        overridden = {*replaced, *(feed.input for feed in connected if _overrides(feed))}
        try:
            arrivals = [
                *(_constant(module, f) for f in module.functions if f["name"] not in overridden),
                *connected.values(),
                *(_Arrival(Given(port, value)) for port, value in replaced.items()),
            ]
            outputs = self._looped(module, arrivals)
        except Exception as error:
            vars(error).setdefault("module_label", module.label)
            raise
        if SELF in module.wanted and SELF not in outputs:
            outputs[SELF] = Finished(outputs)
        return outputs

    def _is_pending(self, feed: Feed) -> bool:
        return not feed.is_control and feed.source not in self.done

    def _fed(self, feed: Feed) -> _Arrival | None:
        if feed.is_control:
            return _Arrival(Given(feed.input, Controlled(self, feed.source)))
        outputs = self.outputs(feed.source)
        if feed.output not in outputs:
            return None
        value = _wrapped(outputs[feed.output], -feed.excess)
        types = tuple(feed.offered.type.split(","))
        return _Arrival(Given(feed.input, value, types), max(feed.excess, 0))

    def _looped(self, module: Module, arrivals: list[_Arrival]) -> Outputs:
        depth = max((arrival.excess for arrival in arrivals), default=0)
        if not depth:
            return self._repeated(module, [arrival.given for arrival in arrivals])
        ports = dict.fromkeys(item.given.port for item in arrivals if item.excess == depth)
        deepest = (item.given.value for item in arrivals if item.excess == depth)
        is_stream = any(isinstance(value, Stream) for value in deepest)
        items = {port: _items(module, port, arrivals, depth) for port in ports}
        rounds = [
            _with_items(arrivals, chosen, depth - 1)
            for chosen in _combinations(module, items, is_stream)
        ]
        results = [self._looped(module, row) for row in rounds]
        possible = [[*module.kind.outputs, *module.specs["output"], *sorted(module.wanted)]]
        names = dict.fromkeys(name for ports in results or possible for name in ports)
        gather = Stream if is_stream else list
        return {name: gather(outputs.get(name) for outputs in results) for name in names}

    def _repeated(self, module: Module, given: list[Given]) -> Outputs:
        controls = {name: text.strip() for name, text in module.controls.items() if text.strip()}
        if not controls.keys() & {"while_cond", "while_max"}:
            return self._computed(Call(module, given, self.surroundings))

        def once(state: Mapping[str, Any]) -> Outputs:
            kept = [item for item in given if item.port not in state]
            fed_back = [Given(port, value) for port, value in state.items()]
            return self._computed(Call(module, [*kept, *fed_back], self.surroundings))

        try:
            inputs, outputs = (_names(controls.get(f"while_{x}")) for x in ("input", "output"))
            passes = int(controls.get("while_max", _MOST_PASSES))
            delay = float(controls.get("while_delay", 0))
        except (ValueError, SyntaxError) as error:
            raise ModuleError(module, f"its loop is set wrongly: {error}") from None
        return repeat(module, once, controls.get("while_cond"), passes, (inputs, outputs), delay)

    def _computed(self, call: Call) -> Outputs:
        call.module.kind.compute(call)
        self.surroundings.keep &= call.keep
        return call.outputs


class Controlled(NamedTuple):
    """A module on a control port."""

    scope: Scope
    module: Module

    def outputs(self) -> Outputs:
        return self.scope.outputs(self.module)

    def run(self, inputs: Mapping[str, Any]) -> Outputs:
        for port in (port for port in inputs if self.module.input(port) is None):
            raise ModuleError(self.module, f'it has no input "{port}"')
        return self.scope.run(self.module, inputs)


def output_of(module: Module, outputs: Outputs, port: str) -> Any:
    port = module.own_output(port)
    if port not in outputs and port != SELF:
        raise ModuleError(module, f'it gave no value on its output "{port}"')
    return outputs[port] if port in outputs else Finished(outputs)


def repeat(
    module: Module,
    once: Any,
    condition: str | None,
    passes: int,
    feedback: tuple[Sequence[str], Sequence[str]],
    delay: float,
) -> Outputs:
    """The outputs of the last pass. `feedback` names the inputs, and the outputs that set them."""
    if len(feedback[0]) != len(feedback[1]):
        raise ModuleError(module, "its loop must feed back as many outputs as it names inputs")
    outputs: Outputs = {}
    for number in range(passes):
        time.sleep(delay if number else 0)
        fed_back = zip(*feedback) if number else ()
        outputs = once({into: output_of(module, outputs, out) for into, out in fed_back})
        if condition and not output_of(module, outputs, condition):
            break
    return outputs


def group_kind(name: str, inner: Pipeline) -> Kind:
    def compute(call: Call) -> None:
        scope = Scope(call.surroundings, {port: call.get(port) for port in call.ports})
        for sink in inner.sinks:
            scope.outputs(sink)
        for module in inner.outputs:
            if OUTER_PIPE in (outputs := scope.outputs(module)):
                call.set(module.text("name") or "", outputs[OUTER_PIPE])

    inputs, outputs = (
        {module.text("name") or "": module.settled[OUTER_PIPE] for module in side}
        for side in (inner.inputs, inner.outputs)
    )
    return Kind(name, compute, inputs, outputs, product=SELF)


def _overrides(feed: Feed) -> bool:
    """A value from outside a group beats a constant inside, on a port that takes only one."""
    port = feed.target.input(feed.input) or Port()
    takes_one = not (port.depth or port.type == "List" or feed.target.kind.other_inputs)
    return takes_one and feed.source.is_a("InputPort")


def _constant(module: Module, function: dict[str, Any]) -> _Arrival:
    name, texts = function["name"], function["params"]
    port = module.input(name) or Port()
    if "literal" in function and (port.depth or not constants.is_constant(port.type)):
        return _Arrival(Given(name, ast.literal_eval(function["literal"]), (), False))
    stored = [constants.bare_type(kind) for kind in function.get("types") or [""] * len(texts)]
    declared = itertools.chain(port.type.split(","), itertools.repeat(VARIANT))
    types = tuple(other if kind == VARIANT else kind for kind, other in zip(stored, declared))
    values = []
    for text, kind in zip(texts, types):
        try:
            values.append(constants.parse(text, kind))
        except ValueError:
            fact = f'"{text[:60]}" on its input "{name}" is no {kind}'
            raise ModuleError(module, fact, "bad-workflow", "Give another value.") from None
    value = values[0] if len(values) == 1 else tuple(values)
    levels = -excess(Port(",".join(types)), port) if values else 0
    return _Arrival(Given(name, _wrapped(value, levels), types, False))


def _wrapped(value: Any, levels: int) -> Any:
    for _ in range(levels):
        value = [value]
    return value


def _items(module: Module, port: str, arrivals: list[_Arrival], depth: int) -> list[Any]:
    """A shallower value on the same port is one more item."""
    items: list[Any] = []
    for given, own in (arrival for arrival in arrivals if arrival.given.port == port):
        try:
            items += list(_wrapped(given.value, depth - own))
        except TypeError:
            fact = f'its input "{port}" should get a list, and got {given.value!r:.60}'
            raise ModuleError(module, fact) from None
    return items


def _with_items(arrivals: list[_Arrival], chosen: dict[str, Any], depth: int) -> list[_Arrival]:
    """Each looped port keeps the place of its last value, as the order of calls may matter."""
    last = {arrival.given.port: arrival for arrival in arrivals}
    return [
        _Arrival(item.given._replace(value=chosen[item.given.port]), depth)
        if item.given.port in chosen
        else item
        for item in arrivals
        if item.given.port not in chosen or last[item.given.port] is item
    ]


def _combinations(
    module: Module, items: dict[str, list[Any]], is_stream: bool
) -> list[dict[str, Any]]:
    ports = list(items)
    if len(ports) > 1:
        order = [*module.kind.inputs, *module.specs["input"], *ports]
        ports.sort(key=order.index)
    how: Any = module.controls.get("loop_type", "").strip() or "cartesian"
    with contextlib.suppress(ValueError):
        how = json.loads(how)
    tree = ["pairwise", *ports] if is_stream else how if isinstance(how, list) else [how, *ports]
    left = dict.fromkeys(ports)

    def rows(node: Any) -> list[dict[str, Any]] | None:
        """None for a part that names no port of this loop."""
        if not isinstance(node, list):
            return [{node: x} for x in items[node]] if left.pop(node, True) is None else None
        if node[:1] not in (["cartesian"], ["pairwise"]):
            raise ModuleError(module, f"it has an unknown loop_type, {how}")
        parts = [part for part in map(rows, node[1:]) if part is not None]
        joined = zip(*parts) if node[0] == "pairwise" else itertools.product(*parts)
        return (
            [{k: v for part in row for k, v in part.items()} for row in joined] if parts else None
        )

    return rows(["cartesian", tree, *ports]) or []


def _names(text: str | None) -> list[str]:
    if text is None:
        return []
    return list(ast.literal_eval(text)) if text.startswith(("[", "(")) else [text]
