"""`vt-publish list`."""

from __future__ import annotations

import argparse
import ast
import functools
import os
from dataclasses import replace
from typing import Any

from vt_publish.answers import Target
from vt_publish.api import source_reference
from vt_publish.cli.documents import adapter, adapter_name, make_build
from vt_publish.cli.histories import version_options
from vt_publish.cli.output import print_json
from vt_publish.engine.selection import offers
from vt_publish.opening import catalogue_for
from vt_publish.references import TEXTS, Reference
from vt_publish.sources.files import Source
from vt_publish.sources.flows import inputs_of, workflow_names
from vt_publish.sources.parameters import assignments
from vt_publish.workflows.pipelines import parameters
from vt_publish_client import Build
from vt_publish_client.resolution import Resolution


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="SOURCE|DOC")
    parser.add_argument("--workflow", help="one of the file's workflows")
    parser.add_argument("--tag")
    parser.add_argument("--version", help="an earlier version of a source")


def main(args: argparse.Namespace) -> int:
    build = make_build(args, args.target if os.path.exists(args.target) else ".", look=True)
    if adapter_name(args.target) and args.target not in build.settings.workflows:
        module, path = adapter(args.target)
        found = [
            _reference(number, item)
            for number, item in enumerate(module.references(path, build), 1)
        ]
        lines = [
            f"{item['number']:3}  {item['location']}: {item['kind']}  {item['text']}"
            for item in found
        ]
        report: Any = found
    else:
        report = _source(args, build)
        lines = _describe(report, args.target)
    if args.json:
        print_json(report)
    else:
        print("\n".join(lines) or f"{args.target} has no references")
    return 0


def _reference(number: int, reference: Reference) -> dict[str, Any]:
    options = {name: getattr(reference, name) for name in TEXTS if getattr(reference, name)}
    params = ", ".join(f"{name}={value}" for name, value in reference.params)
    words = [f"{name}={value}" for name, value in options.items()]
    words += [f"params={{{params}}}"] * bool(params) + sorted(reference.flags)
    code = reference.code.strip().partition("\n")[0][:60]
    return {
        "number": number,
        "location": str(reference.origin),
        "kind": reference.kind,
        **options,
        "params": dict(reference.params),
        "code": reference.code,
        "text": " ".join(filter(None, [code, f"[{', '.join(words)}]" if words else ""])),
    }


def _source(args: argparse.Namespace, build: Build) -> dict[str, Any]:
    reference = source_reference(args.target, build, version_options(args))
    resolution = Resolution(build, None, Target())
    resolution.catalogue = resolution.planner.catalogue = catalogue_for(build, args.target)
    source, shared = resolution.catalogue.source(reference), resolution.catalogue.shared
    workflows = workflow_names(source)
    plan = resolution.planner.plan(
        replace(reference, workflow=args.workflow or next(iter(workflows), None))
    )
    if shared:
        from vt_publish_client.remote.workflows import SharedHistories

        kept = SharedHistories(build, args.target).offers(plan.version, plan.flow)
    else:
        kept = offers(plan.job, resolution.lookup(plan))
    history, pipeline = (
        resolution.catalogue.history(source.version.workflow),
        source.version.pipeline,
    )
    params = _defaults(workflows[plan.flow]) if plan.flow else _literals(source)
    return {
        "workflow": plan.workflow,
        "version": history.public(plan.version),
        "versions": [history.public(name) for name in history.nodes],
        "tags": {name: history.public(tag.version) for name, tag in sorted(history.tags.items())},
        "workflows": list(workflows),
        "params": params if pipeline is None else parameters(pipeline),
        "cells": [
            {
                "index": cell.index,
                "id": cell.id,
                "tags": cell.tags,
                "start": cell.source.strip().partition("\n")[0][:60],
            }
            for cell in source.cells
            if source.marked and cell.type == "code"
        ],
        "fresh": None if shared and not build.calls.server.token else kept is not None,
        **(kept or {"figures": [], "tables": [], "values": []}),
    }


def _literals(source: Source) -> dict[str, str]:
    """The parameters that are not computed from others."""
    in_code = functools.cache(assignments)
    nodes = {name: in_code(cell.source)[name] for name, cell in sorted(source.parameters().items())}
    return {
        name: ast.unparse(node)
        for name, node in nodes.items()
        if not any(isinstance(part, ast.Name) for part in ast.walk(node))
    }


def _defaults(function: ast.FunctionDef) -> dict[str, str]:
    return {item.arg: ast.unparse(value) if value else "" for item, value in inputs_of(function)}


def _describe(source: dict[str, Any], name: str) -> list[str]:
    lines = [f"{source['workflow']}, version {source['version']}"]
    lines += [f"  tag        {tag} ({version})" for tag, version in source["tags"].items()]
    lines += [f"  workflow   {name}" for name in source["workflows"]]
    lines += [f"  parameter  {name} = {value[:60]}" for name, value in source["params"].items()]
    for cell in source["cells"]:
        names = ", ".join(filter(None, [*cell["tags"], cell["id"]]))
        lines.append(f"  cell {cell['index']:<5} {f'({names}) ' * bool(names)}{cell['start']}")
    lines += [
        f"  figure {number:<3} {', '.join(names)}"
        for number, names in enumerate(source["figures"], 1)
    ]
    lines += [
        f"  {kind:<10} {', '.join(source[kind])}" for kind in ("tables", "values") if source[kind]
    ]
    if earlier := [str(name) for name in source["versions"] if name != source["version"]]:
        lines.append(f"  earlier    {', '.join(earlier[-10:])}")
    if source["fresh"] is False:
        lines.append(f"Its outputs are listed after a run: vt-publish run {name}")
    return lines
