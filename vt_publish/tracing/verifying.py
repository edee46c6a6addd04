"""Making each result of a published file again, and judging what the file shows."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from vt_publish.answers import Answer, Target
from vt_publish.errors import Location, VtError
from vt_publish.outputs import Image
from vt_publish.references import Reference
from vt_publish.results import Entry, Result
from vt_publish.store.folder import images_of
from vt_publish.tracing import macros
from vt_publish.tracing.comparing import DIFFERENT, NOT_REPRODUCIBLE, Verdict, compare
from vt_publish.tracing.found import Found
from vt_publish.tracing.recipes import Recipe, claimed_entry, lacking, recipe_for
from vt_publish.tracing.records import Records, disagreements, forged
from vt_publish.tracing.stage import Listener, Stage, companies, staged
from vt_publish_client import parts

_RANDOM = "the code gives another result on each run: seed its random numbers, or fix its date"


def verify(
    results: Sequence[Found], records: Records, *, trust: bool, tolerance: float, listener: Listener
) -> list[Verdict]:
    """Without `trust`, only what the project's own records describe is run.

    What differs from its record too is run twice, to tell chance from a change.
    """
    verdicts = [Verdict(found) for found in results]
    due: list[tuple[Verdict, Recipe]] = []
    for verdict in verdicts:
        try:
            if recipe := _prepare(verdict, records, trust=trust, tolerance=tolerance):
                due.append((verdict, recipe))
        except VtError as error:
            verdict.add(NOT_REPRODUCIBLE, error.message)
    doubtful = []
    for verdict, recipe, answer, stage in _rehearse(due, records, listener):
        _judge(verdict, recipe, answer, stage, tolerance)
        is_unlike = verdict.status == DIFFERENT and not verdict.found.faults
        if is_unlike and answer.result and not _alike(recipe.entry.result, answer.result):
            doubtful.append((verdict, recipe, answer.result))
    first = {id(verdict): result for verdict, _, result in doubtful}
    for verdict, _, answer, _ in _rehearse([item[:2] for item in doubtful], records, listener):
        if answer.result and not _alike(first[id(verdict)], answer.result):
            verdict.status, verdict.reasons = NOT_REPRODUCIBLE, [_RANDOM, *verdict.reasons]
    return verdicts


def _rehearse(
    due: Sequence[tuple[Verdict, Recipe]], records: Records, listener: Listener
) -> Iterator[tuple[Verdict, Recipe, Answer, Stage]]:
    """Each answer's files last only until the next is asked for."""
    for members in companies([recipe for _, recipe in due], records.project):
        by_target: dict[Target, list[tuple[Verdict, Recipe]]] = defaultdict(list)
        for number in members:
            by_target[due[number][0].found.target].append(due[number])
        with staged(records, [due[number][1] for number in members], listener) as stage:
            for target, pairs in by_target.items():
                answers = stage.run([recipe for _, recipe in pairs], target)
                for pair, answer in zip(pairs, answers, strict=True):
                    yield *pair, answer, stage


def _alike(first: Result, second: Result) -> bool:
    """The two may have been asked for other formats of a picture."""
    return len(first.outputs) == len(second.outputs) and all(
        {*one.files.values()} & {*other.files.values()}
        if isinstance(one, Image) and isinstance(other, Image)
        else one == other
        for one, other in zip(first.outputs, second.outputs, strict=True)
    )


def _prepare(verdict: Verdict, records: Records, *, trust: bool, tolerance: float) -> Recipe | None:
    """None if the verdict is reached without running anything."""
    found, label = verdict.found, verdict.found.label
    if label is None:
        raise lacking(found.problem)
    if found.macro:
        use = macros.use_of(found.macro.name, records.papers(label), records.project)
        found.macro = found.macro._replace(use=use)
    entry = records.entry(label)
    if entry is None and not trust:
        where = "the code that the file carries" if found.sources else "what the file's label names"
        raise lacking(
            f"no record of it is at hand; name its --project, or run {where} with --trust"
        )
    if entry is None:
        return recipe_for(found, claimed_entry(label), records)
    if wrong := disagreements(label, entry.result):
        verdict.add(DIFFERENT, forged(wrong))
        return None
    try:
        return recipe_for(found, entry, records)
    except VtError:
        if not (entry.result.is_drawing and _compare_stored(verdict, entry, records, tolerance)):
            raise
    return None


def _compare_stored(verdict: Verdict, entry: Entry, records: Records, tolerance: float) -> bool:
    """A version tree has grown since, so there is only the drawing that was stored."""
    label = verdict.found.label
    assert label is not None
    for folder, kept in records.entries[entry.result.id]:
        if all(folder.has(*item) for item in images_of(kept).items()):
            reference = Reference(
                kind="source", origin=Location(""), folder=records.project, display=label.display
            )
            made = parts.parts_of(kept.result, reference, verdict.found.target, folder.path)
            compare(verdict, made, tolerance)
            verdict.notes.append("it runs no code, and was compared with the stored drawing")
            return True
    return False


def _judge(
    verdict: Verdict, recipe: Recipe, answer: Answer, stage: Stage, tolerance: float
) -> None:
    verdict.notes += recipe.notes
    if answer.error or answer.result is None or answer.state != "fresh":
        error = answer.error
        lines = (
            [error.message, *error.detail.strip().splitlines()[-1:]] if error else answer.reasons
        )
        why = "; ".join(line for n, line in enumerate(lines) if not n or line not in lines[0])
        verdict.add(NOT_REPRODUCIBLE, why.replace(f"{stage.project}{os.sep}", ""))
        return
    compare(verdict, answer.parts, tolerance)
    then, now = recipe.entry.result, answer.result
    packages = now.packages
    verdict.notes += (
        f"{name} was {version}, and is {packages[name]} here"
        for name, version in then.packages.items()
        if packages.get(name, version) != version
    )
    recorded = {text for item in then.files for text in (item.sha256, item.detail) if text}
    names = {os.path.basename(item.path) for item in then.files}
    strays = [item for item in now.files if not {item.sha256, item.detail} & recorded]
    other = [
        f"{item.path} could not be given its recorded content"
        for item in strays
        if os.path.basename(item.path) in names
    ]
    other += (
        f"the folder {item.path} could not be given its recorded files"
        for item in stage.unlike.intersection(then.inputs)
    )
    if other and verdict.status == DIFFERENT and not verdict.found.faults:
        verdict.status, verdict.reasons = NOT_REPRODUCIBLE, [*other, *verdict.reasons]
    else:
        verdict.notes += other
    if not verdict.ok:
        verdict.notes += (
            f"it reads the environment variable {item.path}, whose value is not recorded"
            for item in then.inputs
            if item.kind == "variable"
        )
