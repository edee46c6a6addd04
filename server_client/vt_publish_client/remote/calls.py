"""One build's calls to the shared server: send files, ask, and fetch the pictures that are new."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from vt_publish.errors import Location, VtError
from vt_publish.project import SETTINGS_FILE
from vt_publish.store.folder import images_of
from vt_publish_client.remote.http import Server, Unavailable
from vt_publish_client.remote.wire import Query, Replies, Reply, Workspace

if TYPE_CHECKING:
    from vt_publish_client.build import Build

_ROUTE = "/api/results"
_DOWNLOADS = 6  # At once, since each waits for a round trip.


def configured_server(build: Build, typed: str | None = None, last: str = "") -> Server:
    """The server at an address that the user typed; else the project's; else the `last` used."""
    if not (address := typed or build.settings.server or last):
        remedy = 'Set server = "https://..." in the settings, or VT_PUBLISH_SERVER.'
        place = Location(str(build.settings.project / SETTINGS_FILE))
        raise Unavailable("no server is set", "no-server", remedy, place)
    return Server(address, build.hear, typed=bool(typed))


class Calls:
    """A server that has proved unavailable is not waited for again in the same build."""

    def __init__(self, build: Build) -> None:
        self.build = build
        self.questions: dict[object, int] = {}  # Numbered, since they are costly to compare.
        self.replies: dict[object, Reply] = {}
        self._trouble: Unavailable | None = None
        self._history: list[tuple[Query, Sequence[Reply] | None]] = []

    @functools.cached_property
    def server(self) -> Server:
        return configured_server(self.build)

    def ask(self, query: Query, has: Callable[[str, str], bool]) -> list[Reply]:
        """The replies. Pictures for which `has(name, sha256)` fails are put into the store."""
        self._history.append((query, None))
        if self._trouble:
            raise self._trouble
        try:
            with contextlib.closing(self.server):
                if query.workspace:
                    self._send(query.workspace)
                found = self._replies(query, self.server)
                if not query.look:
                    self._fetch(found, has)
        except Unavailable as trouble:
            self._trouble = trouble
            raise
        self._history[-1] = query, found.replies
        return found.replies

    def has_news(self) -> bool:
        """Whether the server would now answer anything differently. It runs nothing."""
        for query, replies in self._history:
            stamps = [reply.stamp for reply in replies] if replies else [""] * len(query.asks)
            asks = (
                replace(ask, force=False, have=mark)
                for ask, mark in zip(query.asks, stamps, strict=True)
            )
            try:
                with contextlib.closing(self.server):
                    looking = replace(query, asks=tuple(asks), look=True)
                    now = self._replies(looking, self.server).replies
            except VtError:
                return False
            if replies is None or any(
                (old.stamp, old.version) != (new.stamp, new.version)
                for old, new in zip(replies, now, strict=True)
            ):
                return True
        return False

    def _replies(self, query: Query, server: Server) -> Replies:
        found = Replies.from_json(server.call(_ROUTE, query.to_json()))
        if len(found.replies) != len(query.asks):
            raise VtError(
                f"{server.address} did not answer each reference",
                "bad-reply",
                "Use the same release of vt-publish on both sides.",
            )
        return found

    def _send(self, workspace: Workspace) -> None:
        project = self.build.settings.project
        names = {sha256: path for path, sha256 in workspace.files.items()}
        sent = self.server.upload({sha256: project / path for sha256, path in names.items()})
        for path in sorted(names[sha256] for sha256 in sent):
            self.server.tell(f"sent {path} to {self.server.address}")

    def _fetch(self, found: Replies, has: Callable[[str, str], bool]) -> None:
        store = self.build.store
        entries = (reply.entry for reply in found.replies if reply.entry)
        wanted = {name: sha256 for entry in entries for name, sha256 in images_of(entry).items()}
        absent = {sha256 for name, sha256 in wanted.items() if not has(name, sha256)}

        def fetch(sha256: str) -> None:
            store.put(self.server.download(sha256, found.files[sha256]))

        if lacking := [sha256 for sha256 in absent if store.read(sha256) is None]:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(_DOWNLOADS) as threads:
                list(threads.map(fetch, lacking))
