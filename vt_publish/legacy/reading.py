"""A vistrail document as a history. The tree is read at once, and a pipeline when it is needed."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from lxml import etree

from vt_publish.errors import VtError
from vt_publish.legacy import elements
from vt_publish.legacy.earliest import Earliest
from vt_publish.legacy.operations import Operations
from vt_publish.legacy.parsing import MOST_NESTING, Element, damaged, integer, parse, too_large
from vt_publish.legacy.replaying import LazyActions, Replayer
from vt_publish.workflows.pipelines import Module, Pipeline
from vt_publish.workflows.versions import Change, History, Tag

ROOT = "0"
IMPORTED = "Imported workflow"
UPGRADE = "Upgrade"
VARIABLE_FIELDS = ("name", "uuid", "package", "module", "namespace", "value")

_SCHEMAS = re.compile(r"0\.[3-9]\.\d|1\.0\.[0-4]")
_OLD_VARIABLES = "__vistrail_vars__"


class Subworkflows:
    """The vistrails that a bundle holds beside its own, each read once."""

    def __init__(self, attachments: Mapping[str, bytes]) -> None:
        self.attachments = attachments
        self.modules = 0
        self._histories: dict[str, History] = {}
        self._bodies: dict[tuple[str, str], Pipeline] = {}
        self._open: list[str] = []

    def member(self, module: Module) -> str | None:
        stem = f"abstraction_{module['name']}"
        names = (f"{stem}({module['namespace']}).xml", f"{stem}.xml")
        return next((name for name in names if name in self.attachments), None)

    def history(self, member: str) -> History:
        if member not in self._histories:
            root = parse(self.attachments[member], member)
            self._histories[member] = read_document(root, member, self)
        return self._histories[member]

    def body(self, module: Module) -> Pipeline | None:
        """None if the bundle lacks it."""
        member, number = self.member(module), module["internal_version"]
        if member is None or number not in self.history(member).nodes:
            return None
        if (member, number) not in self._bodies:
            if member in self._open:
                raise damaged(f"the subworkflow {module['name']} contains itself")
            if len(self._open) >= MOST_NESTING:
                raise too_large(f"subworkflows lie more than {MOST_NESTING} deep")
            self._open.append(member)
            try:
                self._bodies[member, number] = self.history(member).version(number).pipeline or {}
            finally:
                self._open.pop()
        return self._bodies[member, number]


def read_document(root: Element, workflow: str, subworkflows: Subworkflows) -> History:
    if root.tag == "workflow":
        root = _as_vistrail(root)
    schema = root.get("version", "")
    if root.tag not in ("vistrail", "visTrail"):
        remedy = "Name a .vt file, or XML that VisTrails saved."
        raise damaged(f"{workflow} is not a vistrail: it starts with <{root.tag!s:.40}>", remedy)
    if not _SCHEMAS.fullmatch(schema):
        message = f'{workflow} has the unknown schema "{schema:.20}"'
        raise VtError(message, "unknown-schema", "The schemas 0.3.0 to 1.0.4 can be read.")
    is_earliest = schema.startswith("0.3")
    annotations = {
        item.get("key", ""): item.get("value", "") for item in root.iterchildren("annotation")
    }
    variables = _variables(root, annotations.pop(_OLD_VARIABLES, ""))
    by_uuid = {item["uuid"]: item for item in variables}
    steps = _steps(root, workflow, *(("time", "parent") if is_earliest else ("id", "prevId")))
    state = Earliest() if is_earliest else Operations(by_uuid, subworkflows)
    replayer = Replayer(workflow, steps, state)
    history = History(
        workflow=workflow,
        nodes={ROOT: Change(id=ROOT, parent=None, actions=LazyActions(replayer, 0), number=0)},
        attachments=subworkflows.attachments,
        facts={
            "schema": schema,
            "variables": variables,
            "annotations": annotations,
            "signatures": elements.signatures(root),
        },
    )
    for number, (parent, action) in steps.items():
        name = str(number)
        history.nodes[name] = Change(
            id=name,
            parent=str(parent),
            actions=LazyActions(replayer, number),
            number=number,
            user=action.get("user", ""),
            date=_date(action.get("date", "")),
            pruned=action.get("prune") == "1",
        )
    _annotate(history, root, is_earliest)
    history.head = _latest(history)
    return history


def _steps(root: Element, name: str, own: str, above: str) -> dict[int, tuple[int, Element]]:
    """Each version's parent and action, with parents first."""
    steps: dict[int, tuple[int, Element]] = {}
    waiting: dict[int, list[tuple[int, int, Element]]] = defaultdict(list)
    for action in root.iterchildren("action"):
        ready = [(integer(action, own), integer(action, above), action)]
        for number, parent, element in ready:
            if number <= 0 or number in steps:
                raise damaged(f"{name} has a second version {number}, or one below 1")
            if parent == 0 or parent in steps:
                steps[number] = (parent, element)
                ready += waiting.pop(number, ())
            else:
                waiting[parent].append((number, parent, element))
    for parent, ((number, *_), *_) in waiting.items():
        fact = f"version {number} follows version {parent}, which is missing or follows from it"
        raise damaged(f"{name} has a broken action chain: {fact}")
    return steps


def _annotate(history: History, root: Element, is_earliest: bool) -> None:
    """Take the facts about versions from wherever a schema puts them."""
    for item in root.iter("annotation", "actionAnnotation", "tag", "notes"):
        holder, key, value = item.getparent(), item.get("key"), item.get("value", "")
        if holder is None or root not in (holder, holder.getparent()):
            continue  # Of a module, or of a subworkflow that an old schema kept in the document.
        if holder.tag == "action":
            name = holder.get("time" if is_earliest else "id")
            key, value = ("notes", item.text or "") if item.tag == "notes" else (key, value)
        elif item.tag == "tag" and holder is root:
            name, key, value = item.get("time") or item.get("id"), "__tag__", item.get("name", "")
        else:
            name = item.get("actionId")
        if (node := history.nodes.get(name or "")) is None:
            continue
        match key:
            case "__tag__" if value:
                history.tags[value] = Tag(node.id)
            case "__notes__" | "notes":
                node.notes = _plain(value)
            case "__description__":
                node.label = value
            case "__thumb__" if f"thumbs/{value}" in history.attachments:
                node.thumbnail = value
            case "__prune__":
                node.pruned = value.casefold() == "true"
            case "__upgrade__" if value in history.nodes:
                node.upgrade = value


def _latest(history: History) -> str:
    kept = (node for node in history.nodes.values() if not node.pruned and node.label != UPGRADE)
    newest = str(max((node.number or 0 for node in kept), default=0))
    return [newest, *history.upgrades(newest)][-1]


def _variables(root: Element, old: str) -> list[dict[str, str]]:
    found = [
        {key: item.get(key, "") for key in VARIABLE_FIELDS}
        for item in root.iterchildren("vistrailVariable")
    ]
    try:
        for name, (uuid, kind, value) in (elements.literal(old) if old else {}).items():
            texts = (str(part or "") for part in (name, uuid, *kind, value))
            found.append(dict(zip(VARIABLE_FIELDS, texts, strict=True)))
    except (AttributeError, TypeError, ValueError):
        raise damaged(f"the variables in {_OLD_VARIABLES} are not a plain dictionary") from None
    return found


def _date(text: str) -> str:
    """As ISO 8601. The file does not say which time zone."""
    if text[4:5] == "-":
        return text.replace(" ", "T")
    try:
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.strptime(text, "%d %b %Y %H:%M:%S"))
    except ValueError:
        return ""


def _plain(notes: str) -> str:
    """The editor saved most notes as HTML, and none as the word None."""
    if notes.lstrip()[:14].casefold().startswith(("<html", "<!doctype html")):
        page: Any = etree.HTML(notes.encode(), etree.HTMLParser(encoding="utf-8"))
        body = None if page is None else page.find("body")
        if body is None:
            return ""
        for item in body.iter("p", "br", "li"):
            item.tail = f"\n{(item.tail or '').lstrip()}"
        return "".join(body.itertext()).strip()
    return "" if notes.strip() == "None" else notes.strip()


def _as_vistrail(workflow: Element) -> Element:
    """An exported workflow, as a vistrail of one version."""
    root = etree.Element("vistrail", version=workflow.get("version") or "1.0.4")
    action = etree.SubElement(root, "action", id="1", prevId=ROOT)
    for item in list(workflow.iterchildren(*elements.MODULE_TAGS, "connection")):
        etree.SubElement(action, "add", what=str(item.tag)).append(item)
    etree.SubElement(root, "tag", id="1", name=IMPORTED)
    return root
