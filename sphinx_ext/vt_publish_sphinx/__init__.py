"""The Sphinx extension, and the adapter through which `vt-publish` builds a Sphinx site.

Nothing is imported until it is needed: `vt_publish_sphinx.markup` works without Sphinx.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from sphinx.application import Sphinx
    from sphinx.util.typing import ExtensionMetadata

    from vt_publish.answers import Options, Report
    from vt_publish.references import Reference
    from vt_publish_client import Build


def setup(app: Sphinx) -> ExtensionMetadata:
    from vt_publish_sphinx.extension import register

    return register(app)


def build(document: Path, run: Build, options: Options) -> Report:
    from vt_publish_client import starting

    conf = _conf(document)
    text = conf.read_bytes() if conf.is_file() else b""
    has_a_say = any(word in text for word in (b"vt_frozen", b"sys.path", b"environ"))
    if __name__.encode() in text and not (run.frozen or has_a_say):
        starting.prepare(run.settings.project, conf)  # A kernel starts while Sphinx loads.
    from vt_publish_sphinx.driver import build_site

    return build_site(conf, run, options)


def status(document: Path, run: Build) -> Report:
    from vt_publish_sphinx.survey import check_site

    return check_site(_conf(document), run)


def references(document: Path, run: Build) -> list[Reference]:
    from vt_publish_sphinx.survey import list_references

    return list_references(_conf(document), run)


def _conf(document: Path) -> Path:
    """The conf.py that stands for a site, once it is known that Sphinx is there to read it."""
    from importlib.util import find_spec

    from vt_publish.errors import Location, VtError

    if find_spec("sphinx") is None:
        remedy = "Install it beside vt-publish: python -m pip install sphinx"
        raise VtError("Sphinx is not installed", "missing-package", remedy, Location(str(document)))
    return (document / "conf.py" if document.is_dir() else document).resolve()
