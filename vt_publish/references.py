"""What a document asks for. Adapters find the text; this module checks it and gives it meaning."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from vt_publish import grammar
from vt_publish.errors import Location, VtError, suggest
from vt_publish.literals import literal
from vt_publish.option_values import (
    arguments_of,
    choice_of,
    flag_of,
    list_of,
    number_of,
    pairs_of,
    text_of,
)
from vt_publish.value_paths import value_path

Kind = Literal["source", "cell", "figure", "value"]
Dimension = tuple[str, tuple[str, ...]]  # Of a sweep: a name, and its values as Python literals.

EVERYTHING = "*"  # As an output: all that the code showed or printed, in order.
FIGURES = "figures"  # As an output: every figure, even if that is none.
PRINTED = "stdout"  # As an output: only the printed text.
IMAGE_FORMATS = ("pdf", "png", "svg", "jpg")
MAX_DPI = 2400

TEXTS = (
    *("filename", "wfid", "cell", "workflow", "version", "tag", "output", "session", "kernel"),
    *("diff", "query", "example", "name"),
)
_LEGACY_TEXTS = ("host", "db", "port", "user")
_LEGACY_FLAGS = ("execute", "showspreadsheetonly", "getvtl", "includefulltree", "forcedb", "pdf")
FLAGS = (
    *("buildalways", "hold", "raises", "keepfigures", "showworkflow", "showtree", "embedworkflow"),
    *_LEGACY_FLAGS,
)
OPTIONS = (
    *TEXTS,
    *("vtid", "params", "sweep", "args", "inputs", "timeout"),
    *("columns", "index", "formats", "na", "show", "format", "dpi", "width", "height", "alt"),
    *FLAGS,
    *_LEGACY_TEXTS,
)
_NEED_A_SOURCE = ("cell", "workflow", "version", "tag", "params", "sweep", "args", "diff", "query")


@dataclass(frozen=True, slots=True, kw_only=True)
class Display:
    """Options that change how a result looks, and never which result is meant."""

    spec: str = ""  # A value's format, such as ".2f".
    show: str = "output"  # Or "code", "both", "none".
    format: str | None = None
    dpi: int | None = None
    width: str | None = None  # As written: the units are the host's.
    height: str | None = None
    alt: str | None = None
    columns: tuple[str, ...] | None = None
    index: bool | None = None  # None shows an index unless it merely numbers the rows.
    formats: tuple[tuple[str, str], ...] = ()
    na: str | None = None
    extra: tuple[tuple[str, str], ...] = ()  # The adapter's own options, as written.


@dataclass(frozen=True, slots=True, kw_only=True)
class Reference:
    """One place where a document asks for a result."""

    kind: Kind
    origin: Location = field(compare=False)  # Moving a figure keeps its identity.
    folder: Path  # Paths are relative to it, and the document's own code runs in it.
    scope: str = ""  # The page or docstring whose sessions this belongs to.
    trusted: bool = True  # False where anyone may have typed: see `make_reference`.

    filename: str | None = None
    wfid: str | None = None
    cell: str | None = None
    workflow: str | None = None
    version: str | None = None
    tag: str | None = None
    output: str | None = None
    diff: str | None = None  # An earlier version, to be drawn together with this one.
    query: str | None = None  # What to mark in the drawing of its tree or its graph.
    example: str | None = None  # The same, as a fragment of a workflow.
    code: str = ""  # A cell's or figure's code, or a value's expression.
    code_line: int | None = field(default=None, compare=False)  # Where that starts in the file.
    params: tuple[tuple[str, str], ...] = ()  # Sorted names, with values as Python literals.
    sweep: tuple[Dimension, ...] = ()  # In the order given. The client expands it into points.
    args: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    session: str | None = None
    kernel: str | None = None
    timeout: float | None = None
    name: str | None = None  # The author's own label, for `--rerun` and reports.
    flags: frozenset[str] = frozenset()  # Those of FLAGS that are set.
    display: Display = Display()

    @property
    def source(self) -> str | None:
        """The file or workflow named, or None for the document's own code."""
        return self.filename or self.wfid

    @property
    def pinned(self) -> bool:
        """Whether it names one version, and so does not follow edits."""
        return bool(self.version or self.tag)

    @property
    def drawing(self) -> str | None:
        """What is drawn in the place of the source's result, if anything."""
        if self.diff:
            return "diff"
        is_search = (self.query or self.example) and "showworkflow" not in self.flags
        if is_search or "showtree" in self.flags:
            return "showtree"
        return "showworkflow" if "showworkflow" in self.flags else None

    @property
    def code_origin(self) -> Location:
        return replace(self.origin, line=self.code_line or self.origin.line)

    @property
    def label(self) -> str:
        """A short name for messages and reports."""
        if self.name:
            return self.name
        if self.kind == "value":
            return self.code
        if self.source is None:
            return self.kind
        source = self.filename or f"wfid {self.wfid}"
        return " ".join(
            filter(
                None,
                [source, self.workflow, self.tag, self.cell and f"cell {self.cell}", self.output],
            )
        )


def make_reference(
    options: Mapping[str, str] | str,
    *,
    origin: Location,
    folder: Path,
    kind: Kind = "source",
    code: str = "",
    code_line: int | None = None,
    scope: str = "",
    trusted: bool = True,
    extra: Collection[str] = (),
) -> Reference:
    """Check a reference's options, given as text or already split, and build it.

    For a value, `code` is what would stand inside an f-string, perhaps after `[options]`.
    `extra` names further options that the adapter understands itself. A reference that is not
    `trusted` carries no code, and when it is resolved none of its paths may leave the project.
    """
    try:
        given = grammar.split_options(options) if isinstance(options, str) else options
        given = {key.casefold(): value.strip() for key, value in given.items()}
        spec = ""
        if kind == "value":
            leading, code = grammar.split_source(code if trusted else grammar.straighten(code))
            given |= leading
            code, spec = grammar.split_value(code)
        for key in sorted(given.keys() - {*OPTIONS, *extra}):
            remedy = suggest(key, [*OPTIONS, *extra], "options")
            raise VtError(f'there is no option "{key}"', "unknown-option", remedy)
        texts: dict[str, Any] = {key: text_of(given, key) for key in TEXTS}
        texts["wfid"] = texts["wfid"] or text_of(given, "vtid")
        if texts["filename"]:
            texts |= {"filename": texts["filename"].replace("\\", "/"), "wfid": None}
        reference = Reference(
            kind=kind,
            origin=origin,
            folder=folder,
            scope=scope,
            trusted=trusted,
            code=code,
            code_line=code_line,
            params=_params(given.get("params", "")),
            sweep=_sweep(given.get("sweep", "")),
            args=arguments_of(given.get("args", "")),
            inputs=tuple(sorted(item.replace("\\", "/") for item in list_of(given, "inputs"))),
            timeout=number_of(given, "timeout"),
            flags=frozenset(key for key in FLAGS if flag_of(given, key)),
            display=_display(given, spec, extra),
            **texts,
        )
        check_reference(reference)
    except VtError as error:
        raise error.at(origin) from None
    return reference


def check_reference(reference: Reference) -> None:
    if reference.source is None:
        if reference.kind == "source" or not reference.trusted:
            remedy = "Add filename=plots.py, or wfid= with a name from the settings."
            raise VtError("the reference names no source", "no-source", remedy)
        for key in _NEED_A_SOURCE:
            if getattr(reference, key):
                raise VtError(
                    f"{key}= needs a source", "bad-option", "Add filename=, or remove it."
                )
    elif reference.kind == "value" and reference.drawing:
        raise VtError("a drawing is not a value", "bad-option", "Use it in a vistrail reference.")
    elif reference.kind == "value" and reference.sweep:
        remedy = "Use it in a vistrail reference, where output= makes a table of the values."
        raise VtError("a sweep is not a value", "bad-option", remedy)
    elif reference.kind in ("cell", "figure"):
        message = f"a {reference.kind} holds its own code, so it cannot name {reference.source}"
        raise VtError(message, "bad-option", "Remove filename= or wfid=.")
    for name in sorted(dict(reference.params).keys() & dict(reference.sweep).keys()):
        raise VtError(f'"{name}" is in both params= and sweep=', "bad-option", "Keep one.")
    if reference.kind == "value" and not reference.trusted and not value_path(reference.code):
        raise VtError(
            f'"{reference.code}" is not a plain name',
            "unsafe-value",
            "Here a value is a name with public attributes and literal indexes.\n"
            "Compute it in the script, and name the variable.",
        )


def _display(given: Mapping[str, str], spec: str, extra: Collection[str]) -> Display:
    dpi = number_of(given, "dpi")
    if dpi is not None and not 1 <= dpi <= MAX_DPI:
        raise VtError(f"dpi={dpi:g} is out of range", "bad-option", f"Use 1 to {MAX_DPI}.")
    image_format = choice_of(given, "format", (*IMAGE_FORMATS, "jpeg"))
    return Display(
        spec=spec,
        show=choice_of(given, "show", ("output", "code", "both", "none")) or "output",
        format="jpg" if image_format == "jpeg" else image_format,
        dpi=None if dpi is None else round(dpi),
        width=text_of(given, "width"),
        height=text_of(given, "height"),
        alt=text_of(given, "alt"),
        columns=tuple(list_of(given, "columns")) or None,
        index=flag_of(given, "index") if "index" in given else None,
        formats=tuple(
            (grammar.unquote(name), grammar.unquote(value))
            for name, value in pairs_of("formats", given.get("formats", ""))
        ),
        na=grammar.unquote(given["na"]) if "na" in given else None,
        extra=tuple((key, value) for key, value in given.items() if key in extra),
    )


def _params(text: str) -> tuple[tuple[str, str], ...]:
    params: dict[str, str] = {}
    for name, value in pairs_of("params", text):
        if params.setdefault(name, literal(value)) != literal(value):
            raise VtError(f'the parameter "{name}" is given twice', "bad-option", "Keep one.")
    return tuple(sorted(params.items()))


def _sweep(text: str) -> tuple[Dimension, ...]:
    if not grammar.unbrace(text):
        return ()
    from vt_publish.sweeps.dimensions import parse

    pairs = grammar.split_pairs(grammar.unbrace(text))
    for name in (name for name, values in pairs if values is None):
        remedy = "Put each list in brackets: sweep={year=[2019, 2020], site=[a, b]}"
        raise VtError(f'"{name}" in sweep= has no values', "bad-option", remedy)
    return parse((name, values or "") for name, values in pairs)
