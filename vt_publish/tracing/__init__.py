"""Reading published files: which results they hold, and whether the code still gives those.

found                         the checked label, and a result as a file shows it
pdf, pdf_pages, office, web   one reader for each kind of file
records, shared, uses         what a project or its server knows of a result, and of an input
recipes, stage, verifying     running a result again
comparing, pictures, macros   the verdict on it
report                        the verdicts as a page
"""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path

from vt_publish import image_labels
from vt_publish.errors import Location, VtError
from vt_publish.tracing.found import MOST_RESULTS, Found, read_file, too_large


def read(path: Path, *, contents: bool = False) -> list[Found]:
    """Each result in a file or a built site, and with `contents` what is shown in its place.

    Nothing runs, and nothing that a label names is opened.
    """
    try:
        found = _read(path, contents)
        if len(found) > MOST_RESULTS:
            raise too_large(f"has more than {MOST_RESULTS:,} results")
    except VtError as error:
        raise error.at(Location(str(path))) from None
    return found


def _read(path: Path, contents: bool) -> list[Found]:
    if not (path.is_file() or path.is_dir()):
        raise VtError("there is no such file", "missing-file", "Check the name.")
    start = b""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(1024)
    suffix = os.path.splitext(path)[1].casefold()
    reader = "web"
    if start.startswith(b"PK") or suffix in (".docx", ".pptx", ".doc", ".ppt"):
        reader = "office"
    elif image_labels.format_of(start) != "svg" or suffix in (".svg", ".pdf"):
        data = read_file(path)
        image, label = image_labels.take(data)
        if label is not None:
            return [Found.alone(label, image)]
        if image_labels.format_of(start) != "pdf" and suffix != ".pdf":
            return []
        reader = "pdf"
    found: list[Found] = import_module(f"{__name__}.{reader}").read(path, contents)
    return found
