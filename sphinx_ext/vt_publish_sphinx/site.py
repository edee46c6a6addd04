"""One build of a site: resolve all references once the pages are read, and say what to write."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.osutil import relative_uri

from vt_publish import __version__
from vt_publish.answers import Answer
from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed
from vt_publish.project import find_project
from vt_publish.results import digest
from vt_publish_client import Build
from vt_publish_sphinx import outline, provenance, search_path
from vt_publish_sphinx.batch import Resolved, resolve_site, unanswered
from vt_publish_sphinx.domain import ResultsDomain
from vt_publish_sphinx.hosts import host_of
from vt_publish_sphinx.inventory import SETTINGS, save_inventory
from vt_publish_sphinx.ledger import Ledger

STYLE_SHEET = "vt-publish.css"

logger = logging.getLogger(__name__)


class Site:
    def __init__(self, app: Sphinx) -> None:
        self.app = app
        self.conf = Path(app.confdir, "conf.py")
        self.host = host_of(app.builder)
        self.resolved = Resolved({}, [])
        self.embedded: set[str] = set()  # The pages that this build has written.
        self.error: VtError | None = None  # What kept the whole batch from being resolved.
        self.provenance = False  # Whether results are shown with how they were made.
        self._driven = False
        self._marks: dict[str, str] = {}
        self._ledger = Ledger(Path(app.outdir), app.builder.name)

    @cached_property
    def run(self) -> Build:
        return Build(find_project(self.conf), frozen=self.app.config.vt_frozen, listener=_log_step)

    @cached_property
    def _folders(self) -> list[str]:
        return search_path.added_folders()

    def drive(self, run: Build) -> None:
        """Build for `vt-publish`, which has a run of its own and reports failures itself."""
        if self.app.config.vt_frozen and not (run.force or run.rerun):
            run.frozen = True
        self.run, self._driven = run, True

    def prepare(self) -> None:
        """On a first build, let the server and a kernel start while Sphinx reads."""
        if self.host and not self.app.env.all_docs:
            try:
                with search_path.shared_with_kernels(self._folders):
                    self.run.prepare(self.conf)
            except VtError:
                pass  # It will come up again, where there is a way to report it.

    def update(self) -> list[str]:
        """Resolve the batch. Returns the pages that now show something else than they did."""
        if self.host is None:
            return []
        builder, pages = self.app.builder, ResultsDomain.of(self.app.env).pages
        entries = {docname: page.entries for docname, page in pages.items()}
        try:
            self.provenance = self.run.settings.provenance != "none"
            with search_path.shared_with_kernels(self._folders):
                setup = self.app.config.vt_setup
                self.resolved = resolve_site(entries, setup, self.conf, self.run, self.host.target)
            config = self.app.config
            settings = {name: config[name] for name in SETTINGS if name in config}
            save_inventory(self.conf, self.run.settings.project, settings, self._folders, entries)
        except VtError as error:
            self.resolved, self.error = unanswered(entries), error.at(Location(str(self.conf)))
        if not self._driven:
            self._report()
        if self.host.html:
            style = Path(__file__).with_name("static") / STYLE_SHEET
            write_if_changed(Path(self.app.outdir, "_static", STYLE_SHEET), style.read_bytes())

        renumbered, headlines = [], []
        for docname, page in sorted(pages.items()):
            headlines += outline.fill_headlines(builder, docname, page, self.resolved)
            if outline.number_tables(builder, docname, page, self.resolved):
                renumbered.append(docname)
        # Any page may quote a title, or refer to "Table 2", so those count for all of them.
        common = digest(
            headlines, sorted((name, p.tables) for name, p in pages.items() if p.tables)
        )
        self._marks = {docname: self._mark(docname, common) for docname in self.app.env.found_docs}
        return [
            *renumbered,
            *(name for name in self._ledger.open(self._marks) if name in self._marks),
        ]

    def finish(self) -> None:
        if self.host is None:
            return
        self._ledger.enter({name: self._marks[name] for name in self.embedded & self._marks.keys()})
        if self.host.website and self.error is None:
            linked = [answer for answer in self.resolved if self._is_linked(answer)]
            provenance.write_pages(self.app, linked, self.run)

    def link(self, docname: str, answer: Answer) -> str | None:
        """Where a result on this page leads: into the site if there is one, else to the web."""
        if not (self.host and answer.result and self._is_linked(answer)):
            return None
        if not self.host.website:
            return answer.link if urlsplit(answer.link or "").scheme in ("http", "https") else None
        page = self.app.builder.get_target_uri(docname).partition("#")[0]
        return relative_uri(page, provenance.page_path(answer.result.id))

    def _is_linked(self, answer: Answer) -> bool:
        return self.provenance and bool(answer.parts) and answer.reference.kind != "value"

    def _mark(self, docname: str, common: str) -> str:
        """Changes whenever anything that we put into the page does."""
        shown = [
            (a.result and (a.result.id, a.result.version), repr(a.parts), a.link, a.error is None)
            for a in self.resolved.pages.get(docname, ())
        ]
        return digest(__version__, common, shown and self.provenance, shown)

    def _report(self) -> None:
        if self.error:
            logger.error("%s", self.error.describe(), location=_where(self.error.location))
            self.app.statuscode = 1
        said: set[tuple[str, str]] = set()
        for answer in self.resolved:
            origin = answer.reference.origin
            messages = [(origin, text, "notice") for text in answer.warnings]
            if error := answer.error:
                messages.append((error.location or origin, error.describe(), error.code))
            for place, text, subtype in messages:
                if (message := (_where(place), text)) not in said:
                    said.add(message)
                    logger.warning("%s", text, location=message[0], type="vt", subtype=subtype)
        if unchecked := [answer for answer in self.resolved if answer.state == "unchecked"]:
            reasons = dict.fromkeys(reason for answer in unchecked for reason in answer.reasons)
            text = "vt-publish: %d stored results are used without a check: %s"
            logger.info(text, len(unchecked), "; ".join(list(reasons)[:5]))


def _log_step(event: dict[str, Any]) -> None:
    if event["event"] == "state" and event["state"] == "running":
        logger.info("vt-publish: running %s", event["label"])


def _where(place: Location | None) -> str:
    """A place as Sphinx prints it. Without a colon, it would be taken for the name of a page."""
    return f"{place.file}:{place.line or place.place}" if place else ""
