"""Analogy on versions of any kind: what A to B makes of C, and whether that can run."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vt_publish.code import parse
from vt_publish.errors import VtError
from vt_publish.exploration.analogy import Analogy
from vt_publish.exploration.comparison import GraphChange, inherited
from vt_publish.exploration.graphs import lines_of, text_of
from vt_publish.exploration.merging import merge
from vt_publish.sources.files import files_version, source_at
from vt_publish.workflows.versions import History, Version, pipeline_version

# Why a version's modules cannot be wired, or None if they can.
Objection = Callable[[Version], str | None]

_MOST_TRIALS = 24


@dataclass(frozen=True, slots=True)
class Carried:
    version: Version  # Not yet in the history, unless it was there before.
    carried: list[str]
    skipped: list[str]  # Each with its reason.
    warnings: list[str]


def carry(history: History, a: str, b: str, c: str, objection: Objection) -> Carried:
    """Raises if nothing can be carried over, or if C is valid and the outcome would not be."""
    old, new, target = map(history.version, (a, b, c))
    if old.objects() == new.objects():
        raise VtError("the two versions are the same", "no-change", "Name two that differ.")
    if is_whole := old.objects() == target.objects():
        same = new if new.pipeline is None else pipeline_version(new.workflow, new.pipeline)
        made = Carried(same, ["the whole change"], [], [])
    elif target.pipeline is None:
        made = _onto_files(old, new, target)
    else:
        made = _onto_pipeline(history, old, new, target, objection)
    if made.version.objects() == target.objects() and made.skipped:
        remedy = "Choose a version that is more like the first."
        detail = "\n".join(made.skipped)
        raise VtError("none of the change can be carried over", "no-analogy", remedy, None, detail)
    if made.version.objects() == target.objects():
        fact = f"version {history.public(c)} needs no change"
        remedy = "It has this change already, or the two versions differ only in their layout."
        raise VtError(fact, "no-change", remedy)
    if problem := _syntax_error(made.version) or objection(made.version):
        if not is_whole and not (_syntax_error(target) or objection(target)):
            message = f"the new version would not be valid: {problem}"
            raise VtError(message, "no-analogy", "Nothing was stored. Make the change by hand.")
        made.warnings.append(f"it cannot run as it is: {problem}")
    return made


def _onto_pipeline(
    history: History, old: Version, new: Version, target: Version, objection: Objection
) -> Carried:
    """If the whole is not valid, each piece is kept only if it leaves the pipeline valid."""
    first, second, third = (side.pipeline or {} for side in (old, new, target))
    change = GraphChange(first, second, inherited(history, old.id, new.id, first, second))
    known = inherited(history, old.id, target.id, first, third)

    def attempt(without: list[str]) -> Carried:
        analogy = Analogy(change, third, known, without)
        version = pipeline_version(history.workflow, analogy.pipeline)
        warnings = [f"{name} was removed, as nothing uses it now" for name in analogy.dropped]
        return Carried(version, analogy.carried, analogy.skipped, warnings)

    whole = attempt([])
    if len(whole.carried) > _MOST_TRIALS or not objection(whole.version) or objection(target):
        return whole
    refused = list(whole.carried)
    for piece in whole.carried:
        rest = [other for other in refused if other != piece]
        refused = refused if objection(attempt(rest).version) else rest
    return attempt(refused)


def _onto_files(old: Version, new: Version, target: Version) -> Carried:
    files, carried, skipped = dict(target.files), [], []
    for path in {**old.files, **new.files}:
        before, after = old.files.get(path), new.files.get(path)
        if before == after or after is None:  # A module that nothing imports drops out below.
            continue
        if path not in files and before is None:
            files[path] = after
        elif path in files and before is not None:
            lines, lost = merge(*(lines_of(path, text) for text in (before, after, files[path])))
            files[path] = text_of(path, lines, files[path])
            skipped += [f"{path}: there is no place for: {line}" for line in lost]
        elif files.get(path) != after:
            skipped.append(f"{path}: it is {'already there' if path in files else 'not used'}")
        carried += [f"change {path}"] * (files.get(path) != target.files.get(path))
    for path in old.files.keys() - new.files.keys():
        if not any(_imports(text, Path(path).stem) for text in files.values()):
            files.pop(path, None)
    return Carried(files_version(target.workflow, files), carried, skipped, [])


def _imports(text: str, name: str) -> bool:
    return any("import" in line and name in line for line in text.split("\n"))


def _syntax_error(version: Version) -> str | None:
    if version.pipeline is not None or (source := source_at(version)).kernel is not None:
        return None
    cells = [cell.source for cell in source.cells if cell.type == "code"]
    helpers = [text for path, text in version.files.items() if path != version.workflow]
    for code in (*cells, *helpers):
        if parse(code) is None and not code.lstrip().startswith("%%"):
            try:
                ast.parse(code)
            except SyntaxError as error:
                return f"{error.msg}, in: {(error.text or '').strip()}"
    return None
