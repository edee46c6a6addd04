"""A disk that is full or read-only, and builds that come at once."""

import os
import shutil

import pytest

from faults.damaging import small_disk
from faults.study import DOCUMENTS, Study
from support import need


def test_a_read_only_project_can_be_checked_and_refuses_plainly_to_be_written(study):
    prefix = []
    if os.geteuid() == 0:  # Without these rights, root is bound by permissions too.
        need("setpriv")
        prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]

    study.stop()
    study.call("chmod", "-R", "a-w", ".")
    try:
        study.call(*prefix, "vt-publish", "status", *DOCUMENTS)
        study.call(*prefix, "vt-publish", "build", "report.docx", "talk.pptx")
        (study / "level.txt").chmod(0o644)
        study.change()

        output = study.finish(build := study.start(*DOCUMENTS, prefix=prefix))

        assert build.returncode == 1 and output.count("permissions") >= len(DOCUMENTS), output
    finally:
        study.stop()
        study.call("chmod", "-R", "u+w", ".")
    study.build()


@pytest.mark.parametrize("size", [600, 20000])
def test_a_limit_on_the_size_of_files_loses_nothing(study, size):
    need("prlimit")
    study.stop()
    study.change()
    earlier = (study / "paper.pdf").read_bytes()

    study.finish(build := study.start(*DOCUMENTS, prefix=["prlimit", f"--fsize={size}"]))

    assert build.returncode == 1
    assert (study / "paper.pdf").read_bytes() == earlier
    study.build()


@pytest.fixture
def cramped(study, tmp_path):
    with small_disk(tmp_path) as is_mounted:
        if not is_mounted:
            pytest.skip("needs the right to mount a tmpfs")
        made = Study(tmp_path / "project")
        yield made
        made.close()


def test_a_full_disk_loses_nothing(cramped):
    study, ballast = cramped, cramped.root.with_name("ballast")
    study.build()
    for room in (0, 100_000):
        study.change()
        ballast.write_bytes(bytes(shutil.disk_usage(study.root).free - room))

        output = study.finish(build := study.start(*DOCUMENTS))

        assert build.returncode == 0 or "space" in output, output
        assert (study / "paper.pdf").read_bytes().rstrip().endswith(b"%%EOF")
        ballast.unlink()
        study.build()
    study.check_tidy()


@pytest.mark.parametrize("documents", [DOCUMENTS, ["paper.tex"] * 4, ["site", "report.docx"] * 2])
def test_four_builds_at_once_are_all_right(study, documents):
    study.stop()
    study.change()

    builds = [study.start(name) for name in documents]
    outputs = [build.communicate(timeout=240)[0] for build in builds]

    assert [build.returncode for build in builds] == [0] * 4, outputs
    assert "".join(outputs).count("ran stats.py") == 1, outputs
    study.check_whole()
    for name in documents:
        study.check_right(name)
