"""The shapes that a pipeline's parts must have to be stored: see `workflows.pipelines`."""

from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict

from vt_publish.workflows.versions import Change
from vt_publish_client.remote import checks


class _Function(TypedDict):
    name: str
    params: list[str]
    pos: NotRequired[int]
    types: NotRequired[list[str]]
    aliases: NotRequired[list[str]]


class _Port(TypedDict):
    name: str
    side: str
    types: list[str]
    defaults: NotRequired[list[str]]
    depth: NotRequired[int]


class _Module(TypedDict):
    id: int
    package: str
    name: str
    namespace: NotRequired[str]
    version: NotRequired[str]
    kind: NotRequired[str]
    label: NotRequired[str]
    location: NotRequired[tuple[float, float]]
    within: NotRequired[list[str]]
    ports: NotRequired[list[_Port]]
    annotations: NotRequired[dict[str, str]]
    control_parameters: NotRequired[dict[str, str]]
    variable: NotRequired[dict[str, str]]


def check_changes(nodes: Iterable[Change]) -> None:
    """Only what each version changes is looked at, so the cost follows a history's size."""
    with checks.reading("the pipeline"):
        for node in nodes:
            for verb, name, *values in node.actions:
                for value in () if verb == "edit" else values:  # An edit changes only text.
                    _check(name, value)


def _check(name: str, value: Any) -> None:
    kind = name.partition(" ")[0].rpartition("/")[2]
    if kind == "connection":
        checks.convert(value[:4], tuple[int, str, int, str])
        checks.convert(value[4:], list[int])
    elif kind == "module" and " = " in name:
        checks.convert(value, _Function)
        if "aliases" in value and len({len(value[k]) for k in ("params", "types", "aliases")}) > 1:
            raise ValueError(f"{value['name']} needs one type and alias for each value")
    elif kind == "module":
        checks.convert(value, _Module)
    elif kind in ("file", "dialect"):
        checks.convert(value, str)
