"""`showworkflow` and `showtree`. The client draws them: they run none of the author's code."""

from __future__ import annotations

from dataclasses import replace

from vt_publish.engine.lookup import Lookup
from vt_publish.engine.selection import Needs, Selection
from vt_publish.outputs import Image
from vt_publish.planning import Plan
from vt_publish.results import Entry, Record, digest


def drawn(
    plan: Plan, wired: Selection, lookup: Lookup, stored: list[Entry], *, look: bool
) -> Selection | Needs:
    """The drawing, taken from one of the `stored` entries if that already has it."""
    from vt_publish.provenance.graphviz import draw
    from vt_publish.workflows.drawings import pipeline_dot

    run = lookup.run(plan.job.state) if plan.job.state else None
    dot = pipeline_dot(run.flow["graph"]) if run and run.flow else plan.dot or ""
    record = Record(
        id=digest(dot), key=digest(dot), language="dot", sample=plan.reference.drawing or ""
    )
    for entry in stored:
        if entry.result.records == (record,):
            return replace(wired, outputs=entry.result.outputs, records=(record,))
    if look:
        return Needs((), ("its drawing has changed",))
    files, (width, height) = draw(dot, plan.job.renditions)
    hashes = {name: lookup.store.put(content) for name, content in files.items()}
    image = Image(files=hashes, width=width, height=height, drawable=True)
    return replace(wired, outputs=(image,), records=(record,))
