"""What a visitor may ask of a workflow. Only the right to publish lets code of one's own run.

Everyone else gets stored versions, literal parameters and plain names. Without the right to run,
a public workflow takes only typed values for the parameters that its owner opened.
"""

from __future__ import annotations

import ast
import contextlib
import os
import re
from dataclasses import replace
from pathlib import Path

from vt_publish.catalogue import Catalogue
from vt_publish.errors import VtError
from vt_publish.project import PRIVATE_FOLDER, within
from vt_publish.references import Reference
from vt_publish.sources.confinement import strings
from vt_publish.sources.files import Source
from vt_publish.value_paths import value_path
from vt_publish_client.remote.wire import Reply
from vt_publish_server.access import Refusal, Visitor, unauthorised
from vt_publish_server.models import Workflow
from vt_publish_server.service import public
from vt_publish_server.service.parameters import check_value
from vt_publish_server.service.workflows import history_of, offered, reference_to

MOST_PUBLIC_DPI = 600
_MOST_PUBLIC_VALUE = 1000  # Characters.


def pinned(
    visitor: Visitor, workflow: Workflow, asked: Reference, catalogue: Catalogue
) -> Reference:
    """The reference as the workflow's own project understands it, at one stored version."""
    history = history_of(catalogue, workflow)
    own = reference_to(workflow, history, history.find(asked.version, tag=asked.tag))
    if not visitor.may("publish"):
        _check_no_code(asked, workflow)
    if visitor.anonymous and public.tells_of_history(asked):
        raise unauthorised("the version tree's notes and the workflow's modules need a token")
    # More than a bare name could pass through a module.
    is_bare = len(value_path(public.selection_of(asked)) or ()) <= 1
    return replace(
        asked,
        name=asked.name or asked.label,
        filename=own.filename,
        wfid=own.wfid,
        version=own.version,
        tag=None,
        folder=Path(),
        trusted=asked.trusted and (visitor.may("publish") or (visitor.may("run") and is_bare)),
    )


def _check_no_code(asked: Reference, workflow: Workflow) -> None:
    if asked.kernel:
        raise _denied("kernel= chooses a program to run, which needs the right to publish")
    if asked.kind == "value" and not value_path(asked.code):
        raise _denied(
            f'"{asked.code[:80]}" is code, not a plain name: it needs the right to publish'
        )
    for spec in (asked.display.spec, *(spec for _, spec in asked.display.formats)):
        if len(spec) > 100 or re.search(r"\d{4}|[{}]", spec):
            raise Refusal(400, f'the format "{spec[:80]}" is too large, or is not literal')
    literals = [ast.literal_eval(value) for _, value in asked.params]
    words = [part for word in asked.args for part in re.split(r"=|^-\w", word)]
    folder = (workflow.project / workflow.source).parent
    for text in strings([literals, words]):
        path = os.path.normpath(folder / text.replace("\\", "/"))
        climbs_back = re.search(r"[^./\\][/\\]+\.\.([/\\]|$)", text)  # Out of a linked folder.
        if (
            not within(path, str(workflow.project))
            or climbs_back
            or PRIVATE_FOLDER in text
            or re.match(r"~|[/\\]|[A-Za-z]:[\\/]|[A-Za-z][\w+.:-]*://|file:", text)
        ):
            raise _denied(f'"{text[:80]}" names a place outside the workflow\'s own files')


def check_public(
    visitor: Visitor, workflow: Workflow, reference: Reference, catalogue: Catalogue
) -> None:
    """For a visitor without the right to run. The reference is a `pinned` one."""
    if not workflow.public:
        visitor.require("run")
    if (reference.display.dpi or 0) > MOST_PUBLIC_DPI:
        raise _denied(f"a dpi above {MOST_PUBLIC_DPI} needs the right to run", "Ask for less.")
    if reference.params or reference.args:
        source = catalogue.source(replace(reference, folder=workflow.project, params=()))
        _check_open(workflow, reference, source)


def _check_open(workflow: Workflow, reference: Reference, source: Source) -> None:
    """Whether anyone may give these parameters, once the workflow is public."""
    if reference.args:
        raise _denied("args= needs the right to run")
    known = {item.name: item for item in offered(Visitor(), workflow, source, reference.workflow)}
    for name, text in reference.params:
        if name not in known or not known[name].opened:
            others = ", ".join(item.name for item in known.values() if item.opened)
            remedy = f"Open to everyone: {others or 'none'}. The others need the right to run."
            raise _denied(f'the parameter "{name[:80]}" is not open to the public', remedy)
        if len(text) > _MOST_PUBLIC_VALUE:
            message = f"the value of {name} has more than {_MOST_PUBLIC_VALUE} characters"
            raise _denied(message, "Shorten it.")
        value = ast.literal_eval(text)
        if any(".." in re.split(r"[/\\]", part) for part in strings(value)):
            raise _denied(f"the value of {name} names another folder")
        check_value(known[name], value, strictly=True)


def terms(workflow: Workflow, reply: Reply) -> str | None:
    """Under which terms anyone could have asked for a result: see `Made.terms`."""
    plan = reply.plan
    if plan is None or plan.source is None or reply.whole is None:
        return None
    is_on_show, reference = public.is_on_show(reply), plan.reference
    if is_on_show and not (reference.params or reference.args):
        return ""
    if is_on_show or (plan.dot is None and reply.whole.result.selection in workflow.outputs):
        with contextlib.suppress(VtError):
            _check_open(workflow, reference, plan.source)
            return workflow.terms
    return None


def _denied(message: str, remedy: str = "") -> Refusal:
    return Refusal(403, message, remedy, "denied")
