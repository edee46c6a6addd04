"""Pipelines and version trees in Graphviz's language. They name no user, date or path."""

from __future__ import annotations

import html
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from vt_publish.workflows.pipelines import Module, Pipeline
from vt_publish.workflows.versions import History

_STYLE = """\
graph [fontname="Helvetica", fontsize=10, nodesep=0.25, ranksep=0.35, pad=0.08, margin=0,
       color="#8a94a6"];
node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", color="#44546a",
      fillcolor="#e8eef7", margin="0.12,0.06", height=0.3];
edge [fontname="Helvetica", fontsize=9, color="#44546a", fontcolor="#44546a", arrowsize=0.7];"""
_PORTS = ("InputPort", "OutputPort")
_PORT_STYLE = 'shape=ellipse, style=filled, fillcolor="#fdf1d6", margin="0.05,0.03"'
_UNNAMED = ("value", "InternalPipe", "self", "Instance")
_UNREADABLE = ("source", "TransferFunction", "SetTransferFunction")  # Encoded, in a vistrail.
_PATH = re.compile(r"^(?:~|[A-Za-z]:|\w+:)?[/\\].*[/\\]")  # The folders of a path or an address.
_MOST_PARAMETERS = 6
MATCH = 'fillcolor="#c9ecd0", color="#1e7a35"'


def pipeline_dot(
    pipeline: Pipeline,
    looks: Mapping[Any, str] | None = None,
    key: Mapping[str, str] | None = None,
) -> str:
    """`looks` gives attributes by module id or by connection, and `key` says what they mean."""
    looks = looks or {}
    clusters: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for module in pipeline["modules"]:
        node = f'"{module["id"]}" [{_module(module)}] [{looks.get(module["id"], "")}];'
        clusters[tuple(module.get("within", ()))].append(node)
    lines = []
    for path, nodes in clusters.items():
        for name in path:
            label = _text(name.partition("#")[0])
            lines.append(f"subgraph cluster_{name.encode().hex()} {{ label=<{label}>; labeljust=l;")
        lines += [*nodes, "}" * len(path)]
    for source, out, target, into in pipeline["connections"]:
        label = " → ".join(port for port in (out, into) if port not in _UNNAMED)
        look = looks.get((source, out, target, into), "")
        lines.append(f'"{source}" -> "{target}" [label=< {_text(label)}>] [{look}];')
    entries = "".join(
        f"<td bgcolor={re.findall(r'fillcolor=(.#.{6}.)', look)[0]}> {_text(words)} </td>"
        for words, look in (key or {}).items()
    )
    if entries:
        lines.append(f'label=<<table border="0" cellspacing="6"><tr>{entries}</tr></table>>;')
    return _digraph(lines)


def _module(module: Module) -> str:
    values = [(item["name"], ", ".join(item["params"])) for item in module["functions"]]
    if module["name"] in _PORTS and not module.get("rows"):
        return f"label=<{_text(dict(values).get('name') or module['name'])}>, {_PORT_STYLE}"
    if "variable" in module:
        values = [("variable", module["variable"]["name"])]
    rows = [_text(module["name"])] * ("label" in module)
    rows += [
        _text(f"{name} = {_PATH.sub('…/', value)}" if value else name)
        for name, value in values
        if not (name in _UNREADABLE and any("types" in item for item in module["functions"]))
    ]
    if "rows" in module:  # Its drawer says what to list, each row as its parts.
        rows = [" ".join(_text(_PATH.sub("…/", part)) for part in row) for row in module["rows"]]
    rows[_MOST_PARAMETERS:] = ["…"] * (len(rows) > _MOST_PARAMETERS)
    details = "".join(f'<br/><font point-size="9">{row}</font>' for row in rows)
    title = _text(module.get("label") or module["name"])
    return f"label=<<b>{title}</b>{details}>" + ", peripheries=2" * ("kind" in module)


def tree_dot(history: History, marked: str, matches: Collection[str] = ()) -> str:
    """Runs of versions with no tag, note or branch are folded into one dashed line.

    Of a run of `matches`, the first and the last are drawn.
    """
    nodes = history.visible(marked)
    children = Counter(node.parent for node in nodes)
    tagged = {tag.version for tag in history.tags.values()}
    above: dict[str | None, tuple[str | None, int]] = {None: (None, 0)}  # Nearest drawn; distance.
    changes = [node for node in nodes if (node.id in matches) != (node.parent in matches)]
    borders = {node.id if node.id in matches else node.parent for node in changes}
    lines = []
    for node in nodes:
        parent, skipped = above[node.parent]
        matters = node.id in tagged or node.id == marked or node.notes or not parent
        if children[node.id] == 1 and not (matters or node.id in borders):
            above[node.id] = (parent, skipped + 1)
            continue
        above[node.id] = (node.id, 0)
        names = [f"<b>{_text(name)}</b>" for name in history.tags_of(node.id)]
        notes = [_text(node.notes.partition("\n")[0])] * bool(node.notes)
        small = [
            f'<font point-size="9">{text}</font>'
            for text in (*notes, str(history.public(node.id))[:8])
        ]
        colour = ', fillcolor="#fdf1d6", penwidth=2' * (node.id == marked)
        colour += f", {MATCH}" * (node.id in matches)
        lines.append(f'"{node.id}" [label=<{"<br/>".join([*names, *small])}>{colour}];')
        folded = f' [style=dashed, label=" {skipped} more"]' * bool(skipped)
        lines += [f'"{parent}" -> "{node.id}"{folded};'] if parent else []
    return _digraph(lines)


def _digraph(lines: list[str]) -> str:
    return "\n".join(["digraph {", _STYLE, *lines, "}"])


def _text(text: str) -> str:
    words = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    short = words if len(words) <= 40 else f"{words[:39]}…"
    return html.escape(short).replace("\\", "\\\\") or " "
