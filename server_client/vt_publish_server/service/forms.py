"""The forms in which a result's pictures are to be had: PDF, PNG and so on. Nothing runs."""

from __future__ import annotations

import io
import threading
from dataclasses import replace

from vt_publish.outputs import Image, Output
from vt_publish.store.database import Store
from vt_publish_server.models import Made, Workflow
from vt_publish_server.service.indexes import using

_DPI = 150
_MOST_PIXELS_ACROSS = 4000
_rasterising = threading.Lock()  # PDFium serves one thread at a time.


def forms_of(made: Made) -> list[dict[str, str]]:
    return [output.files for output in made.result.outputs if isinstance(output, Image)]


def completed(workflow: Workflow, made: Made) -> Made:
    """With every form of its pictures that the runs behind it have stored."""
    if all({"png", "pdf"} <= picture.keys() for picture in made.pictures):
        return made
    steps = (*made.entry.witnesses, *made.result.records)
    with using(Store(workflow.project)) as store:
        runs = [run for step in steps for run in store.runs_of_record(step.id)]
    return with_forms(made, [item["output"].get("files", {}) for run in runs for item in run.shown])


def rasterised(workflow: Workflow, made: Made) -> Made:
    """With a PNG of each picture that is only a PDF, which phones do not show within a page."""
    store, added = Store(workflow.project), []
    for files in forms_of(made):
        is_only_pdf = files and all(name.startswith("pdf") for name in files)
        if is_only_pdf and (png := _as_png(store.read(min(files.values())) or b"")):
            added.append({**files, "png": store.put(png)})
    return with_forms(made, added)


def with_forms(made: Made, others: list[dict[str, str]]) -> Made:
    """Pictures that have one file in common are the same picture."""

    def widened(output: Output) -> Output:
        if not isinstance(output, Image):
            return output
        same = (files for files in others if files.items() & output.files.items())
        more = {name: sha256 for files in same for name, sha256 in files.items()}
        return replace(output, files=dict(sorted((more | output.files).items())))

    result = replace(made.result, outputs=tuple(map(widened, made.result.outputs)))
    return replace(made, entry=replace(made.entry, result=result))


def _as_png(pdf: bytes) -> bytes:
    from vt_publish.sweeps import painting

    file = io.BytesIO()
    with _rasterising:
        if picture := painting.measured(pdf, None, None):
            dpi = min(_DPI, _MOST_PIXELS_ACROSS / max(picture.width, picture.height))
            painting.opaque(picture, dpi).save(file, "PNG")
    return file.getvalue()
