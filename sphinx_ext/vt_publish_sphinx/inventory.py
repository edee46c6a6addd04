"""What only a real build can learn: computed settings, and the references in docstrings.

`status` and `list` may neither run conf.py nor import the documented package, so each build
leaves them this private note. Every part of it holds while the file that it came from is unchanged.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed
from vt_publish.project import PRIVATE_FOLDER, private_folder
from vt_publish.references import Display, Reference
from vt_publish.results import digest
from vt_publish_sphinx.batch import Entry

# The settings that decide which references the pages hold. None of them can name code to import.
SETTINGS = (
    *("extensions", "root_doc", "master_doc", "source_suffix", "source_encoding"),
    *("exclude_patterns", "include_patterns", "templates_path", "rst_prolog", "rst_epilog"),
    *("myst_enable_extensions", "myst_substitutions", "myst_fence_as_directive"),
    *("vt_setup", "vt_defaults", "vt_plot_directive", "vt_high_density"),
    *("plot_pre_code", "plot_include_source", "plot_basedir", "plot_rcparams"),
    "plot_working_directory",
)
_FORMAT = 1


@dataclass(frozen=True, slots=True)
class Inventory:
    settings: dict[str, Any]  # Empty if conf.py has changed since.
    folders: list[str]  # Those that conf.py put on sys.path.
    docstrings: dict[str, list[Entry]]  # By page. Those of a changed file carry an error.


def inventory_path(conf: Path, project: Path) -> Path:
    return project / PRIVATE_FOLDER / "cache" / f"sphinx-{digest(str(conf))}.json"


def save_inventory(
    conf: Path,
    project: Path,
    settings: Mapping[str, Any],
    folders: Sequence[str],
    pages: Mapping[str, Sequence[Entry]],
) -> None:
    found = [
        (page, entry)
        for page, entries in sorted(pages.items())
        for entry in entries
        if entry.reference.scope != page
    ]
    files = {str(conf), *(entry.reference.origin.file for _, entry in found)}
    data = {
        "format": _FORMAT,
        "files": {file: _hash(file) for file in sorted(files)},
        "settings": settings,
        "folders": folders,
        "docstrings": [
            (page, asdict(e.reference), e.error and e.error.to_json()) for page, e in found
        ],
    }
    text = json.dumps(
        data, default=lambda v: sorted(v) if isinstance(v, set | frozenset) else str(v)
    )
    with contextlib.suppress(OSError):  # A read-only checkout can still be built.
        private_folder(project, "cache")
        write_if_changed(inventory_path(conf, project), text)


def load_inventory(conf: Path, project: Path) -> Inventory | None:
    try:
        data = json.loads(inventory_path(conf, project).read_bytes())
        if data["format"] != _FORMAT:
            return None
        changed = {file for file, known in data["files"].items() if _hash(file) != known}
        docstrings: dict[str, list[Entry]] = {}
        for page, fields, problem in data["docstrings"]:
            reference, error = _reference(fields), problem and VtError.from_json(problem)
            if reference.origin.file in changed:
                message = "the file that holds this docstring has changed since the last build"
                error = VtError(message, "stale", "Build the site.", reference.origin)
            docstrings.setdefault(page, []).append(Entry(reference, error))
        return Inventory(
            {} if str(conf) in changed else data["settings"], data["folders"], docstrings
        )
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _hash(file: str) -> str:
    try:
        return hashlib.sha256(Path(file).read_bytes()).hexdigest()
    except OSError:
        return ""


def _reference(data: dict[str, Any]) -> Reference:
    fields = _with_tuples(data)
    fields["origin"], fields["folder"] = Location(**data["origin"]), Path(data["folder"])
    fields["flags"], fields["display"] = frozenset(data["flags"]), Display(**fields["display"])
    return Reference(**fields)


def _with_tuples(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _with_tuples(value) for name, value in data.items()}
    return tuple(map(_with_tuples, data)) if isinstance(data, list) else data
