"""`vt-publish build` for a folder with conf.py: Sphinx's HTML build, with the command's run."""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import SphinxError
from sphinx.util import console
from sphinx.util.docutils import docutils_namespace, patch_docutils
from sphinx.util.matching import Matcher

from vt_publish import leftovers
from vt_publish.answers import Options, Report
from vt_publish.errors import Location, VtError
from vt_publish.project import relative
from vt_publish_client import Build
from vt_publish_sphinx.domain import ResultsDomain
from vt_publish_sphinx.extension import commanded
from vt_publish_sphinx.interruptions import was_cut_short, writing_site
from vt_publish_sphinx.search_path import is_installed

EXTENSION = "vt_publish_sphinx"


def build_site(conf: Path, run: Build, options: Options) -> Report:
    try:
        return _build_site(conf, run, options)
    except (pickle.UnpicklingError, EOFError):  # A stored page is damaged. Now all are read anew.
        return _build_site(conf, run, options)


def _build_site(conf: Path, run: Build, options: Options) -> Report:
    run.watch(conf)
    folder = conf.parent
    with isolated(conf), tempfile.TemporaryDirectory(prefix=leftovers.prefix()) as scratch:
        # Reading alone would leave doctrees that the stored environment does not match.
        base = Path(scratch) if options.results_only else folder / "_build"
        output = base / "html" if options.results_only else options.output or base / "html"
        output, doctrees = output.resolve(), base / "doctrees"
        if not sys.stderr.isatty():
            console.nocolor()
        anew = was_cut_short(doctrees)
        with contextlib.chdir(folder):  # As under make, where conf.py may put ".." on the path.
            app = Sphinx(
                folder,
                folder,
                output,
                doctrees,
                "html",
                status=None,
                warning=sys.stderr,
                freshenv=anew,
            )
            sys.path[:] = map(os.path.abspath, sys.path)
        if EXTENSION not in app.extensions:
            remedy = f'Add "{EXTENSION}" to its list of extensions.'
            raise VtError(
                "conf.py does not load the extension", "sphinx", remedy, Location(str(conf))
            )
        built = ResultsDomain.of(app.env).site
        built.drive(run)
        watch_sources(app, run)
        if options.results_only:
            app.builder.read()
        else:
            with writing_site(doctrees):
                app.build(force_all=anew)
        if built.error:
            raise built.error
    return Report(
        document=folder,
        answers=tuple(built.resolved),
        output=None if options.results_only else output / f"{app.config.root_doc}.html",
        written=bool(built.embedded),
    )


def watch_sources(app: Sphinx, run: Build) -> None:
    """Tell the run of each page, of what pages include, and of the folders that hold them."""

    def pages(app: Sphinx, env: BuildEnvironment, docnames: list[str]) -> None:
        excluded = Matcher([*app.config.exclude_patterns, "**/.*", "**/__pycache__", "_build"])
        for folder, below, _ in os.walk(app.srcdir):
            run.watch(folder)
            paths = {name: Path(folder, name) for name in below}
            below[:] = [
                name
                for name, path in paths.items()
                if path != app.outdir and not excluded(relative(path, app.srcdir))
            ]
        run.watch(*map(env.doc2path, env.found_docs))

    def included(app: Sphinx, env: BuildEnvironment) -> None:
        run.watch(
            *(Path(app.srcdir, path) for paths in env.dependencies.values() for path in paths)
        )

    app.connect("env-before-read-docs", pages)
    app.connect("env-updated", included, priority=400)


@contextlib.contextmanager
def isolated(conf: Path) -> Iterator[None]:
    """Run Sphinx in this process, and undo what conf.py and autodoc do to it.

    `watch` builds again and again, and must then import the author's edited modules anew.
    """
    path, environment, modules = list(sys.path), dict(os.environ), set(sys.modules)
    token = commanded.set(True)
    try:
        with patch_docutils(conf.parent), docutils_namespace():
            yield
    except UnicodeDecodeError as error:  # Sphinx does not say of which page.
        near = error.object[max(error.start - 30, 0) : error.end + 30].decode("ascii", "replace")
        message = f"a source file is not UTF-8, near {near!r}"
        raise VtError(
            message, "encoding", "Save it as UTF-8.", Location(str(conf.parent))
        ) from None
    except SphinxError as error:
        cause, _, detail = str(error).strip().partition("\n")
        remedy = "For Sphinx's full report, run sphinx-build on this folder."
        raise VtError(
            f"Sphinx stopped: {cause}", "sphinx", remedy, Location(str(conf)), detail.strip()
        ) from None
    finally:
        commanded.reset(token)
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
