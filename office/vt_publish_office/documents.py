"""One pass over a document: open it, let a job edit it, and save it if anything changed."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from vt_publish.answers import Options, Report
from vt_publish.errors import Location, VtError
from vt_publish.references import Reference
from vt_publish_office import embedding
from vt_publish_office.host import Host, open_host
from vt_publish_office.storage import OfficeFile, SavedMeanwhile
from vt_publish_office.survey import Survey

if TYPE_CHECKING:
    from vt_publish_client import Build

T = TypeVar("T")

_ATTEMPTS = 5


def located(name: str | os.PathLike[str]) -> Path:
    """A document's path, in a folder that can be compared with the project's."""
    path = Path(os.path.abspath(name))
    return path.parent.resolve() / path.name


def work_on(
    path: Path, job: Callable[[Host], T], *, save_as: Path | None = None, opened: Any = None
) -> tuple[T, bool]:
    """Do a job on the file at `path`, or on an object `opened` by python-docx or python-pptx.

    Returns the job's outcome, and whether a file was written. If the author saves the file
    meanwhile, the job is done again on what they saved.
    """
    try:
        if opened is not None:
            from vt_publish_office.opened import OpenPackage

            package = OpenPackage(opened)
            outcome = job(open_host(package))
            package.flush()
            # The library gives our new elements its own classes only once we have let go of them.
            del package
            gc.collect()
            return outcome, False
        for _ in range(_ATTEMPTS):
            try:
                with OfficeFile(path) as file:
                    archive = file.read()
                    outcome = job(open_host(archive))
                    if save_as is None or (save_as == path and not archive.edited()):
                        file.check_unchanged()
                        return outcome, False
                    if save_as == path and any(archive.root.related("origin")):
                        message = "the file is digitally signed, and a change would void that"
                        raise VtError(message, "signed", "Write a copy with -o.")
                    file.save(archive, save_as)
                    return outcome, True
            except SavedMeanwhile:
                continue
        remedy = "Close it, or pause AutoSave, and build again."
        raise VtError("the file keeps being saved, so it was not changed", "busy", remedy)
    except VtError as error:
        raise error.at(Location(str(path))) from None


def survey_of(host: Host, document: Path, run: Build) -> Survey:
    survey = Survey(host, document, run.settings.project)
    run.watch(*survey.probed)
    return survey


def refreshed(
    document: Path,
    run: Build,
    options: Options,
    prepare: Callable[[Host], Survey] | None = None,
    opened: Any = None,
) -> Report:
    """Build a document. `prepare` may edit it first, and surveys it."""
    output = destination(document, options.output)

    def job(host: Host) -> Report:
        host.overwrite, host.track = options.overwrite, host.track or options.track
        survey = prepare(host) if prepare else survey_of(host, document, run)
        answers = embedding.resolve(survey, run)
        if options.results_only:
            errors = tuple(use.error for use in survey.uses if use.error)
            return Report(document=document, answers=tuple(answers.values()), errors=errors)
        return embedding.embed(survey, answers, run, output.parent)

    run.watch(document)
    save_as = None if options.results_only else output
    report, written = work_on(document, job, save_as=save_as, opened=opened)
    if written:
        run.watch(output)
    return replace(report, output=save_as, written=written)


def destination(document: Path, output: Path | None) -> Path:
    if output is not None and output.is_dir():
        output = output / document.name
    if output is None or output.resolve() == document.resolve():
        return document
    if output.suffix.lower() != document.suffix.lower():
        message = f"a copy of {document.name} cannot be saved as {output.name}"
        raise VtError(message, "bad-option", f"Give -o a name that ends in {document.suffix}.")
    return output.absolute()


def build(document: Path, run: Build, options: Options) -> Report:
    return refreshed(document, run, options)


def status(document: Path, run: Build) -> Report:
    def job(host: Host) -> Report:
        survey = survey_of(host, document, run)
        return embedding.inspect(survey, embedding.resolve(survey, run))

    run.watch(document)
    return work_on(document, job)[0]


def references(document: Path, run: Build) -> list[Reference]:
    survey, _ = work_on(document, lambda host: survey_of(host, document, run))
    return [use.reference for use in survey.listed() if use.reference]
