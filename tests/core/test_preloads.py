"""Scripts and sessions that import the same libraries load them once, and nothing else changes."""

import pytest

from core.helpers import build, cell, failure, source, texts
from support import needs_feature
from vt_publish.sources.leading import leading_imports

HEAD = "import numpy as np\nimport matplotlib.pyplot as plt\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('"""Tides."""\nimport os, numpy as np\nx = 1\nimport pandas', "numpy"),
        ("import os\nos.environ['OMP_NUM_THREADS'] = '1'\nimport numpy", ""),
        ("%env OMP_NUM_THREADS=1\nimport numpy", ""),
        ("import settings\nimport numpy", ""),
        ("from . import numpy", ""),
        ("%matplotlib inline\nimport pandas", "numpy pandas"),
        ("from scipy import stats\nfrom sklearn.svm import SVC", "scipy scipy.stats sklearn.svm"),
        (
            "import matplotlib\nmatplotlib.use('Agg')\nfrom matplotlib import pyplot",
            "matplotlib matplotlib.pyplot numpy",
        ),
        ("import matplotlib\nmatplotlib.use('pgf')\nimport matplotlib.pyplot", "matplotlib"),
        ("import numpy\nif (", ""),
        ("from common import *\nimport seaborn", "numpy pandas"),
        ("import vt_publish as vt\nimport loop", "numpy"),
    ],
)
def test_only_what_is_imported_before_anything_happens_is_loaded_ahead(tmp_path, code, expected):
    (tmp_path / "common.py").write_text("import pandas\nx = 1\nimport scipy")
    (tmp_path / "loop.py").write_text("import numpy, loop")

    leading = leading_imports(code, str(tmp_path))

    assert sorted((*leading.common, *leading.others)) == expected.split()


@needs_feature("fork")
@needs_feature("seccomp")
def test_scripts_share_their_loading_but_no_state_and_still_follow_every_input(project):
    def printed(*names):
        found = texts(project, *(source(f"filename={name}, output=stdout") for name in names))
        return [text.split() for text in found]

    report = "print(id(np.ndarray), id(plt.figure), plt.rcParams['lines.linewidth'], __file__[-4:])"
    project.write("a.py", f"{HEAD}plt.rc('lines', linewidth=9)\n{report}")
    project.write("b.py", f"import sys\n{HEAD}{report}")

    first, second = printed("a.py", "b.py")
    assert first[:2] == second[:2]  # Only copies of one process have the same addresses.
    assert (first[2:], second[2:]) == (["9.0", "a.py"], ["1.5", "b.py"])

    for width in ("4.0", "5.0"):
        project.write("matplotlibrc", f"lines.linewidth: {width}")
        assert printed("b.py")[0][2] == width

    project.write("c.py", f"{HEAD}n = 1\nopen('n.txt', 'w').write(str(n))\n{report}")
    assert printed("b.py", "c.py, params={n=2}")[1][:3] == printed("b.py")[0][:3]
    assert not (project / "n.txt").exists()

    project.write("cycler.py", "raise SystemError('ours')")
    project.edit("b.py", "sys", "os")
    assert "ours" in failure(project, source("filename=b.py")).describe()


def test_a_result_has_the_same_id_however_its_libraries_were_loaded(project, make_project):
    plain = make_project("plain")
    plain.write("vt-publish.toml", '[kernels]\nmode = "per-call"')
    code = f"{HEAD}import glob\nplt.plot([1, 2])\nprint(glob.glob('*.csv'))"
    for each in (project, plain):
        each.write("matplotlibrc", "lines.linewidth: 4")
        each.write("part/page", "")
    build(project, "part/page", cell(HEAD), name="earlier.doc")
    for each in (project, plain):
        each.write("part/new.csv", "")

    [ours], [theirs] = (build(each, "part/page", cell(code)) for each in (project, plain))

    assert "new.csv" in ours.text
    assert ours.result == theirs.result
