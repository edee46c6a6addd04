"""What someone without a token gets of a public workflow. All else may hold its data or its people.

They get what it is there to show: its figures, its declared outputs, and the outputs that its owner
opened. A result beyond that is theirs only through its link, cut to what was shown with that link.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from vt_publish import display
from vt_publish.errors import VtError
from vt_publish.outputs import Image, Table
from vt_publish.references import EVERYTHING, FIGURES, Display, Reference
from vt_publish.workflows.versions import History
from vt_publish_client.remote.wire import Reply
from vt_publish_server.access import Refusal, unauthorised
from vt_publish_server.models import Made, Workflow

_UNNAMED = ("", EVERYTHING, FIGURES)
_HARMLESS = ("timeout", "unknown-parameter", "unknown-workflow", "unknown-cell", "no-python")


def is_on_show(reply: Reply) -> bool:
    """Whether a result is one of its workflow's figures or declared outputs, or the pipeline."""
    assert reply.whole is not None and reply.plan is not None
    plan, result = reply.plan, reply.whole.result
    if plan.dot is not None:
        return not tells_of_history(plan.reference)
    if result.selection == FIGURES or (plan.job.whole and not result.selection):
        return True
    if plan.flow is not None and re.fullmatch(r"(?!stdout$|module_\d)\w[\w ]*", result.selection):
        return True
    # A picture that had to be fetched from a variable was never shown, and may be a scan.
    was_shown = all(record.key != plan.job.evaluate for record in result.records)
    return was_shown and all(isinstance(output, Image) for output in result.outputs)


def tells_of_history(reference: Reference) -> bool:
    """Whether it can bring notes, users or helper modules with it."""
    marked = reference.diff or reference.query or reference.example
    return bool(marked or {"showtree", "embedworkflow"} & reference.flags)


def follows_from(made: Made, linked: Made, workflow: Workflow) -> bool:
    """Whether it differs from the result that a link led to only in parameters that are open."""
    is_open = linked.result.params.keys() <= workflow.opened.keys() and not linked.result.args
    is_same = (made.version, made.options) == (linked.version, linked.options)
    return bool(linked.key) and is_open and is_same


def selection_of(reference: Reference) -> str:
    return reference.code if reference.kind == "value" else reference.output or ""


def not_on_show(reference: Reference) -> Refusal:
    name = selection_of(reference)[:80]
    subject = "what it prints or displays" if name in _UNNAMED else f'"{name}"'
    return unauthorised(f"{subject} is not one of the workflow's public outputs")


def failure(error: VtError, reference: Reference, workflow: Workflow) -> VtError:
    """What code raises may quote the data, and so may the mere absence of a name."""
    name = selection_of(reference)
    if error.code in _HARMLESS:
        return VtError(error.message, error.code, error.remedy)
    if not (name in (*_UNNAMED, *workflow.outputs) or name.isdecimal()):
        return not_on_show(reference)
    fact = re.match(r".*? (raised \w+|made no figure|has no figure \d+)", error.message)
    message = fact[0] if fact else f"{workflow.name} failed"
    return VtError(message, error.code, "Sign in to see more.")


def excerpt(made: Made, displays: Iterable[Display]) -> Made:
    """Without its author, and with only those columns of its tables that these options show."""
    outputs = tuple(
        display.shown_part(output, [*displays]) if isinstance(output, Table) else output
        for output in made.result.outputs
    )
    entry = replace(made.entry, result=replace(made.result, outputs=outputs))
    return replace(made, entry=entry, author="")


def history(whole: History) -> History:
    """Without users, notes and helper modules. Of a vistrail's other files, only its thumbnails."""

    def is_helper(name: str) -> bool:
        return name.startswith("file ") and name != f"file {whole.workflow}"

    nodes = {
        name: replace(
            node,
            user="",
            notes="",
            actions=node.actions
            if whole.is_vistrail
            else [action for action in node.actions if not is_helper(action[1])],
        )
        for name, node in whole.nodes.items()
    }
    pictures = (name for name in whole.attachments if name.startswith("thumbs/"))
    return replace(
        whole,
        nodes=nodes,
        attachments={name: whole.attachments[name] for name in pictures},
        facts={name: fact for name, fact in whole.facts.items() if name != "annotations"},
    )
