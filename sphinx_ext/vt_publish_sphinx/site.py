"""One build of a site: resolve all references once the pages are read, and say what to write."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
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
from vt_publish_client import starting
from vt_publish_sphinx import editions, outline, provenance, search_path
from vt_publish_sphinx.batch import Entry, Resolved, resolve_site, unanswered
from vt_publish_sphinx.domain import ResultsDomain
from vt_publish_sphinx.hosts import Host, host_of
from vt_publish_sphinx.inventory import SETTINGS, save_inventory
from vt_publish_sphinx.ledger import Ledger
from vt_publish_sphinx.meanwhile import prepare_html
from vt_publish_sphinx.memo import Memo
from vt_publish_sphinx.nodes import STYLE_SHEET

if TYPE_CHECKING:
    from sphinx.builders.html import StandaloneHTMLBuilder

    from vt_publish_client import Build

logger = logging.getLogger(__name__)


class Site:
    def __init__(self, app: Sphinx) -> None:
        self.app = app
        self.conf = Path(app.confdir, "conf.py")
        self.host = host_of(app)
        self.resolved = Resolved({}, [])
        self.embedded: set[str] = set()  # The pages that this build has written.
        self.borrowers: set[str] = set()  # Those that copy from others, as a to-do list does.
        self.error: VtError | None = None  # What kept the whole batch from being resolved.
        self._project = find_project(self.conf)
        self._driven = False
        self._marks: dict[str, str] = {}
        self._ledger = Ledger(Path(app.outdir), app.builder.name)

    @cached_property
    def run(self) -> Build:
        from vt_publish_client import Build

        return Build(self._project, frozen=self.app.config.vt_frozen, listener=_log_step)

    @cached_property
    def _folders(self) -> list[str]:
        return search_path.added_folders()

    @property
    def project(self) -> Path:
        """Known without `run`, whose imports a build with no new results does without."""
        return Path(self._project).resolve()

    @property
    def traceable(self) -> bool:
        """Whether results are shown with how they were made."""
        return self.resolved.provenance != "none"

    def drive(self, run: Build) -> None:
        """Build for `vt-publish`, which has a run of its own and reports failures itself."""
        if self.app.config.vt_frozen and not (run.force or run.rerun):
            run.frozen = True
        self.run, self._project, self._driven = run, str(run.settings.project), True
        if not run.frozen:
            with search_path.shared_with_kernels(self._folders):
                starting.prepare(self._project, self.conf)

    def update(self) -> list[str]:
        """Resolve the batch. Returns the pages that now show something else than they did."""
        if self.host is None:
            return []
        builder, pages = self.app.builder, ResultsDomain.of(self.app.env).pages
        entries = {docname: page.entries for docname, page in pages.items()}
        try:
            with search_path.shared_with_kernels(self._folders):
                self.resolved = self._resolve(entries, self.host)
        except VtError as error:
            self.resolved, self.error = unanswered(entries), error.at(Location(str(self.conf)))
        if not self._driven:
            self._report()
        if self.host.html:
            style = Path(__file__).with_name("static") / STYLE_SHEET
            write_if_changed(Path(self.app.outdir, "_static", STYLE_SHEET), style.read_bytes())

        renumbered = [
            docname
            for docname, page in pages.items()
            if outline.number_tables(builder, docname, page, self.resolved)
        ]
        quoted = outline.fill_quotes(self.app.env, pages, self.resolved)
        self._marks = {docname: self._mark(docname, quoted[docname]) for docname in quoted}
        outdated = [name for name in self._ledger.open(self._marks) if name in self._marks]
        return [*renumbered, *outdated]

    def finish(self) -> None:
        if self.host is None:
            return
        if self.host.website and self.error is None:
            provenance.write_pages(self)
            editions.note_results_in_print(self)
        settled = (self.embedded - self.borrowers) & self._marks.keys()
        self._ledger.enter({name: self._marks[name] for name in settled})

    def link(self, docname: str, answer: Answer) -> str | None:
        """Where a result on this page leads: into the site if there is one, else to the web."""
        is_block = answer.parts and answer.reference.kind != "value"
        if not (self.host and answer.result and is_block and self.traceable):
            return None
        if answer.on_server or not self.host.website:
            return answer.link if urlsplit(answer.link or "").scheme in ("http", "https") else None
        page = self.app.builder.get_target_uri(docname).partition("#")[0]
        return relative_uri(page, provenance.page_path(answer.result.id))

    def _resolve(self, entries: dict[str, list[Entry]], host: Host) -> Resolved:
        config = self.app.config
        settings = {name: config[name] for name in SETTINGS if name in config}
        save_inventory(self.conf, Path(self._project), settings, self._folders, entries)
        if self._driven:  # The command needs a run that has seen every input.
            return self._ask(entries, host)
        asked = (str(self.conf), config.vt_setup, config.vt_frozen, host.target, self._folders)
        memo = Memo(self._project, entries, *asked)
        if (resolved := memo.recall()) is None:
            resolved = self._ask(entries, host)
            memo.keep(self.run, resolved)
        return resolved

    def _ask(self, entries: dict[str, list[Entry]], host: Host) -> Resolved:
        if host.html:
            self.run.chores.add(prepare_html(cast("StandaloneHTMLBuilder", self.app.builder)))
        return resolve_site(entries, self.app.config.vt_setup, self.conf, self.run, host.target)

    def _mark(self, docname: str, quoted: object) -> str:
        """Changes whenever anything that we put into the page does."""
        shown = [
            (
                a.result and (a.result.id, a.result.version),
                repr(a.parts),
                a.code,
                a.link,
                a.error is None,
            )
            for a in self.resolved.pages.get(docname, ())
        ]
        return digest(__version__, quoted, shown and self.resolved.provenance, shown)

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
        for text in dict.fromkeys(text for answer in self.resolved for text in answer.notices):
            logger.info("vt-publish: %s", text)
        if unchecked := [answer for answer in self.resolved if answer.state == "unchecked"]:
            reasons = dict.fromkeys(reason for answer in unchecked for reason in answer.reasons)
            text = "vt-publish: %d stored results are used without a check: %s"
            logger.info(text, len(unchecked), "; ".join(list(reasons)[:5]))


def _log_step(event: dict[str, Any]) -> None:
    if event.get("state") == "running" and not event["label"].startswith("the value"):
        logger.info("vt-publish: running %s", event["label"])


def _where(place: Location | None) -> str:
    """A place as Sphinx prints it. Without a colon, it would be taken for the name of a page."""
    return f"{place.file}:{place.line or place.place or 1}" if place else ""
