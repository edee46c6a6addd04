"""A shared server's workflows, for the commands that look at a history or annotate it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from vt_publish.catalogue import Catalogue
from vt_publish.errors import VtError
from vt_publish.references import Reference
from vt_publish.sources.files import Source, load_source
from vt_publish.store.histories import Histories
from vt_publish.workflows.versions import History
from vt_publish_client.build import Build
from vt_publish_client.remote import checks
from vt_publish_client.remote.exchange import Package
from vt_publish_client.remote.http import Server


@dataclass(frozen=True, slots=True)
class Caller:
    """Who we are to a server."""

    name: str
    rights: list[str]
    server: str  # The id of its store.


def who_am_i(server: Server) -> Caller:
    reply = server.json("GET", "/api/me")
    with checks.reading("the server's reply"):
        return checks.convert(reply, Caller)


def route(wfid: str | int, *rest: str) -> str:
    return "/".join(["/api/workflows", quote(str(wfid), safe="").replace(".", "%2E"), *rest])


def fetch(server: Server, wfid: str | int) -> Package:
    return Package.from_json(server.json("GET", route(wfid, "history")))


class SharedHistories(Histories):
    """Changes go to the server, and nothing is stored here."""

    def __init__(self, build: Build, wfid: str) -> None:
        super().__init__(build.store)
        self.server, self.wfid = build.calls.server, wfid

    def tag(self, history: History, version: str, name: str, *, move: bool = False) -> None:
        body = {"name": name, "version": version, "move": move}
        self.server.json("POST", route(self.wfid, "tags"), body)

    def annotate(
        self,
        history: History,
        version: str,
        *,
        notes: str | None = None,
        pruned: bool | None = None,
    ) -> None:
        if pruned is not None:
            remedy = f"Run vt-publish pull {self.wfid}, prune your copy, and add it again."
            raise VtError(f"wfid {self.wfid} is on a server", "shared-workflow", remedy)
        self.server.json("POST", route(self.wfid, "notes"), {"version": version, "notes": notes})

    def save(
        self, history: History, version: str, *, head: bool, is_pipeline: bool = False
    ) -> None:
        """Add one new version, which gets its number from the server."""
        node, new = history.nodes[version], history.version(version)
        if node.number is None:
            content = {"files": new.files} if new.files else {"pipeline": new.pipeline}
            body = {"parent": node.parent, "note": node.notes, **content}
            reply = self.server.json("POST", route(self.wfid, "versions"), body)
            with checks.reading("the server's reply"):
                node.number = checks.convert(reply["number"], int)

    def log(self) -> list[dict[str, Any]]:
        reply = self.server.json("GET", route(self.wfid, "log"))
        with checks.reading("the server's reply"):
            return checks.convert(reply, list[dict[str, Any]])

    def offers(self, version: str, flow: str | None) -> dict[str, list[Any]] | None:
        """As `engine.selection.offers`. The server tells only those who have a token."""
        query = urlencode({"version": version, "workflow": flow or ""})
        if not self.server.token:
            return None
        reply = self.server.json("GET", f"{route(self.wfid, 'outputs')}?{query}")
        with checks.reading("the server's reply"):
            return reply and checks.convert(reply, dict[str, list[Any]])

    def graph(self, workflow: str, version: str, name: str) -> tuple[str, Any] | None:
        path = route(self.wfid, "versions", version) + f"?workflow={quote(name, safe='')}"
        reply = self.server.json("GET", path)
        with checks.reading("the server's reply"):
            graph = reply["pipeline"]
            return (version, graph) if graph and graph["modules"] else None


class SharedCatalogue(Catalogue):
    """One shared workflow, in the place of a project's sources."""

    shared = True

    def __init__(self, build: Build, wfid: str) -> None:
        super().__init__(build.settings, build.store, build.disk, list)
        self.histories = SharedHistories(build, wfid)
        self._history: History = fetch(build.calls.server, wfid).history

    def history(self, workflow: str) -> History:
        return self._history

    def record(self, version: object) -> None:
        """The server has all its versions already."""

    def source(self, reference: Reference) -> Source:
        history = self._history
        version = history.version(history.find(reference.version, tag=reference.tag))
        path = Path(self.settings.project, history.workflow)
        if version.pipeline is None:
            return load_source(path, self.disk, reference.kernel, version)
        return Source(path=path, version=version, vistrail=history if history.is_vistrail else None)
