"""The results that a site's PDF or EPUB shows under `only`, and whose pages must be published too.

Each build of the web site leaves their ids in a private note, for `export`.
"""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from sphinx.util.tags import Tags

from vt_publish.files import write_if_changed
from vt_publish.project import PRIVATE_FOLDER, private_folder
from vt_publish.results import digest
from vt_publish_sphinx.domain import ResultsDomain

if TYPE_CHECKING:
    from vt_publish_sphinx.site import Site

_BUILDERS = (("latex", "latex"), ("epub", "html"))  # Each with its format.


def note_results_in_print(site: Site) -> None:
    builder, project = site.app.builder, site.project
    own = set(site.app.tags) - _tags(builder.name, builder.format)
    editions = [Tags([*own, *_tags(*pair)]) for pair in _BUILDERS]
    ids = []
    for docname, page in ResultsDomain.of(site.app.env).pages.items():
        for number, conditions in page.conditions.items():
            result = site.resolved[docname, number].result
            with contextlib.suppress(Exception):  # Sphinx warns of a condition that is malformed.
                if result and any(all(map(tags.eval_condition, conditions)) for tags in editions):
                    ids.append(result.id)
    with contextlib.suppress(OSError):  # A read-only checkout can still be built.
        if ids or _path(site.conf, project).exists():
            private_folder(project, "cache")
            write_if_changed(_path(site.conf, project), " ".join(sorted(ids)))


def results_in_print(conf: Path, project: Path) -> set[str]:
    path = _path(conf, project)
    return set(path.read_text(encoding="ascii").split()) if path.exists() else set()


def _path(conf: Path, project: Path) -> Path:
    return project / PRIVATE_FOLDER / "cache" / f"in-print-{digest(str(conf.resolve()))}"


def _tags(name: str, kind: str) -> set[str]:
    return {name, kind, f"builder_{name}", f"format_{kind}"}
