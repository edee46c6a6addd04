"""`vt-publish log`: the version tree, or with `--runs` the run log."""

from __future__ import annotations

import argparse
import time
from collections import defaultdict
from typing import Any

from vt_publish.cli.histories import Opened, add_source, open_history
from vt_publish.cli.output import print_json


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--runs", action="store_true", help="list the runs, with their modules")
    parser.add_argument("--all", action="store_true", help="include pruned versions")


def main(args: argparse.Namespace) -> int:
    opened = open_history(args)
    items = _runs(opened, args) if args.runs else _versions(opened, args.all)
    if args.json:
        print_json(items)
    else:
        print(
            "\n".join(_run_lines(items) if args.runs else _tree_lines(items)) or "Nothing has run."
        )
    return 0


def _versions(opened: Opened, everything: bool) -> list[dict[str, Any]]:
    history, tags = opened.history, defaultdict(list)
    for name, tag in sorted(history.tags.items()):
        tags[tag.version].append(name)
    intact = {node.id for node, _ in history.walk()} if history.is_vistrail else history.nodes
    return [
        {
            "version": history.public(node.id),
            "parent": node.parent and history.public(node.parent),
            "label": node.label,
            "tags": tags[node.id],
            "notes": node.notes,
            "user": node.user,
            "date": node.date,
            "latest": node.id == history.head,
            "pruned": node.pruned,
            "actions": len(node.actions) if node.id in intact else None,
        }
        for node in (history.nodes.values() if everything else history.visible())
    ]


def _tree_lines(versions: list[dict[str, Any]]) -> list[str]:
    """Oldest first. The newest child goes straight on, and earlier branches are set in."""
    children = defaultdict(list)
    for item in versions:
        children[item["parent"]].append(item)
    lines, waiting = [], [(item, "", "") for item in reversed(children[None])]
    while waiting:
        item, indent, join = waiting.pop()
        labels = (
            [f"[{name}]" for name in item["tags"]]
            + ["(latest)"] * item["latest"]
            + ["(pruned)"] * item["pruned"]
        )
        words = [
            str(item["version"]),
            item["date"].replace("T", " ")[:16],
            item["user"],
            *labels,
            " ".join(item["notes"].split()) or item["label"],
        ]
        lines.append(
            f"{indent.removesuffix('| ' * bool(join))}{join}* {'  '.join(filter(None, words))}"
        )
        below = children[item["version"]]
        waiting += [(last, indent, "") for last in below[-1:]]
        waiting += [(branch, indent + "| ", "+-") for branch in reversed(below[:-1])]
    return lines


def _runs(opened: Opened, args: argparse.Namespace) -> list[dict[str, Any]]:
    runs = opened.runs()
    if args.version or args.tag:
        runs = [run for run in runs if run["version"] == opened.version]
    runs = [run for run in runs if not args.workflow or run["step"].endswith(f" {args.workflow}")]
    for run in runs:
        if opened.shared and run["version"] in opened.history.nodes:
            run["version"] = opened.history.public(run["version"])
    for item in (item for run in runs for item in (run, *run["modules"]) if "started" in item):
        item["started"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(item["started"]))
    return runs


def _run_lines(runs: list[dict[str, Any]]) -> list[str]:
    lines = []
    for run in runs:
        version = f", version {run['version']}" * bool(run["version"])
        lines.append(f"{run['started']}  {run['step']}{version}: {_outcome(run)}")
        lines += [
            f"    {module['id']:>3} {module['name']}: {_outcome(module)}"
            for module in run["modules"]
        ]
    return lines


def _outcome(item: dict[str, Any]) -> str:
    took = f" in {item['seconds']:.3f} s" if "seconds" in item else ""
    return f"{item['state']}{took}" + f": {item['error']}" * bool(item["error"])
