"""A sweep is ordinary references, one for each point. All are resolved in one batch."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from vt_publish.catalogue import Catalogue
from vt_publish.errors import VtError
from vt_publish.references import Reference
from vt_publish.sources.flows import parameter_names
from vt_publish_client.remote.shared import is_foreign
from vt_publish_client.resolution import Resolution
from vt_publish_client.verdicts import Verdict

_SELECTORS = ("version", "tag")
_PLACEABLE = ("pdf", "png", "jpg")  # What can be put into a grid.


def expand(reference: Reference, catalogue: Catalogue) -> list[Reference]:
    """Its points. `version` and `tag` choose the code, unless it has a parameter of that name."""
    from vt_publish.sweeps.dimensions import points

    selectors = {name for name, _ in reference.sweep if name in _SELECTORS}
    if selectors and not is_foreign(reference, catalogue):
        selectors -= parameter_names(catalogue.source(reference), reference.workflow)
    if selectors and (reference.pinned or len(selectors) > 1):
        raise VtError("the version is chosen twice", "bad-option", "Keep one version= or tag=.")
    expanded = []
    for point in points(reference.sweep):
        chosen = {name: str(ast.literal_eval(point.pop(name))) for name in selectors}
        expanded.append(
            replace(
                reference,
                sweep=(),
                params=tuple(sorted([*reference.params, *point.items()])),
                version=chosen.get("version", reference.version),
                tag=chosen.get("tag", reference.tag),
            )
        )
    return expanded


def resolve(resolution: Resolution, references: Sequence[Reference]) -> list[Verdict | VtError]:
    """As `Resolution.resolve`, where a sweep gets a verdict on its grid."""
    if not any(reference.sweep for reference in references):
        return resolution.resolve(references)
    from vt_publish_client.grids import grid_verdict

    groups: list[list[Reference] | VtError] = []
    for reference in references:
        try:
            groups.append(_for_grid(reference, resolution) if reference.sweep else [reference])
        except VtError as error:
            groups.append(error)
    asked = [item for group in groups if isinstance(group, list) for item in group]
    found = iter(resolution.resolve(asked))
    outcomes: list[Verdict | VtError] = []
    for reference, group in zip(references, groups, strict=True):
        own = [next(found) for _ in group] if isinstance(group, list) else [group]
        errors = [outcome for outcome in own if isinstance(outcome, VtError)]
        verdicts = [outcome for outcome in own if isinstance(outcome, Verdict)]
        if errors or not reference.sweep:
            outcomes.append((errors or own)[0])
        else:
            outcomes.append(grid_verdict(reference, verdicts, resolution))
    return outcomes


def _for_grid(reference: Reference, resolution: Resolution) -> list[Reference]:
    usable = [name for name in resolution.target.formats if name in _PLACEABLE]
    look = reference.display
    look = replace(look, format=look.format if look.format in usable else next(iter(usable), None))
    return expand(replace(reference, display=look), resolution.catalogue)
