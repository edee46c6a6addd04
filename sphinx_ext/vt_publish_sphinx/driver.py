"""`vt-publish build` for a folder with conf.py: Sphinx's HTML build, with the command's run."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.errors import SphinxError
from sphinx.util.docutils import docutils_namespace, patch_docutils

from vt_publish.answers import Options, Report
from vt_publish.errors import Location, VtError
from vt_publish_client import Build
from vt_publish_sphinx.domain import ResultsDomain
from vt_publish_sphinx.search_path import is_installed

EXTENSION = "vt_publish_sphinx"


def build_site(conf: Path, run: Build, options: Options) -> Report:
    folder = conf.parent
    output = (options.output or folder / "_build" / "html").resolve()
    with isolated(conf):
        doctrees = folder / "_build" / "doctrees"
        app = Sphinx(folder, folder, output, doctrees, "html", status=None, warning=sys.stderr)
        if EXTENSION not in app.extensions:
            remedy = f'Add "{EXTENSION}" to its list of extensions.'
            raise VtError(
                "conf.py does not load the extension", "sphinx", remedy, Location(str(conf))
            )
        built = ResultsDomain.of(app.env).site
        built.drive(run)
        if options.results_only:
            app.builder.read()
        else:
            app.build()
        if built.error:
            raise built.error
    return Report(
        document=folder,
        answers=tuple(built.resolved),
        output=None if options.results_only else output / f"{app.config.root_doc}.html",
        written=bool(built.embedded),
    )


@contextlib.contextmanager
def isolated(conf: Path) -> Iterator[None]:
    """Run Sphinx in this process, and undo what conf.py and autodoc do to it.

    `watch` builds again and again, and must then import the author's edited modules anew.
    """
    path, environment, modules = list(sys.path), dict(os.environ), set(sys.modules)
    try:
        with patch_docutils(conf.parent), docutils_namespace():
            yield
    except SphinxError as error:
        cause, _, detail = str(error).strip().partition("\n")
        remedy = "For Sphinx's full report, run sphinx-build on this folder."
        raise VtError(
            f"Sphinx stopped: {cause}", "sphinx", remedy, Location(str(conf)), detail.strip()
        ) from None
    finally:
        sys.path[:] = path
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        for name in sys.modules.keys() - modules:
            if _is_authors(name):
                del sys.modules[name]


def _is_authors(name: str) -> bool:
    file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
    if not isinstance(file, str) or name.startswith("vt_publish"):
        return False
    return file.endswith(".py") and not is_installed(file)
