"""What differs in how two results were made. Pure: it looks only at their records."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from vt_publish.memo import per_object
from vt_publish.results import Input, Result

Kind = Literal["code", "parameter", "input", "package", "selection", "other"]


class Difference(NamedTuple):
    """`before` and `after` are versions, literals or hashes, and None where there was none."""

    kind: Kind
    name: str
    before: str | None = None
    after: str | None = None

    def __str__(self) -> str:
        if self.kind == "other":
            return self.name
        if self.kind not in ("code", "input"):
            unset = {"parameter": "its default", "package": "not used"}.get(self.kind, "none")
            return f"{self.name} {self.before or unset} -> {self.after or unset}"
        subject = f"the code of {self.name}" if self.kind == "code" else self.name
        if self.before is None:
            return f"{subject} is now used"
        return f"{subject} {'is no longer used' if self.after is None else 'changed'}"


def differences(old: Result, new: Result) -> list[Difference]:
    """Empty only if the two were made alike and came out alike."""
    modules, inputs = _among_inputs(old.inputs, new.inputs)
    found = [
        *_code(old, new),
        *modules,
        *_compare("selection", _selection(old), _selection(new)),
        *_compare("parameter", _parameters(old), _parameters(new)),
        *inputs,
        *_compare("package", old.packages, new.packages),
    ]
    if found or (old.id == new.id and _samples(old) == _samples(new)):
        return found
    if old.id != new.id and new.is_drawing:
        return [Difference("other", "the workflow or version tree that it draws changed")]
    variables = [item.path for item in new.inputs if item.kind == "variable"]
    if old.id != new.id and variables:  # Records hold only their names.
        return [Difference("other", f"it reads the environment: {', '.join(variables)}")]
    return [Difference("other", "it ran again, and came out differently")]


@per_object
def _among_inputs(old: Sequence[Input], new: Sequence[Input]) -> tuple[list[Difference], ...]:
    """In local modules, and in all else that was read."""
    modules = _compare("code", _modules(old), _modules(new))
    return list(modules), list(_compare("input", _inputs(old), _inputs(new)))


def _compare(kind: Kind, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Difference]:
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield Difference(kind, name, old.get(name), new.get(name))


def _code(old: Result, new: Result) -> Iterator[Difference]:
    """Keys also cover parameters, and versions also cover code that a result does not use."""
    same_steps = [step.key for step in old.steps] == [step.key for step in new.steps]
    if old.workflow != new.workflow and not same_steps:
        yield Difference("code", old.workflow, old.version, None)
        yield Difference("code", new.workflow, None, new.version)
    elif old.version != new.version and not same_steps:
        yield Difference("code", new.workflow, old.version, new.version)


def _selection(result: Result) -> dict[str, str]:
    chosen = {"workflow": result.flow, "cell": result.cell, "output": result.selection}
    return {name: value for name, value in chosen.items() if value}


def _parameters(result: Result) -> dict[str, str]:
    others = {"the arguments": shlex.join(result.args), "the sweep": result.sweep}
    return result.params | {name: text for name, text in others.items() if text}


def _modules(inputs: Sequence[Input]) -> dict[str, str]:
    return {item.path: item.detail for item in inputs if item.kind == "module"}


def _inputs(inputs: Sequence[Input]) -> dict[str, str]:
    """A file that was read says more than one that was only found, so it comes last."""
    return {
        _name(item): item.sha256 or item.detail or item.kind
        for item in sorted(inputs, key=lambda item: bool(item.sha256))
        if item.kind not in ("module", "absent", "uncached", "failed")
    }


def _name(item: Input) -> str:
    if item.kind == "folder":
        return "the list of files in " + ("the project" if item.path == "." else item.path)
    return f"the environment variable {item.path}" if item.kind == "variable" else item.path


def _samples(result: Result) -> list[str]:
    return [step.sample for step in result.steps]
