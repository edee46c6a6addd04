"""What the extension adds to Sphinx.

On a first build, every result waits for a server and a kernel. So they are started as soon as the
builder is known, and only what Sphinx needs before that is imported before that.
"""

from __future__ import annotations

from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from vt_publish import __version__
from vt_publish.project import PRIVATE_FOLDER, RESULTS_FOLDER, find_project
from vt_publish_client import starting
from vt_publish_sphinx import nodes, search_path
from vt_publish_sphinx.domain import ResultsDomain
from vt_publish_sphinx.leaving import leave_quickly
from vt_publish_sphinx.ledger import LEDGER_FILE

if TYPE_CHECKING:
    from sphinx.application import Sphinx
    from sphinx.config import Config
    from sphinx.util.typing import ExtensionMetadata

# A `vt-publish` command is using Sphinx, and decides for itself whether anything may run.
commanded = ContextVar("commanded", default=False)


def register(app: Sphinx) -> ExtensionMetadata:
    app.require_sphinx((7, 4))
    app.add_config_value("vt_setup", "", "", types=[str])
    app.add_config_value("vt_defaults", {}, "env", types=[dict])
    app.add_config_value("vt_frozen", False, "", types=[bool])
    app.add_config_value("vt_high_density", False, "", types=[bool])
    app.add_config_value("vt_plot_directive", False, "env", types=[bool])
    app.add_domain(ResultsDomain)
    app.add_css_file(nodes.STYLE_SHEET)
    app.connect("config-inited", _configure)
    app.connect("builder-inited", _start_kernel, priority=100)
    app.connect("builder-inited", _attach, priority=101)
    leave_quickly()
    return {
        "version": __version__,
        "env_version": 3,  # Raise it when Page, Entry or Reference gain or lose a field.
        "parallel_read_safe": True,
        "parallel_write_safe": True,
    }


def _configure(app: Sphinx, config: Config) -> None:
    config.exclude_patterns = [*config.exclude_patterns, PRIVATE_FOLDER, RESULTS_FOLDER]
    config.epub_exclude_files = [*config.epub_exclude_files, LEDGER_FILE]
    if config.vt_plot_directive:
        from vt_publish_sphinx import plot

        plot.take_over(app)


def _start_kernel(app: Sphinx) -> None:
    if app.builder.format and not (app.env.all_docs or app.config.vt_frozen or commanded.get()):
        conf = Path(app.confdir, "conf.py")
        with search_path.shared_with_kernels(search_path.added_folders()):
            starting.prepare(find_project(conf), conf)


def _attach(app: Sphinx) -> None:
    from vt_publish_sphinx import marks
    from vt_publish_sphinx.directives import CodeDirective, VistrailDirective, value_role
    from vt_publish_sphinx.embed import EmbedResults, finish_page
    from vt_publish_sphinx.notebook import NotebookDirective
    from vt_publish_sphinx.site import Site

    app.add_directive("vistrail", VistrailDirective)
    app.add_directive("vt-cell", CodeDirective)
    app.add_directive("vt-figure", CodeDirective)
    app.add_directive("vt-notebook", NotebookDirective)
    app.add_role("vtvalue", value_role)
    app.add_node(nodes.vt_result, html=(nodes.visit_result, nodes.depart_result))
    app.add_node(
        nodes.vt_value,
        html=(nodes.visit_value, nodes.depart_value),
        latex=(marks.visit_value, None),
    )
    app.add_node(
        nodes.vt_picture, html=(nodes.visit_picture, None), latex=(marks.visit_picture, None)
    )
    app.add_node(nodes.vt_html)
    app.add_post_transform(EmbedResults)

    site = ResultsDomain.of(app.env).site = Site(app)
    app.connect("env-updated", lambda app, env: site.update())
    app.connect("doctree-resolved", finish_page, priority=900)
    app.connect("build-finished", lambda app, error: None if error else site.finish())
