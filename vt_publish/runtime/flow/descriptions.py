"""Between graphs and their JSON form, which `vt_publish.workflows.pipelines` defines.

In that form a group holds a pipeline of its own, whose InputPort and OutputPort modules are the
group's ports. At the top level they are the workflow's parameters and outputs.
"""

from __future__ import annotations

import ast
import contextlib
import inspect
import os
import pathlib
import re
import typing
from typing import Any

from ..values import Refused
from . import registry
from .authoring import BASIC, CONSTANT
from .graphs import VALUE, Graph, Node, Source, Spec, nearest

_PIPE = "InternalPipe"
_ABSOLUTE = re.compile(r"""['"](/|[A-Za-z]:[/\\])\S""")  # Within a list, say.


def describe(graph: Graph, variables: set[str]) -> dict[str, Any]:
    """Flat: a module of a subworkflow has the names of its groups under "within".

    `variables` are those of the environment that the author's code has read.
    """
    modules, connections = [], []
    secrets = [text for text in map(os.environ.get, variables) if text]
    for node in graph.nodes:
        functions = [
            {"name": port, "params": [_text(value, secrets)]}
            for port, value in node.constants.items()
        ]
        package = node.spec.package
        home = registry.LOCAL + str(getattr(node.spec.definition, "__module__", ""))
        module = _module(
            node.id, package.identifier if package else home, node.spec.name, functions
        )
        modules.append({**module, "within": node.group} if node.group else module)
        connections += [
            [source.node.id, source.port, node.id, port] for port, source in node.links.items()
        ]
    for number, (name, source) in enumerate(graph.outputs.items(), len(graph.nodes)):
        modules.append(_module(number, BASIC, "OutputPort", [{"name": "name", "params": [name]}]))
        connections.append([source.node.id, source.port, number, _PIPE])
    return {"modules": modules, "connections": sorted(connections)}


def _module(number: int, package: str, name: str, functions: list[Any]) -> dict[str, Any]:
    return {"id": number, "package": package, "name": name, "namespace": "", "functions": functions}


def _text(value: Any, secrets: list[str]) -> str:
    """Graphs are published, so a path loses its folders and a variable's value is left out."""
    text = os.fspath(value) if isinstance(value, (str, pathlib.PurePath)) else repr(value)
    if os.path.isabs(text):
        text = os.path.basename(text)
    elif isinstance(value, pathlib.PurePath):
        text = value.as_posix()
    is_private = _ABSOLUTE.search(text) or any(secret in text for secret in secrets)
    return type(value).__name__ if is_private or " at 0x" in text or len(text) > 1000 else text


def load(pipeline: dict[str, Any], params: dict[str, Any]) -> Graph:
    """The graph with its groups opened up."""
    loader = _Loader()
    inputs, outputs = loader.add(pipeline, "", ())
    for name in params.keys() - inputs.keys():
        message = f'the workflow has no parameter "{name}"'
        raise Refused(message, "unknown-parameter", nearest(name, inputs, "parameters"))
    loader.values.update((inputs[name], value) for name, value in params.items())
    return loader.finish(outputs)


class _Loader:
    """A place is (module id, port). InputPort and OutputPort modules become mere junctions."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.feeds: dict[tuple[str, str], tuple[str, str]] = {}  # From an input to its source.
        self.values: dict[tuple[str, str], Any] = {}
        self.texts: dict[tuple[str, str], dict[str, Any]] = {}  # Parameters not yet parsed.

    def add(
        self, pipeline: dict[str, Any], prefix: str, group: tuple[str, ...]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns its junctions for inputs and for outputs, by name."""
        inputs: dict[str, Any] = {}
        outputs: dict[str, Any] = {}
        groups = {}
        for module in pipeline["modules"]:
            name, given = (
                f"{prefix}{module['id']}",
                {item["name"]: item for item in module["functions"]},
            )
            if "pipeline" in module:
                groups[name] = self.add(
                    module["pipeline"], f"{name}.", (*group, f"{module['name']}#{name}")
                )
                self.texts.update(
                    (_junction(groups[name][0], port, module), item) for port, item in given.items()
                )
            elif module["package"] == BASIC and module["name"] in ("InputPort", "OutputPort"):
                label = given["name"]["params"][0] if "name" in given else name
                (inputs if module["name"] == "InputPort" else outputs)[label] = (name, _PIPE)
                self.texts.update([((name, _PIPE), given["Default"])] if "Default" in given else [])
            else:
                self.nodes[name] = Node(
                    name, registry.find(module["package"]).spec(module["name"]), group=group
                )
                self.texts.update(((name, port), item) for port, item in given.items())
        named = {f"{prefix}{module['id']}": module for module in pipeline["modules"]}

        def place(number: Any, port: str, side: int) -> tuple[str, str]:
            name = f"{prefix}{number}"
            if name in groups:
                return _junction(groups[name][side], port, named[name])
            return (name, port if name in self.nodes else _PIPE)

        for source, out, target, into in pipeline["connections"]:
            if self.feeds.setdefault(place(target, into, 0), place(source, out, 1)) != place(
                source, out, 1
            ):
                message = f'the input "{into}" of module {target} has two connections'
                raise Refused(message, "bad-workflow", "Gather them with a List module.")
        return inputs, outputs

    def finish(self, outputs: dict[str, Any]) -> Graph:
        graph = Graph(list(self.nodes.values()))
        for place in {**self.texts, **self.feeds}:
            if place[0] in self.nodes:
                self._attach(self.nodes[place[0]], place[1], place)
        for name, place in outputs.items():
            node = Node(place[0], CONSTANT, place=f"the output {name}")
            self._attach(node, VALUE, place)
            graph.nodes += (
                []
                if node.links and node.links[VALUE].port in node.links[VALUE].node.spec.outputs
                else [node]
            )
            graph.outputs[name] = node.links.get(VALUE) or Source(node, VALUE)
        return graph

    def _attach(self, node: Node, port: str, place: tuple[str, str]) -> None:
        """Follow junctions back to a module, else to the outermost value on the way."""
        seen = [place]
        while place in self.feeds:
            place = self.feeds[place]
            if place[0] in self.nodes:
                node.links[port] = Source(self.nodes[place[0]], place[1])
                return
            if place in seen:
                raise Refused(
                    f"the ports before {node.label} form a cycle",
                    "bad-workflow",
                    "Remove a connection.",
                )
            seen.append(place)
        for place in reversed(seen):
            if place in self.values or place in self.texts:
                given = place in self.values
                node.constants[port] = (
                    self.values[place] if given else _parse(self.texts[place], node, port)
                )
                return


def _junction(ports: dict[str, Any], name: str, module: dict[str, Any]) -> tuple[str, str]:
    if name not in ports:
        message = f'{module["name"]} (module {module["id"]}) has no port "{name}"'
        raise Refused(message, "bad-workflow", nearest(name, ports, "ports"))
    return typing.cast("tuple[str, str]", ports[name])


def _parse(function: dict[str, Any], node: Node, port: str) -> Any:
    """A parameter's text, read as the port's type says."""
    spec: Spec = node.spec
    kind = spec.inputs[port].type if port in spec.inputs else Any
    packages = registry.with_requirements([spec.package] if spec.package else [])
    parsers = {key: parse for package in packages for key, parse in package.parsers.items()}

    def one(text: str) -> Any:
        if inspect.isclass(kind) and (kind in parsers or issubclass(kind, pathlib.PurePath)):
            try:
                return parsers.get(kind, kind)(text)
            except ValueError as error:
                message = f'{node.label} cannot read "{text}" for {port}: {error}'
                raise Refused(message, "bad-workflow", "Set another value.") from None
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            return text if kind is str or function.get("text") else ast.literal_eval(text)
        return text

    values = [one(text) for text in function["params"]]
    return values[0] if len(values) == 1 else tuple(values)
