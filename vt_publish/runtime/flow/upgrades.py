"""Bringing a stored pipeline up to the packages that are installed."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from . import registry
from .authoring import BASIC
from .registry import Rule, version_key


def upgraded(pipeline: dict[str, Any]) -> dict[str, Any]:
    """A copy in which each module has its package's version.

    Rules apply in order. A module that no rule names just gets the new number, and checking the
    graph tells whether its ports still fit.
    """
    pipeline = copy.deepcopy(pipeline)
    for module in pipeline["modules"]:
        if "pipeline" in module:
            module["pipeline"] = upgraded(module["pipeline"])
        elif module["package"] != BASIC:
            package = registry.find(module["package"])
            for rule in sorted(package.rules, key=lambda rule: version_key(rule.end)):
                have = version_key(module.get("version", ""))
                if rule.name == module["name"] and version_key(rule.start) <= have < version_key(
                    rule.end
                ):
                    apply(rule, module, pipeline)
            if version_key(module.get("version", "")) <= version_key(package.version):
                module["version"] = package.version
    return pipeline


def apply(rule: Rule, module: dict[str, Any], pipeline: dict[str, Any]) -> None:
    module.update(name=rule.to or rule.name, version=rule.end)
    for function in module["functions"]:
        convert = rule.parameters.get(function["name"], str)
        function["params"] = [str(convert(text)) for text in function["params"]]
        function["name"] = rule.inputs.get(function["name"], function["name"])
    module["functions"] = [function for function in module["functions"] if function["name"]]

    def port(owner: Any, name: str, renames: Mapping[str, str | None]) -> str | None:
        return renames.get(name, name) if owner == module["id"] else name

    moved = (
        [source, port(source, out, rule.outputs), target, port(target, into, rule.inputs)]
        for source, out, target, into in pipeline["connections"]
    )
    pipeline["connections"] = [item for item in moved if item[1] and item[3]]
