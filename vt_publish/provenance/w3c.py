"""A document's provenance in W3C PROV. It holds names and hashes, and no code or data.

Each step is an activity that used its inputs, parameters and packages, after the plan of its
workflow's version. Ids come from content, so the files of two documents merge into one graph.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from prov.constants import PROV, PROV_LABEL, PROV_ROLE, PROV_TYPE, PROV_VALUE
from prov.model import ProvDocument

from vt_publish import __version__
from vt_publish.provenance.lineage import INPUT_KINDS, noun
from vt_publish.provenance.pages import title
from vt_publish.results import Record, Result, digest
from vt_publish.store.drafts import Edition

_AGENT = "vt:vt-publish"


def serialise(edition: Edition, document: str, syntaxes: Iterable[str]) -> dict[str, str]:
    """The text in each of these syntaxes: "json" or "ttl"."""
    graph = _Graph(edition, document).document
    options = {
        "json": {"format": "json", "indent": 1},
        "ttl": {"format": "rdf", "rdf_format": "ttl"},
    }
    return {name: str(graph.serialize(**options[name])) for name in syntaxes}  # type: ignore[arg-type]


class _Graph:
    def __init__(self, edition: Edition, name: str) -> None:
        self.document = ProvDocument()
        self.document.add_namespace("vt", "urn:vt-publish:")
        self._said: set[str] = set()
        self._steps: set[str] = set()
        agent = {PROV_TYPE: PROV["SoftwareAgent"], PROV_LABEL: "vt-publish"}
        self._say("agent", _AGENT, {**agent, "vt:version": __version__})
        uses = [(use, use.result) for use in edition.uses if use.result and use.shown]
        whole = f"vt:document-{digest(name, [result.content for _, result in uses])}"
        self._say("entity", whole, {PROV_TYPE: PROV["Collection"], PROV_LABEL: name})
        for use, result in uses:
            entity = self._result(result)
            shown = f"vt:shown-{digest(use.place, use.shown, result.id)}"
            facts = {PROV_LABEL: use.label, "vt:place": use.place}
            if noun(result.outputs) == "number":
                facts[PROV_VALUE] = use.shown[0]["text"]
            self._say("entity", shown, facts)
            self._say("derivation", shown, entity)
            self._say("membership", whole, shown)

    def _say(self, statement: str, *arguments: Any, **options: Any) -> None:
        """Once, however many results share it."""
        is_element = statement in ("entity", "activity", "agent")
        if (key := repr(arguments[0] if is_element else (statement, arguments))) not in self._said:
            self._said.add(key)
            getattr(self.document, statement)(*arguments, **options)

    def _result(self, result: Result) -> str:
        entity, plan = (
            f"vt:result-{result.id}",
            f"vt:code-{digest(result.workflow, result.version)}",
        )
        facts = {PROV_LABEL: title(result), "vt:id": result.id, "vt:kind": noun(result.outputs)}
        self._say("entity", entity, facts)
        code = {PROV_TYPE: PROV["Plan"], PROV_LABEL: result.workflow, "vt:version": result.version}
        self._say("entity", plan, code | ({"vt:wfid": result.wfid} if result.wfid else {}))
        self._say("derivation", entity, plan)
        for step in result.steps:
            activity = self._step(step, result.workflow)
            self._say("association", activity, _AGENT, plan)
        settings = result.params | ({"sys.argv": repr(list(result.args))} if result.args else {})
        for record in result.records:
            for name, value in settings.items():
                self._use(record, "parameter", {PROV_LABEL: name, PROV_VALUE: value})
        for record in result.records[:-1]:  # PROV lets only one activity generate an entity.
            self._say("influence", entity, _activity(record))
        for record in result.records[-1:]:
            self._say("generation", entity, _activity(record))
        return entity

    def _step(self, step: Record, workflow: str) -> str:
        activity = _activity(step)
        if step.id in self._steps:
            return activity
        self._steps.add(step.id)
        self._say("activity", activity, other_attributes={PROV_LABEL: f"a run of {workflow}"})
        if step.parent:
            self._say("communication", activity, _activity(step.parent))
        for item in step.inputs:
            if item.kind in INPUT_KINDS:
                facts = {PROV_LABEL: item.path, "vt:kind": INPUT_KINDS[item.kind]}
                is_hashed = item.sha256 and item.kind != "folder"
                self._use(step, "input", facts | ({"vt:sha256": item.sha256} if is_hashed else {}))
        for name, version in step.packages.items():
            self._use(step, "package", {PROV_LABEL: name, "vt:version": version})
        return activity

    def _use(self, step: Record, role: str, facts: dict[Any, str]) -> None:
        entity = f"vt:{role}-{digest(list(facts.values()))}"
        self._say("entity", entity, facts)
        self._say("usage", _activity(step), entity, other_attributes={PROV_ROLE: role})


def _activity(step: Record) -> str:
    return f"vt:run-{step.id}"
