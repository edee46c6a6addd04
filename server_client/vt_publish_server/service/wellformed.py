"""The shape that a pipeline must have before it is stored: see `workflows.pipelines`."""

from typing import Any, NotRequired, TypedDict

from vt_publish.workflows.pipelines import Pipeline, all_modules
from vt_publish_client.remote import checks


class _Function(TypedDict):
    name: str
    params: list[str]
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
    functions: list[_Function]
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
    pipeline: NotRequired[dict[str, Any]]


class _Pipeline(TypedDict):
    modules: list[_Module]
    connections: list[tuple[int, str, int, str]]
    dialect: NotRequired[str]


def check_pipeline(pipeline: Pipeline) -> None:
    with checks.reading("the pipeline"):
        checks.convert(pipeline, _Pipeline)
        for module in all_modules(pipeline):
            if "pipeline" in module:
                checks.convert(module["pipeline"], _Pipeline)
            for item in module["functions"]:
                lists = (
                    (item["params"], item["types"], item["aliases"]) if "aliases" in item else ()
                )
                if len(set(map(len, lists))) > 1:
                    raise ValueError(f"{item['name']} needs one type and alias for each value")
