"""What a job selects from the runs of its steps, or else what must run first.

Each item of `Run.shown` is {"output": JSON} with these notes where they apply:

serial       which figure of the session it is a picture of
provisional  it was only left open, so in a whole source a later picture of it replaces this one
landmark     a digest of its titles and labels
module, port which module of a workflow showed it
is_result    a workflow's output module showed it, so it stands in for figures if there are none
on_disk      the code wrote the file, and did not show it
last         it is the value of the cell's closing expression
"""

from __future__ import annotations

import builtins
import functools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from vt_publish import display
from vt_publish.engine.lookup import Lookup
from vt_publish.errors import VtError, suggest
from vt_publish.outputs import Image, Output, Value, output_from_json
from vt_publish.references import EVERYTHING, FIGURES, PRINTED
from vt_publish.results import Record, ancestry
from vt_publish.store.database import Store
from vt_publish.store.runs import Run
from vt_publish.value_paths import value_path
from vt_publish.workflows.jobs import Job

Item = tuple[str, dict[str, Any]]  # A step's key, and one thing that it showed.


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    outputs: tuple[Output, ...]
    records: tuple[Record, ...]
    witnesses: tuple[Record, ...]
    landmarks: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Needs:
    """These steps must run. They may have a good run that merely lacks something."""

    keys: tuple[str, ...]
    reasons: tuple[str, ...] = field(default=())


def select(job: Job, lookup: Lookup) -> Selection | Needs:
    """Raises if the job names something that the code does not make."""
    keys = tuple(dict.fromkeys(filter(None, (*job.targets, job.state))))
    if missing := [key for key in keys if lookup.run(key) is None]:
        return Needs(tuple(missing), tuple(lookup.reasons(missing[0])))
    flow = _run(lookup, job.state).flow if job.state else None
    module = _flow_module(job, flow) if flow and "records" in flow else None
    items = [(key, item) for key in job.targets for item in _run(lookup, key).shown]
    if job.whole:
        last = {item["serial"]: item for _, item in items if "serial" in item}
        items = [(k, i) for k, i in items if not i.get("provisional") or last[i["serial"]] is i]
    chosen = None if job.is_value else _choose(job, items, lookup)
    if chosen is None:
        found = _variable(job, items, lookup)
        if isinstance(found, Needs):
            return found
        chosen = found
    if lacking := [
        key for key, item in chosen if not has_renditions(item, job.renditions, lookup.store)
    ]:
        return Needs(tuple(dict.fromkeys(lacking)), ("the figure is wanted in another format",))
    makers = [key for key, _ in chosen] or keys[-1:]
    modules = [item.get("module") or module for _, item in chosen]
    own = (
        [flow["records"].get(name) for name in dict.fromkeys(modules)]
        if flow and modules
        else [None]
    )
    numbered = bool(job.output and job.output.isdecimal()) and not job.is_value
    return Selection(
        outputs=tuple(output_from_json(item["output"]) for _, item in chosen),
        records=tuple(Record.from_json(data, None) for data in own if data)
        if all(own)
        else _tips([lookup.record(key) for key in makers]),
        witnesses=_tips([lookup.record(key) for key in (*keys, *makers)]),
        landmarks=tuple(item.get("landmark", "") for _, item in _figures(items)) * numbered,
        warnings=tuple(text for key in keys for text in _run(lookup, key).warnings),
    )


def _flow_module(job: Job, flow: dict[str, Any]) -> str | None:
    """The module whose output a job names. Raises if the job needs a module that failed."""
    path = value_path(job.output or "")
    name = path[0][1] if path else job.output
    if name and name not in flow["outputs"] and job.forgiving:
        name = name[0].lower() + name[1:]
    module: str | None = flow["outputs"].get(name)
    for failed in [module] if module else flow["errors"]:
        if failed in flow["errors"]:
            raise VtError.from_json(flow["errors"][failed])
    return module


def offers(job: Job, lookup: Lookup) -> dict[str, list[Any]] | None:
    """The figures, tables and values that a source's run kept, or None without a good run."""
    if any(lookup.run(key) is None for key in job.targets):
        return None
    items = [(key, item) for key in job.targets for item in _run(lookup, key).shown]
    variables = _variables(lookup.store, _run(lookup, job.state).variables) if job.state else {}
    return {
        "figures": [item["output"].get("names", []) for _, item in _figures(items)],
        "tables": [name for name, node in _offered(variables).items() if "table" in node],
        "values": [name for name, node in _offered(variables).items() if "value" in node],
    }


def _offered(variables: dict[str, Any] | None) -> dict[str, Any]:
    """With the outputs of a vistrail's modules as a document names them: `5.value`."""
    offered: dict[str, Any] = {}
    for name, node in (variables or {}).items():
        if "attributes" in node and (module := re.fullmatch(r"module_(\d+)", name)):
            offered |= {f"{module[1]}.{port}": part for port, part in node["attributes"].items()}
        else:
            offered[name] = node
    return offered


def _run(lookup: Lookup, key: str) -> Run:
    run = lookup.run(key)
    assert run is not None
    return run


def _tips(records: list[Record]) -> tuple[Record, ...]:
    """Those records that none of the others follows."""
    if len(records) == 1:
        return tuple(records)
    followed = {step.parent.id for step in ancestry(records) if step.parent}
    return tuple({item.id: item for item in records if item.id not in followed}.values())


def _figures(items: list[Item]) -> list[Item]:
    images = [(key, item) for key, item in items if item["output"]["kind"] == "image"]
    return [(key, item) for key, item in images if not item.get("on_disk")] or images


def _choose(job: Job, items: list[Item], lookup: Lookup) -> list[Item] | None:
    """What was shown, by name or number. None if `output` may be a variable."""
    figures = _figures(items)
    shown = [(key, item) for key, item in items if not item.get("on_disk")]
    name = job.output
    if job.hidden:
        return []
    if name == EVERYTHING:
        return shown
    results = figures or [(key, item) for key, item in shown if item.get("is_result")]
    if name == FIGURES:
        return results
    if name == PRINTED:
        return [(key, item) for key, item in items if item["output"].get("type") == "printed"]
    if name is None and job.whole:
        if not results:
            raise _no_such_output("made no figure", job, items, lookup)
        return results
    if name is None and job.figure and figures:  # Without what the last plotting call returned.
        stray = [i for _, i in shown if i.get("last") and i["output"].get("type") == "plain"]
        return [(key, item) for key, item in shown if item not in stray] or figures
    if name is None:
        return shown
    if name.isdecimal():
        if not 1 <= int(name[:9]) <= len(figures):
            raise _no_such_output(f"has no figure {name}", job, items, lookup)
        return [figures[int(name) - 1]]
    named = [(key, item) for key, item in items if name in item["output"].get("names", ())]
    drawn = [(key, item) for key, item in named if not item.get("on_disk")]
    return (drawn or named)[-1:] or None


def _variable(job: Job, items: list[Item], lookup: Lookup) -> list[Item] | Needs:
    assert job.output is not None
    if (
        job.state
        and job.evaluate not in lookup.forced
        and not lookup.declared.get(job.evaluate or "")
    ):
        state = _run(lookup, job.state)
        node = kept_node(job, state, lookup.store)
        if node is None:
            raise _no_such_output(
                f'has no {"variable" if job.is_value else "output"} "{job.output}"',
                job,
                items,
                lookup,
            )
        pictures = [(k, i) for k, i in items if i.get("serial", -1) == node.get("figure")]
        if pictures:
            return pictures[-1:]
        if found := _usable(node, job):
            return [(job.state, {"output": _checked(found, job)})]
    if job.evaluate is None:
        raise _no_such_output(f'has no output "{job.output}"', job, items, lookup)
    run = lookup.run(job.evaluate)
    if run is None or (
        display.needs_kernel(job.spec)
        and job.spec not in run.specs
        and not _usable(run.value or {}, job)
    ):
        return Needs((job.evaluate,), tuple(lookup.reasons(job.evaluate)))
    value = run.value or {}
    outputs = [value.get("table") or value["value"]] if value else []
    images = [item for item in run.shown if item["output"]["kind"] == "image"]
    found_items = [{"output": output} for output in outputs] or images[-1:]
    for item in found_items:
        _checked(item["output"], job)
    # A value that read nothing has the id that it would have had if the run had kept it.
    plain = outputs and job.state and value_path(job.output) and not run.record["inputs"]
    return [(job.state if plain and job.state else job.evaluate, item) for item in found_items]


def kept_node(job: Job, run: Run, store: Store) -> dict[str, Any] | None:
    """What the run kept for `job.output`: {} if nothing, None if there is no such variable."""
    variables = _variables(store, run.variables)
    text = job.output or ""  # A vistrail's outputs may have spaces in their names.
    path = [("name", text)] if text in (variables or ()) else value_path(text)
    if variables is None or path is None:
        return {}
    name = path[0][1]
    if name not in variables and job.forgiving:
        name = name[0].lower() + name[1:]
    if name not in variables:
        return {} if job.is_value and hasattr(builtins, name) else None
    node: dict[str, Any] = variables[name]
    for kind, key in path[1:]:
        if kind == "attribute":
            node = node.get("attributes", {}).get(key, {})
        else:
            place = (
                key + node["length"] if type(key) is int and key < 0 and "length" in node else key
            )
            node = node.get("items", {}).get(repr(place), {})
    return node


def is_settled(job: Job, run: Run, store: Store) -> bool:
    """Whether the run of `job.state` makes the job's `evaluate` step needless."""
    node = kept_node(job, run, store)
    named = any(job.output in item["output"].get("names", ()) for item in run.shown)
    return node is None or named or "figure" in node or _usable(node, job) is not None


def _usable(node: dict[str, Any], job: Job) -> dict[str, Any] | None:
    if "value" not in node:
        return node.get("table")
    value = output_from_json(node["value"])
    assert isinstance(value, Value)
    return node["value"] if display.can_format(value, job.spec) else None


def _checked(output: dict[str, Any], job: Job) -> dict[str, Any]:
    if job.is_value and output["kind"] != "value":
        what = "a table" if output["kind"] == "table" else "a figure"
        remedy = "Name one number in it, or embed all of it with output= in a vistrail reference."
        raise VtError(f'"{job.output}" is {what}, not a value', "not-a-value", remedy)
    return output


def _variables(store: Store, sha256: str | None) -> dict[str, Any] | None:
    if not sha256 or not store.path(sha256).exists():  # The client must be able to read it too.
        return None
    try:
        return _stored_variables(store, sha256)
    except LookupError:
        return None


@functools.lru_cache(maxsize=16)
def _stored_variables(store: Store, sha256: str) -> dict[str, Any] | None:
    """Raises if the file is lost, so that this is not remembered: a replay brings it back."""
    if (content := store.read(sha256)) is None:
        raise LookupError(sha256)
    variables: dict[str, Any] | None = json.loads(content)
    return variables


def has_renditions(item: dict[str, Any], renditions: Sequence[str], store: Store) -> bool:
    if item["output"]["kind"] != "image":
        return True
    image = output_from_json(item["output"])
    assert isinstance(image, Image)
    wanted = renditions if image.drawable else image.files
    return all(name in image.files and store.path(image.files[name]).exists() for name in wanted)


def _no_such_output(fact: str, job: Job, items: list[Item], lookup: Lookup) -> VtError:
    key = job.state or job.targets[-1]
    step = lookup.steps[key]
    subject = step.label.partition(" cell ")[0] if job.whole else step.label
    if step.context.file is None and not step.label.count("."):
        subject = "the session" if job.is_value else subject
    figures = _figures(items)
    variables = _offered(_variables(lookup.store, _run(lookup, key).variables))
    names = (
        [] if job.is_value else [n for _, i in figures for n in i["output"].get("names", ())[:1]]
    )
    names += [name for name, node in variables.items() if node]
    remedy = suggest(job.output or "", names, "variables" if job.is_value else "names for output=")
    if not job.is_value:
        remedy += f" It makes {len(figures)} figure{'s' * (len(figures) != 1)};"
        remedy += f" output={PRINTED} is its printed text."
    return VtError(f"{subject} {fact}", "unknown-output", remedy)
