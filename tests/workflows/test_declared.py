"""What `inputs=` makes a result depend on."""

import pytest

from vt_publish.disk import Disk
from vt_publish.errors import Location
from vt_publish.references import make_reference
from vt_publish.sources.declared import declared_inputs

DATA = ["a.csv", "figure.pdf", "page.md", "cube.zarr/.zarray", "raw/b.pdf"]
BUILT = ["paper.tex", "paper.pdf", "paper.log", ".vt-publish/index", ".git/HEAD", "raw/.DS_Store"]
BUILT += ["vistrails-results/paper-tex/a.pdf", "page.built.md", "vistrails-images/a.pdf"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (".", DATA),
        ("*", DATA),
        ("**/*.pdf", ["figure.pdf", "raw/b.pdf"]),
        ("paper.pdf", ["paper.pdf"]),
        ("vistrails-images/*", ["vistrails-images/a.pdf"]),
    ],
)
def test_what_a_build_leaves_counts_only_if_it_is_named(project, pattern, expected):
    for name in (*DATA, *BUILT):
        project.write(name, "")
    options = f"filename=a.py, inputs={{{pattern}}}"
    reference = make_reference(
        options, origin=Location(str(project / "paper.tex")), folder=project.root
    )

    files, warnings = declared_inputs(reference, Disk(project.root))

    assert (set(files), warnings) == ({str(project / name) for name in expected}, ())
