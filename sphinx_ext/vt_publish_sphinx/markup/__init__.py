"""Markdown, HTML and MediaWiki text with `<vistrail .../>` tags, built into a copy.

Outside the tags, the copy has the bytes of the original. This needs no Sphinx.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, urlsplit

from vt_publish.answers import Answer, Options, Report
from vt_publish.errors import VtError
from vt_publish.files import write_if_changed
from vt_publish.project import relative
from vt_publish.references import Reference
from vt_publish_client import Build
from vt_publish_sphinx.markup.tags import Page, Tag, read_page
from vt_publish_sphinx.markup.writers import WRITERS

ASSETS_FOLDER = "vistrails-images"
_COPY_SUFFIXES = (".md", ".markdown", ".mdx", ".html", ".htm", ".wiki", ".mediawiki", ".txt")
_OURS = re.compile(r"[0-9a-f]{16}\.\w+")
_SHOWN = re.compile(rf'<(?:img src|object data)="({_OURS.pattern})')


def build(document: Path, run: Build, options: Options) -> Report:
    output = _output_path(document, options)
    page, answers = _resolve(document, run)
    if options.results_only or any(tag.error for tag in page.tags):
        return _report(document, page, answers)
    if any(answer.error for answer in answers):  # Keep the last good copy, and its images.
        return _report(document, page, answers)
    _spare_inputs(output, answers, run)
    assets = _Assets(output, document.parent, run)
    writer = WRITERS[page.syntax](
        assets.address, page.newline, traceable=run.settings.provenance != "none"
    )
    pieces, position = [], 0
    for tag, answer in zip(page.tags, answers, strict=True):
        pieces += [page.text[position : tag.start], writer.write(tag, answer)]
        position = tag.end
    text = "".join([*pieces, page.text[position:]])
    written = write_if_changed(output, text.encode("utf-8", "surrogateescape"))
    written |= assets.finish()
    run.watch(output)
    notes = [f"Upload the images in {assets.folder} to the wiki."] * (
        page.syntax == "wiki" and written and assets.folder.is_dir()
    )
    return Report(
        document=document, answers=answers, notes=tuple(notes), output=output, written=written
    )


def status(document: Path, run: Build) -> Report:
    return _report(document, *_resolve(document, run))


def references(document: Path, run: Build) -> list[Reference]:
    run.watch(document)
    tags = read_page(document).tags
    for error in _errors(tags):
        raise error
    return [tag.reference for tag in tags if tag.reference]


def _resolve(document: Path, run: Build) -> tuple[Page, tuple[Answer, ...]]:
    run.watch(document)
    page = read_page(document)
    found = [tag.reference for tag in page.tags if tag.reference]
    target = WRITERS[page.syntax].target
    return page, tuple(run.resolve(document, found, target, prune=not _errors(page.tags)))


def _errors(tags: Iterable[Tag]) -> tuple[VtError, ...]:
    return tuple(tag.error for tag in tags if tag.error)


def _report(document: Path, page: Page, answers: tuple[Answer, ...]) -> Report:
    return Report(document=document, answers=answers, errors=_errors(page.tags))


def _output_path(document: Path, options: Options) -> Path:
    output = options.output or document.with_suffix(f".built{document.suffix}")
    if output.is_dir():
        output /= document.name
    if output.suffix.casefold() not in _COPY_SUFFIXES:
        message = f"a copy of {document.name} cannot be saved as {output.name}"
        raise VtError(message, "output", f"Give -o a name that ends in {document.suffix}.")
    if output.exists() and output.samefile(document):
        raise _would_replace("the original, and with it the tags")
    if output.is_file() and any(tag.reference for tag in read_page(output).tags):
        raise _would_replace(f"{output.name}, which has tags of its own")
    return output.absolute()


def _spare_inputs(output: Path, answers: Iterable[Answer], run: Build) -> None:
    for result in (answer.result for answer in answers if answer.result and output.exists()):
        for name in (result.workflow, *(item.path for item in result.files)):
            path = run.settings.project / name
            if path.exists() and path.samefile(output):
                raise _would_replace(f"{output.name}, which the page's results are made from")


def _would_replace(what: str) -> VtError:
    return VtError(f"the copy would replace {what}", "output", "Give -o another name.")


class _Assets:
    """The copy's own images and provenance pages, so that its folder can be published alone."""

    def __init__(self, output: Path, origin: Path, run: Build) -> None:
        self.folder = output.parent / ASSETS_FOLDER / output.name
        self._base, self._origin, self._run = output.parent, origin, run
        self._used: set[str] = set()
        self._written = False

    def address(self, target: Path | str) -> str:
        """The URL of a file or link from the results folder, as seen from the copy."""
        if isinstance(target, str) and urlsplit(target).scheme:
            return target
        source = self._origin / target
        copy = self.folder / source.name
        if source.name not in self._used:
            self._used.add(source.name)
            content = source.read_bytes()
            self._written |= write_if_changed(copy, content)
            self._run.watch(copy)
            if source.suffix == ".html":  # A provenance page shows the images that lie beside it.
                for name in _SHOWN.findall(content.decode()):
                    self.address(source.with_name(name))
        return quote(relative(copy, self._base))

    def finish(self) -> bool:
        """Delete what earlier builds of this copy used. True if any file was written."""
        for name in os.listdir(self.folder) if self.folder.is_dir() else ():
            if _OURS.fullmatch(name) and name not in self._used:
                (self.folder / name).unlink()
        return self._written
