"""References that anyone may have typed must not reach outside the project."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path

from vt_publish.errors import VtError
from vt_publish.project import PRIVATE_FOLDER, within
from vt_publish.references import Reference


def check(reference: Reference, source: Path, project: Path) -> None:
    """Check the source, the declared inputs, and every string that the code could open."""
    if reference.filename:
        check_path(str(source), project, reference.filename)
    for pattern in reference.inputs:
        check_path(os.path.join(reference.folder, pattern), project, pattern)
    literals = [ast.literal_eval(value) for _, value in reference.params]
    words = [part for word in reference.args for part in (word, *re.split(r"=|^-\w", word)[1:])]
    for text in strings([literals, words]):
        if re.match(r"~|[A-Za-z]:[\\/]|[A-Za-z][\w+.:-]*://|file:", text):
            raise _refusal(text)
        check_path(os.path.join(source.parent, text.replace("\\", "/")), project, text)
    if reference.kernel:
        message = "kernel= chooses a program to run, so it cannot be set here"
        raise VtError(message, "unsafe-reference", "Name a notebook that has its own kernel.")


def check_path(path: str, project: Path, written: str | None = None) -> None:
    full = "" if "\0" in path else os.path.realpath(path)
    ours = (str(project / name) for name in (PRIVATE_FOLDER, ".git"))
    if not within(full, str(project)) or any(within(full, folder) for folder in ours):
        raise _refusal(written or path)


def _refusal(text: str) -> VtError:
    remedy = "Anyone may have typed here, so every path must lie inside the project."
    return VtError(f'"{text}" is outside the project', "outside-project", remedy)


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str | bytes):
        yield os.fsdecode(value)
    elif isinstance(value, dict):
        yield from strings([*value, *value.values()])
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from strings(item)
