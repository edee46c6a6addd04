"""One built study for each file of tests, and one shared server for all."""

import pytest

from faults import killing
from faults.lab import Lab
from faults.study import Study
from support import isolate, need


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    need("pdflatex")
    folder = tmp_path_factory.mktemp("faults")
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, folder)
        made = Study(folder / "project")
        killing.arm(made)
        try:
            made.build()
            yield made
        finally:
            made.close()


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as running:
        running.furnish()
        yield running
