"""Opening a source's version tree, in this project or on the shared server. Nothing runs."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from vt_publish.api import source_reference
from vt_publish.catalogue import Catalogue
from vt_publish.project import relative
from vt_publish.sources.files import Source
from vt_publish.store.histories import Histories
from vt_publish.workflows.versions import History
from vt_publish_client import Build
from vt_publish_client.remote.shared import is_foreign


@dataclass(frozen=True, slots=True)
class Opened:
    build: Build
    store: Histories
    history: History
    version: str  # The one that the options name, by default the latest.
    source: Source | None  # At that version. None for a document's cells.
    shared: bool = False  # It is on the server, and `store` sends changes there.

    def runs(self) -> list[dict[str, Any]]:
        """The run log. A server gives it only to those who have a token."""
        if not self.shared:
            return self.build.store.log(self.history.workflow)
        from vt_publish_client.remote.workflows import SharedHistories

        assert isinstance(self.store, SharedHistories)
        return self.store.log()


def catalogue_for(build: Build, name: str) -> Catalogue:
    """The project's, or one that holds the server's workflow of that name."""
    if not (
        build.settings.server and is_foreign(source_reference(name, build, {}), build.catalogue())
    ):
        return build.catalogue()
    from vt_publish_client.remote.workflows import SharedCatalogue

    return SharedCatalogue(build, name)


def open_source(build: Build, name: str, options: Mapping[str, str] | None = None) -> Opened:
    """A file that was saved since it was last looked at gets its new version now."""
    catalogue = catalogue_for(build, name)
    shared = catalogue.shared
    if not (options or shared or os.path.exists(name) or name in catalogue.pipelines()):
        head = catalogue.histories.head(relative(os.path.realpath(name), build.settings.project))
        options = {"version": head} if head else {}  # A deleted file still has its latest version.
    source = catalogue.source(source_reference(name, build, options or {}))
    history = catalogue.history(source.version.workflow)
    if history.head is not None and source.version.pipeline is None:
        catalogue.record(history.version(history.head))
    return Opened(build, catalogue.histories, history, source.version.id, source, shared)
