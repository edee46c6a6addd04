"""A history as a vistrail document of schema 1.0.4.

An action is the difference between the items of a version and those of its parent. An item keeps
its id for as long as it stays.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from lxml import etree

from vt_publish.errors import VtError
from vt_publish.legacy.items import SCHEMA, Item, Items, annotation
from vt_publish.legacy.parsing import Element
from vt_publish.legacy.reading import ROOT, Subworkflows
from vt_publish.workflows.pipelines import Pipeline, all_modules, assemble
from vt_publish.workflows.versions import Change, History


def write_xml(history: History) -> bytes:
    """With no bundle to hold them, subworkflows become groups."""
    return Writer(history, Subworkflows({})).vistrail()


def write_workflow(pipeline: Pipeline, history: History | None = None) -> bytes:
    """The `history` that it comes from knows its ports' types."""
    return _text(Writer(history or History(workflow=""), Subworkflows({})).workflow(pipeline))


def numbers(history: History) -> dict[str, int]:
    """The number that each version is written with. Those that have one keep it."""
    free = itertools.count(
        max((node.number or 0 for node in history.nodes.values()), default=0) + 1
    )
    return {
        node.id: next(free) if node.number is None else node.number
        for node in history.nodes.values()
    }


def pipeline_of(history: History, version: str) -> Pipeline:
    if (pipeline := history.version(version).pipeline) is None:
        message = f"{history.workflow} is code, and only pipelines can be written as a vistrail"
        raise VtError(message, "not-a-pipeline", "Write it with its own suffix.")
    return pipeline


def element(parent: Element | None, tag: str, /, **attributes: object) -> Element:
    texts = {key: str(value) for key, value in attributes.items()}
    try:
        return etree.Element(tag, texts) if parent is None else etree.SubElement(parent, tag, texts)
    except ValueError:
        message = f"XML cannot hold a control character in {list(texts.values())!r:.200}"
        raise VtError(message, "bad-text", "Remove it.") from None


class Writer:
    def __init__(
        self, history: History, subworkflows: Subworkflows, *, anonymous: bool = False
    ) -> None:
        self._history, self._anonymous = history, anonymous
        self._items = Items(subworkflows, history.facts.get("signatures", {}))
        self._ids: dict[str, Iterator[int]] = defaultdict(itertools.count)

    def vistrail(self) -> bytes:
        history = self._history
        for node in history.nodes.values():
            len(node.actions)  # A version that cannot be built is an error here, never a gap.
        if history.head is not None:
            pipeline_of(history, history.head)
        number = numbers(history)
        variables = {item["uuid"]: item for item in history.facts.get("variables", ())}
        actions: dict[int, Element] = {}
        states: dict[str | None, dict[Any, Item]] = {None: {}}
        for node, objects in history.walk():
            pipeline, old = assemble(objects), states[node.parent]
            new = states[node.id] = self._items.pipeline(pipeline, old)
            actions[number[node.id]] = self._action(node, number)
            self._differences(actions[number[node.id]], None, old, new)
            for module in all_modules(pipeline):
                if "variable" in module:
                    variables.setdefault(module["variable"]["uuid"], module["variable"])
        root = element(None, "vistrail", id="", name="", version=SCHEMA)
        root.extend(actions[key] for key in sorted(actions) if key)
        self._facts(root, history, number)
        for variable in variables.values():
            element(root, "vistrailVariable", **variable)
        return _text(root)

    def workflow(self, pipeline: Pipeline) -> Element:
        return self._write(None, self._items.workflow(pipeline), whole=True)

    def _action(self, node: Change, number: dict[str, int]) -> Element:
        action = element(
            None,
            "action",
            date="" if self._anonymous else node.date.replace("T", " ").removesuffix("Z"),
            id=number[node.id],
            prevId=ROOT if node.parent is None else number[node.parent],
            session="",
            user="" if self._anonymous else node.user,
        )
        if node.label:
            self._write(action, annotation("__description__", node.label))
        return action

    def _facts(self, root: Element, history: History, number: dict[str, int]) -> None:
        for key, value in history.facts.get("annotations", {}).items():
            self._write(root, annotation(key, value))
        facts: list[tuple[str, str, object]] = [
            (tag.version, "__tag__", name) for name, tag in sorted(history.tags.items())
        ]
        for node in history.nodes.values():
            facts += [
                (node.id, "__notes__", node.notes),
                (node.id, "__thumb__", node.thumbnail),
                (node.id, "__prune__", node.pruned),
                (node.id, "__upgrade__", number.get(node.upgrade or "")),
            ]
        for name, key, value in facts:
            if value:
                given = {"actionId": number[name], "key": key, "value": value}
                self._write(root, Item("actionAnnotation", {**given, "date": "", "user": ""}))

    def _differences(
        self, action: Element, parent: Item | None, old: dict[Any, Item], new: dict[Any, Item]
    ) -> None:
        for key, item in reversed(old.items()):  # Connections go before their modules do.
            if key not in new:
                self._delete(action, parent, item)
        for key, item in new.items():
            before = old.get(key)
            if before is item:
                continue
            if before and _essence(before) == _essence(item):
                item.id = before.id
                self._differences(action, item, before.children, item.children)
            elif before and parent and not (before.children or item.children):
                operation = self._operation(action, "change", parent, item, oldObjId=before.id)
                operation.set("newObjId", self._write(operation, item).get("id", ""))
            else:
                if before:
                    self._delete(action, parent, before)
                operation = self._operation(action, "add", parent, item)
                operation.set("objectId", self._write(operation, item).get("id", ""))
                self._differences(action, item, {}, item.children)

    def _delete(self, action: Element, parent: Item | None, item: Item) -> None:
        self._differences(action, item, item.children, {})
        self._operation(action, "delete", parent, item, objectId=item.id)

    def _operation(
        self, action: Element, verb: str, parent: Item | None, item: Item, **ids: object
    ) -> Element:
        return element(
            action,
            verb,
            id=next(self._ids["operation"]),
            what=item.tag,
            parentObjId=parent.id if parent else "",
            parentObjType=parent.tag if parent else "",
            **ids,
        )

    def _write(self, parent: Element | None, item: Item, *, whole: bool = False) -> Element:
        item.id = item.attributes["id"] if "id" in item.attributes else next(self._ids[item.tag])
        written = element(parent, item.tag, **{"id": item.id, **item.attributes})
        for child in [*item.nested, *(item.children.values() if whole else ())]:
            self._write(written, child, whole=True)
        return written


def _essence(item: Item) -> object:
    return item.tag, item.attributes, item.nested


def _text(root: Element) -> bytes:
    return etree.tostring(root, encoding="utf-8", xml_declaration=False, pretty_print=True)
