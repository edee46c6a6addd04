"""A page for each result, inside the site and in its theme.

A theme draws the whole table of contents for every page. So it is asked for one page, with a mark
for the body, and each result's page is a copy of that with the mark replaced.
"""

from __future__ import annotations

import re
import tempfile
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, cast

from sphinx.application import Sphinx

from vt_publish import __version__, leftovers
from vt_publish.answers import Answer
from vt_publish.files import write_if_changed
from vt_publish.project import relative
from vt_publish.results import Result, digest
from vt_publish_sphinx.ledger import Ledger

if TYPE_CHECKING:
    from sphinx.builders.html import StandaloneHTMLBuilder

    from vt_publish_sphinx.site import Site

FOLDER = "_provenance"
_TITLE, _BODY = "How this was made", "VTPUBLISHBODY"
_LINK = re.compile(rf"{FOLDER}/\w+\.html".encode())


def page_path(result_id: str) -> str:
    return f"{FOLDER}/{result_id}.html"


def write_pages(site: Site) -> None:
    """Write the pages that have changed, and delete those of results that are no longer shown."""
    app, outdir = site.app, Path(site.app.outdir)
    shown = _linked(site)
    present = {f"{FOLDER}/{path.name}" for path in outdir.glob(f"{FOLDER}/*.html")}
    for name in present - shown.keys():
        (outdir / name).unlink()
    if not shown:
        return
    if not hasattr(app.builder, "globalcontext"):  # Sphinx 7 stops early when no page has changed.
        if present >= shown.keys():
            return
        app.builder.prepare_writing(set())
    frame = _frame(app)
    common = digest(__version__, frame, site.resolved.provenance)
    marks = {
        name: digest(common, answer.result and answer.result.version, repr(answer.parts))
        for name, answer in shown.items()
    }
    ledger = Ledger(outdir, FOLDER)
    outdated = (set(ledger.open(marks)) | (shown.keys() - present)) & shown.keys()
    for name in outdated:
        result = shown[name].result
        assert result is not None
        page = _page(site, frame, result)
        write_if_changed(
            outdir / name, page.encode(app.config.html_output_encoding, "xmlcharrefreplace")
        )
    ledger.enter({name: marks[name] for name in outdated})


def _linked(site: Site) -> dict[str, Answer]:
    """The results that the written pages link to. One that `only` hides must get no page."""
    builder = cast("StandaloneHTMLBuilder", site.app.builder)
    pages = {name for name, answers in site.resolved.pages.items() if answers}
    links: set[bytes] = set()
    for docname in pages | {site.app.config.root_doc}:
        with suppress(FileNotFoundError):  # A single-page site has only the root.
            links.update(_LINK.findall(Path(builder.get_outfilename(docname)).read_bytes()))
    named = ((page_path(a.result.id), a) for a in site.resolved if a.result and a.parts)
    shown = {name: answer for name, answer in named if name.encode() in links}
    points = (point for answer in shown.values() for point in answer.points)  # Of sweeps' grids.
    return {page_path(point.result.id): point for point in points if point.result} | shown


def _frame(app: Sphinx) -> str:
    """The theme's page. With every builder, a page called index is a file right in its folder."""
    builder = cast("StandaloneHTMLBuilder", app.builder)
    context: dict[str, object] = {
        "title": _TITLE,
        "body": _BODY,
        "pageurl": None,
        "meta": {},
        "metatags": "",
    }
    with tempfile.TemporaryDirectory(prefix=leftovers.prefix()) as folder:
        path = Path(folder, "frame.html")
        builder.handle_page(f"{FOLDER}/index", context, outfilename=path)
        return path.read_text(encoding=app.config.html_output_encoding)


def _page(site: Site, frame: str, result: Result) -> str:
    from vt_publish.provenance.pages import page_body, style, title

    def image_url(name: str) -> str:
        if not (copy := Path(site.app.outdir, "_images", name)).exists():
            write_if_changed(copy, (site.run.results_folder(site.conf) / name).read_bytes())
        return f"../_images/{name}"

    body = page_body(
        result,
        with_code=site.resolved.provenance == "full",
        document=relative(site.conf.parent, site.run.settings.project),
        image_url=image_url,
    )
    section = f"<section><h1>{_TITLE}</h1>\n<p>{escape(title(result))}</p>\n{body}</section>"
    return frame.replace("</head>", f"<style>{style()}</style></head>", 1).replace(_BODY, section)
