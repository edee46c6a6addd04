"""A bundle's description as a Workflow Run RO-Crate.

The document is the main workflow, since it names all that runs. Its build is one action, and each
result is another, whose instrument is the script, notebook or workflow that made it.
"""

from __future__ import annotations

import functools
import hashlib
import json
import mimetypes
import os
import shlex
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from rocrate.model import ComputationalWorkflow, ContextEntity, File
from rocrate.rocrate import ROCrate

from vt_publish import __version__
from vt_publish.provenance.bundles import PROJECT, REQUIREMENTS, RESULTS
from vt_publish.provenance.lineage import noun
from vt_publish.provenance.packing import Member, Packing
from vt_publish.provenance.pages import reproduce_command, title
from vt_publish.results import Result, digest
from vt_publish.store.drafts import Use
from vt_publish.zips import size_of

METADATA = "ro-crate-metadata.json"
_WORKFLOW_CRATE = "https://w3id.org/workflowhub/workflow-ro-crate/1.0"
_PROFILES = {
    "https://w3id.org/ro/wfrun/process/0.5": "Process Run Crate",
    "https://w3id.org/ro/wfrun/workflow/0.5": "Workflow Run Crate",
    _WORKFLOW_CRATE: "Workflow RO-Crate",
}
_SHA256 = "https://w3id.org/ro/terms/workflow-run#sha256"
_DONE = "http://schema.org/CompletedActionStatus"
_NO_LICENCE = "No licence is granted. Ask the authors before you reuse this."


def metadata(packing: Packing, *, main: str, published: str, licence: str | None) -> str:
    """`main` and `published` are the document's source and its built file, in the project."""
    crate = _Crate(packing, main)
    crate.describe_root(licence)
    crate.describe_build(published)
    return json.dumps(crate.crate.metadata.generate(), indent=1, ensure_ascii=False) + "\n"


class _Crate:
    def __init__(self, packing: Packing, main: str) -> None:
        self.packing, self.name = packing, main
        epoch = os.environ.get("SOURCE_DATE_EPOCH", "")
        self.now = _timestamp(int(epoch) if epoch.isdecimal() else time.time())
        self._log = functools.cache(packing.store.log)
        self.crate = ROCrate(version="1.1")  # The profiles are profiles of this version.
        self.crate.metadata.extra_terms["sha256"] = _SHA256
        self.files = {
            name: self._file(name, member, name == f"{PROJECT}/{main}")
            for name, member in sorted(packing.members.items())
        }
        self.main = self.files[f"{PROJECT}/{main}"]

    def _add(self, address: str, kind: str, /, **facts: Any) -> Any:
        given = {name: value for name, value in facts.items() if value}
        entity = ContextEntity(self.crate, address, {"@type": kind, **given})
        return self.crate.get(entity.id) or self.crate.add(entity)

    def _file(self, name: str, member: Member, is_main: bool) -> Any:
        content = member.content
        if isinstance(content, Path):
            sha256 = (self.packing.catalogue.disk.hashes(str(content)) or ("",))[0]
        else:
            sha256 = hashlib.sha256(content).hexdigest()
        facts: dict[str, object] = {
            "name": name.removeprefix(f"{PROJECT}/"),
            "contentSize": str(size_of(content)),
            "encodingFormat": mimetypes.guess_type(name)[0] or "application/octet-stream",
            "sha256": sha256,
        }
        if member.role == "code" and not is_main:
            facts |= {"@type": ["File", "SoftwareSourceCode"], "version": sha256[:12]}
        kind = ComputationalWorkflow if is_main else File
        return self.crate.add(kind(self.crate, name, name, properties=facts))

    def describe_root(self, licence: str | None) -> None:
        root = self.crate.root_dataset
        root["name"] = f"{self.name}, with all that makes its results"
        root["description"] = (
            "A document with the code, inputs and package versions behind its figures, tables and"
            " numbers. `vt-publish verify --trust` runs them again, and compares."
        )
        root["datePublished"] = self.now[:10]
        root["license"] = licence or _NO_LICENCE
        if licence and urlsplit(licence).scheme in ("http", "https"):
            root["license"] = self._add(licence, "CreativeWork", name=licence)
        root["conformsTo"] = [
            self._add(address, "CreativeWork", name=name, version=address.rpartition("/")[2])
            for address, name in _PROFILES.items()
        ]
        root["mainEntity"] = self.main
        self.crate.metadata.append_to("conformsTo", self.crate.get(_WORKFLOW_CRATE))
        self.files["README.md"]["about"] = root
        self.files["README.md"]["encodingFormat"] = "text/markdown"
        self.main["programmingLanguage"] = self._add(
            "#vt-publish", "ComputerLanguage", name="vt-publish", version=__version__
        )
        self.main["version"] = self.main["sha256"][:12]
        self.main["softwareRequirements"] = self.files[REQUIREMENTS]

    def describe_build(self, published: str) -> None:
        uses = {
            u.result.id: (u, u.result) for u in self.packing.edition.uses if u.result and u.shown
        }
        actions = [self._action(use, result) for use, result in uses.values()]
        data = [self.files[n] for n, m in sorted(self.packing.members.items()) if m.role == "data"]
        built = [self.files[f"{PROJECT}/{published}"]]
        for side, entities in (("input", data), ("output", built)):
            for entity in entities:
                slot = self._add(
                    f"#{side}-{digest(entity.id)}",
                    "FormalParameter",
                    name=entity["name"],
                    additionalType="File",
                    workExample={"@id": entity.id},
                )
                entity["exampleOfWork"] = slot
                self.main.append_to(side, slot)
        build = self._add("#build", "CreateAction", name=f"Build {self.name}", actionStatus=_DONE)
        build["description"] = shlex.join(["vt-publish", "build", self.name])
        ends = (action["endTime"] for action in actions if action.get("endTime"))
        build["endTime"] = max(ends, default=self.now[:10])
        build["instrument"], build["result"] = self.main, built
        if data:
            build["object"] = data
        self.crate.root_dataset["mentions"] = [build, *actions]

    def _action(self, use: Use, result: Result) -> Any:
        """A source that is not in the bundle is still named."""
        action = self._add(
            f"#result-{result.id}",
            "CreateAction",
            name=title(result),
            identifier=result.id,
            description=reproduce_command(result, self.name),
            actionStatus=_DONE,
            **self._times(result),
        )
        action["instrument"] = self.files.get(f"{PROJECT}/{result.workflow}") or self._add(
            f"#source-{quote(result.workflow)}", "SoftwareSourceCode", name=result.workflow
        )
        used = [self._value(name, value) for name, value in result.params.items()]
        used.append(self._value("version", str(result.version)))
        for item in result.files:
            place = self.packing.places.get(item, "")
            used.append(
                self.files.get(place)
                or self._add(
                    f"#absent-{digest(item.path, item.sha256)}",
                    "CreativeWork",
                    name=item.path,
                    description="An input that is not in this crate",
                    sha256=item.sha256,
                )
            )
        action["object"] = used
        if noun(result.outputs) == "number":
            action["result"] = self._value(use.label, use.shown[0]["text"])
        elif page := self.files.get(f"{RESULTS}/{result.id}.html"):
            shown = {name for part in use.shown for name in part.get("files", {}).values()}
            folder = f"{PROJECT}/{self.packing.results}"
            action["result"] = [*(self.files[f"{folder}/{name}"] for name in sorted(shown)), page]
        return action

    def _times(self, result: Result) -> dict[str, str]:
        """Of the last run in the log. A result that was made elsewhere has none."""
        runs = (run for run in reversed(self._log(result.workflow)) if run["state"] == "complete")
        run = next((run for run in runs if result.inline or run["version"] == result.version), None)
        if run is None:
            return {}
        end = run["started"] + run["seconds"]
        return {"startTime": _timestamp(run["started"]), "endTime": _timestamp(end)}

    def _value(self, name: str, value: str) -> Any:
        return self._add(f"#value-{digest(name, value)}", "PropertyValue", name=name, value=value)


def _timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(seconds))
