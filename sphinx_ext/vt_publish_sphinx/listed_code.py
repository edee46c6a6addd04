"""The code that `show=code` and `show=both` list, when it stands in another file."""

from __future__ import annotations

from vt_publish.answers import Answer


def source_code(answer: Answer) -> str:
    """The chosen cell's code or the whole script's, as it ran. Empty unless it is to be shown."""
    reference, result = answer.reference, answer.result
    if not (result and reference.source and reference.display.show in ("code", "both")):
        return ""
    steps = result.records if reference.cell else result.steps
    return "\n\n".join(step.code.strip("\n") for step in steps if step.code.strip())
