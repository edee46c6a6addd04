"""Steps and their keys.

Every source becomes a tree of steps: each starts from the state that its parent left. A key covers
a step's code, its parent's key, its folder and its kernel. It leaves out comments, places and
absolute paths, so moving a figure or a whole project runs nothing.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Literal

from vt_publish.code import normalise, unix_lines
from vt_publish.errors import Location
from vt_publish.results import digest

# A "value" is any expression. A "lookup" is a plain name that must not pass through code.
# A dataflow workflow takes the last three, in turn: see `runtime.flow.steps`.
# The variants of a vistrail's version begin with one "load" of its libraries.
StepKind = Literal["script", "cell", "value", "lookup", "load", "define", "wire", "flow"]
DATA_KINDS = ("load", "wire")  # Their code is JSON.


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """Where and how a tree of steps runs."""

    folder: str  # Relative to the project.
    kernel: str | None = None  # None is the project's Python.
    file: str | None = None  # What `__file__` names, relative to the project.
    args: tuple[str, ...] = ()
    workflow: str = ""  # For the run log. Sources that begin alike still share their steps.
    version: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    key: str
    parent: str | None
    kind: StepKind
    code: str
    context: Context
    may_raise: bool = False
    keep_figures: bool = False
    branch: bool = False  # A figure or a value: the session does not go on from it.
    label: str = ""  # What to call it in messages.
    origin: Location | None = None  # Of its first line.


def make_step(
    parent: Step | None,
    kind: StepKind,
    code: str,
    context: Context,
    *,
    label: str,
    origin: Location | None,
    may_raise: bool = False,
    keep_figures: bool = False,
    branch: bool = False,
) -> Step:
    code = unix_lines(code)
    start = parent.key if parent else [context.folder, context.kernel, context.file, context.args]
    return Step(
        key=digest(
            start,
            kind,
            code if kind in DATA_KINDS else essence(code, context.kernel),
            may_raise,
            keep_figures,
        ),
        parent=parent.key if parent else None,
        kind=kind,
        code=code,
        context=context,
        may_raise=may_raise,
        keep_figures=keep_figures,
        branch=branch,
        label=label,
        origin=origin,
    )


@functools.lru_cache(maxsize=4096)
def essence(code: str, kernel: str | None) -> str:
    return normalise(code) if kernel is None else code.strip("\n")
