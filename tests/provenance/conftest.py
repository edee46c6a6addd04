"""One project with all types of document, built and tagged, for tests that only read or export."""

import pytest

from provenance.planted import DOCUMENTS, plant
from support import need


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    need("pdflatex")
    project = plant(tmp_path_factory.mktemp("planted"))
    try:
        project.vt("build", *DOCUMENTS)
        for document in DOCUMENTS:
            project.vt("tag", document, "submitted")
            for kind, suffix in (("site", ""), ("prov", ""), ("ro-crate", ".zip")):
                project.vt("export", document, "--to", kind, "-o", f"out/{kind}/{document}{suffix}")
        yield project
    finally:
        project.vt("stop")
