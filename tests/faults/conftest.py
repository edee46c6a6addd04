"""One built study for each file of tests."""

import pytest

from faults import killing
from faults.study import Study
from support import need


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    need("pdflatex")
    folder = tmp_path_factory.mktemp("faults")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VT_PUBLISH_STATE", str(folder / "state"))
        for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "VT_PUBLISH_SERVER"):
            patch.delenv(name, raising=False)
        made = Study(folder / "project")
        killing.arm(made)
        try:
            made.build()
            yield made
        finally:
            made.close()
