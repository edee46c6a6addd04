"""`status` and `list` for a site. They run none of the author's code, and conf.py is code.

So Sphinx reads the pages without conf.py and its extensions, with only the settings that bear on
references. Those come from the last build's inventory, or else from literals in conf.py.
"""

from __future__ import annotations

import ast
import re
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import CustomReSTDispatcher, SphinxDirective

from vt_publish import leftovers
from vt_publish.answers import Report, Target
from vt_publish.errors import Location, VtError
from vt_publish.references import Reference
from vt_publish_client import Build
from vt_publish_sphinx.batch import Entry, resolve_site
from vt_publish_sphinx.domain import ResultsDomain
from vt_publish_sphinx.driver import EXTENSION, isolated, watch_sources
from vt_publish_sphinx.inventory import SETTINGS, inventory_path, load_inventory
from vt_publish_sphinx.options import AnyOption
from vt_publish_sphinx.search_path import shared_with_kernels

if TYPE_CHECKING:
    from sphinx.environment import BuildEnvironment

_MAY_REFER = re.compile(rb"vistrail|vt-|vtvalue|plot|include|\||\{\{", re.IGNORECASE)
_UNSEEN_DOCSTRINGS = (
    "Docstrings were not checked, since reading them imports your package. "
    "They are after a build, and by `vt-publish build --frozen`."
)


@dataclass(frozen=True, slots=True)
class _Survey:
    pages: dict[str, list[Entry]]
    setup: str
    folders: list[str]
    target: Target
    notes: tuple[str, ...]


def check_site(conf: Path, run: Build) -> Report:
    found = _survey(conf, run)
    with shared_with_kernels(found.folders):
        resolved = resolve_site(found.pages, found.setup, conf, run, found.target)
    return Report(document=conf.parent, answers=tuple(resolved), notes=found.notes)


def list_references(conf: Path, run: Build) -> list[Reference]:
    pages = _survey(conf, run).pages
    entries = [entry for page in sorted(pages) for entry in pages[page]]
    for entry in entries:
        if entry.error and entry.error.code != "stale":
            raise entry.error
    return [entry.reference for entry in entries]


def _survey(conf: Path, run: Build) -> _Survey:
    run.watch(conf, inventory_path(conf, run.settings.project))
    inventory = load_inventory(conf, run.settings.project)
    settings = dict(inventory.settings if inventory and inventory.settings else _literals(conf))
    listed = settings.get("extensions", ["myst_parser"])
    settings |= _parsers(listed, settings.get("source_suffix"))

    with (
        tempfile.TemporaryDirectory(prefix=leftovers.prefix()) as scratch,
        isolated(conf),
        _AnyDirective(),
    ):
        output, doctrees = Path(scratch, "html"), Path(scratch, "doctrees")
        app = Sphinx(conf.parent, None, output, doctrees, "html", settings, None, None)
        app.connect("env-before-read-docs", _narrow)
        watch_sources(app, run)
        domain = ResultsDomain.of(app.env)
        assert domain.site.host
        target, domain.site.host = domain.site.host.target, None  # It must resolve nothing itself.
        app.builder.read()

    pages = {name: page.entries for name, page in domain.pages.items()}
    for name, entries in inventory.docstrings.items() if inventory else ():
        if name in app.env.found_docs:
            pages.setdefault(name, []).extend(entries)
            run.watch(*{Path(entry.reference.origin.file) for entry in entries})
    unseen = inventory is None and any(
        "autodoc" in name or "autosummary" in name for name in listed
    )
    folders = inventory.folders if inventory else []
    return _Survey(pages, app.config.vt_setup, folders, target, (_UNSEEN_DOCSTRINGS,) * unseen)


def _parsers(extensions: Collection[str], suffixes: object) -> dict[str, object]:
    """Settings that read reStructuredText, and Markdown if the site does, and nothing else."""
    markdown = bool({"myst_parser", "myst_nb"} & set(extensions) and find_spec("myst_parser"))
    settings: dict[str, object] = {"extensions": [EXTENSION, *["myst_parser"] * markdown]}
    if isinstance(suffixes, dict):
        kinds = {end: "markdown" if end == ".md" else kind for end, kind in suffixes.items()}
        known = (None, "restructuredtext", *["markdown"] * markdown)
        settings["source_suffix"] = {end: kind for end, kind in kinds.items() if kind in known}
    return settings


def _narrow(app: Sphinx, env: BuildEnvironment, docnames: list[str]) -> None:
    """Read only the pages that can hold a reference."""
    shared = f"{app.config.rst_prolog}{app.config.rst_epilog}".encode()
    docnames[:] = [
        name
        for name in docnames
        if name == app.config.root_doc
        or _MAY_REFER.search(shared + Path(env.doc2path(name)).read_bytes())
    ]


def _literals(conf: Path) -> dict[str, Any]:
    """The settings that conf.py gives as plain values."""
    try:
        module = ast.parse(conf.read_bytes(), str(conf))
    except SyntaxError as error:
        place = Location(str(conf), error.lineno)
        raise VtError(f"conf.py is not valid Python: {error.msg}", "sphinx", "", place) from None
    settings = {}
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ) if name in SETTINGS:
                try:
                    settings[name] = ast.literal_eval(value)
                except (ValueError, TypeError):
                    if name.startswith(("vt_", "plot_")):
                        raise VtError(
                            f"{name} is computed, and this command does not run conf.py",
                            "sphinx",
                            "Build the site first, or check it with: vt-publish build --frozen",
                            Location(str(conf), statement.lineno),
                        ) from None
    return settings


class _Container(SphinxDirective):
    """Stands in for another extension's directive, such as a tab, which may hold ours."""

    has_content = True
    optional_arguments = 1
    final_argument_whitespace = True
    option_spec: ClassVar[Any] = AnyOption()

    def run(self) -> list[nodes.Node]:
        return self.parse_content_to_nodes()


class _AnyDirective(CustomReSTDispatcher):
    def directive(self, *args: Any, **kwargs: Any) -> Any:
        return super().directive(*args, **kwargs)[0] or _Container, []
