"""What the extension adds to Sphinx."""

from __future__ import annotations

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.util.typing import ExtensionMetadata

from vt_publish import __version__
from vt_publish.project import PRIVATE_FOLDER, RESULTS_FOLDER
from vt_publish_sphinx import marks, nodes
from vt_publish_sphinx.directives import CodeDirective, VistrailDirective, value_role
from vt_publish_sphinx.domain import ResultsDomain
from vt_publish_sphinx.embed import EmbedResults, finish_page
from vt_publish_sphinx.ledger import LEDGER_FILE
from vt_publish_sphinx.notebook import NotebookDirective
from vt_publish_sphinx.site import STYLE_SHEET, Site


def register(app: Sphinx) -> ExtensionMetadata:
    app.require_sphinx((7, 4))
    app.add_config_value("vt_setup", "", "", types=[str])
    app.add_config_value("vt_defaults", {}, "env", types=[dict])
    app.add_config_value("vt_frozen", False, "", types=[bool])
    app.add_config_value("vt_high_density", False, "", types=[bool])
    app.add_config_value("vt_plot_directive", False, "env", types=[bool])

    app.add_domain(ResultsDomain)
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
    app.add_css_file(STYLE_SHEET)

    app.connect("config-inited", _configure)
    app.connect("builder-inited", _start)
    app.connect("env-before-read-docs", lambda app, env, docnames: _site(env).prepare())
    app.connect("env-updated", lambda app, env: _site(env).update())
    app.connect("doctree-resolved", finish_page, priority=900)
    app.connect("build-finished", _finish)
    return {
        "version": __version__,
        "env_version": 2,  # Raise it when Page, Entry or Reference gain or lose a field.
        "parallel_read_safe": True,
        "parallel_write_safe": True,
    }


def _configure(app: Sphinx, config: Config) -> None:
    config.exclude_patterns = [*config.exclude_patterns, PRIVATE_FOLDER, RESULTS_FOLDER]
    config.epub_exclude_files = [*config.epub_exclude_files, LEDGER_FILE]
    if config.vt_plot_directive:
        from vt_publish_sphinx import plot

        plot.take_over(app)


def _start(app: Sphinx) -> None:
    ResultsDomain.of(app.env).site = Site(app)


def _finish(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        _site(app.env).finish()


def _site(env: BuildEnvironment) -> Site:
    return ResultsDomain.of(env).site
