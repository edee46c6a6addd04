"""`vt-publish show`. For a Python workflow that is the graph that a kernel last wired."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from vt_publish.cli.histories import Opened, add_source, open_history
from vt_publish.cli.output import print_json
from vt_publish.sources.files import source_at
from vt_publish.sources.flows import chosen_workflow
from vt_publish.sources.graphs import static_pipeline
from vt_publish.workflows.pipelines import as_stored
from vt_publish.workflows.versions import History

configure = add_source


def main(args: argparse.Namespace) -> int:
    opened = open_history(args)
    history = opened.history
    report = {
        "workflow": history.workflow,
        "version": history.public(opened.version),
        "id": history.version(opened.version).content,
        "latest": history.head and history.public(history.head),
        "tags": {name: history.public(tag.version) for name, tag in sorted(history.tags.items())},
        **(_vistrail(history) if history.is_vistrail else {}),
        **as_stored(_pipeline(opened, args)),
    }
    if args.json:
        print_json(report)
        return 0
    print(
        f"{history.workflow}, version {report['version']}",
        *(f"[{name}]" for name in history.tags_of(opened.version)),
    )
    for module in report["modules"]:
        values = ", ".join(
            f"{item['name']}={_short(','.join(item['params']))}" for item in module["functions"]
        )
        print(f"  {module['id']:>3} {module['name']}({values})")
    for source, out, target, into in report["connections"]:
        print(f"      {source}.{out} -> {target}.{into}")
    return 0


def _short(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:79]}…"


def _vistrail(history: History) -> dict[str, Any]:
    nodes = [node for node in history.nodes.values() if node.is_original]
    variables = {
        item["name"]: {key: item[key] for key in ("uuid", "module", "value")}
        for item in history.facts["variables"]
    }
    return {
        "schema": history.facts["schema"],
        "actions": len(nodes) - 1,
        "max_version": max(node.number or 0 for node in nodes),
        "upgrades": {node.id: history.public(node.upgrade) for node in nodes if node.upgrade},
        "pruned": sorted(node.number or 0 for node in nodes if node.pruned),
        "thumbnails": {node.id: node.thumbnail for node in nodes if node.thumbnail},
    } | ({"variables": variables} if variables else {})


def _pipeline(opened: Opened, args: argparse.Namespace) -> dict[str, Any]:
    source = opened.source or source_at(opened.history.version(opened.version))
    name = chosen_workflow(source, args.workflow)
    if not name:
        return static_pipeline(source)
    wired_at, graph = opened.store.graph(source.version.workflow, opened.version, name) or (
        None,
        {"modules": [], "connections": []},
    )
    if wired_at != opened.version:
        fact = f"this graph is that of version {wired_at}" if wired_at else "it has no graph yet"
        print(f"{args.source}: warning: this version has not been run, so {fact}", file=sys.stderr)
    return {**graph, "wired_at": wired_at}
