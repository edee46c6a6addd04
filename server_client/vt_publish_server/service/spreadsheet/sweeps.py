"""A sweep as cells of the spreadsheet, and its results as one file."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from vt_publish.errors import VtError
from vt_publish.sweeps import dimensions, layout
from vt_publish.sweeps.exports import Export
from vt_publish_server.access import Refusal, Visitor
from vt_publish_server.service.rates import turn
from vt_publish_server.service.spreadsheet import printing
from vt_publish_server.service.spreadsheet.offers import Asked, Offer, offer

if TYPE_CHECKING:
    from vt_publish_server.service import Service

Typed = Sequence[tuple[str, str]]  # Each dimension's name, and its values as they were typed.

_VERSION = "version"  # A dimension, unless a parameter has that name.


def plan(service: Service, visitor: Visitor, fixed: Asked, typed: Typed) -> list[dict[str, Any]]:
    """Its sheets, with each point's cell, place and number. Every value is checked; none is run."""
    axes, found = dimensions.parse(typed), offer(service, visitor, fixed)
    if not (count := len(points := dimensions.points(axes))) > 1:
        remedy = "Give a list, as in 1, 2, 5, or a range, as in 2019..2022 or 0..1:5."
        raise VtError("a sweep needs a parameter with several values", "bad-range", remedy)
    if count > printing.MOST_PUBLIC_CELLS and not visitor.may("run"):
        message = f"the sweep has {count} points, and the limit is {printing.MOST_PUBLIC_CELLS}"
        raise Refusal(403, message, "More need the right to run.", "too-many-points")
    texts = {
        (name, value): _checked(found, name, value) for name, values in axes for value in values
    }

    def cell(number: int) -> dict[str, Any]:
        params = {name: texts[name, value] for name, value in points[number].items()}
        version = fixed.version
        if _VERSION not in found.parameters:
            version = params.pop(_VERSION, version)
        asked = replace(fixed, version=version, params=fixed.params | params)
        return {"asked": asdict(asked), "point": number}

    numbered = [layout.Cell(text=str(number)) for number in range(count)]
    return [
        {
            "title": sheet.title,
            "cells": [
                cell(int(item.text))
                | {"row": place // sheet.columns + 1, "column": place % sheet.columns + 1}
                for place, item in enumerate(sheet.cells)
                if item is not None
            ],
        }
        for sheet in layout.sheets(axes, numbered)
    ]


def file(
    service: Service,
    visitor: Visitor,
    wfid: int,
    typed: Typed,
    points: Sequence[Mapping[str, str]],
    kind: str,
) -> bytes:
    """Each point names its `result`, or has an `error`."""
    axes = dimensions.parse(typed)
    if len(points) != (count := len(dimensions.points(axes))):
        raise Refusal(400, f"the sweep has {count} points, and {len(points)} were given")
    visitor.limit(count, printing.MOST_PUBLIC_CELLS, "points")
    stored = printing.Stored(service, visitor)
    with turn(visitor, printing.composing):
        outcomes = [
            stored.result(wfid, point["result"]).result.outputs
            if "result" in point
            else VtError(point.get("error", ""), "failed")
            for point in points
        ]
        return Export(axes, outcomes, stored.read).file(kind)


def _checked(found: Offer, name: str, value: str) -> str:
    """A literal as it would be typed in the parameter's own field."""
    plain = ast.literal_eval(value)
    if name == _VERSION and name not in found.parameters:
        found.history.find(str(plain))
        return str(plain)
    parameter = found.parameter(name)
    if not parameter.settable:
        message = f'the parameter "{name}" is not open to the public'
        raise Refusal(403, message, "It needs the right to run.", "denied")
    text = plain if isinstance(plain, str) and parameter.type != "literal" else value
    found.literals({name: text})
    return text
