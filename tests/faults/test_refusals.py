"""A disk that is full or read-only, and builds that come at once."""

import os
import shutil
import subprocess

import pytest

from faults.study import DOCUMENTS, Study
from support import need


def test_a_read_only_project_is_usable_while_fresh_and_refuses_plainly_when_stale(study):
    prefix = []
    if os.geteuid() == 0:  # Without these rights, root is bound by permissions too.
        need("setpriv")
        prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]

    def build_read_only():
        study.stop()
        study.call("chmod", "-R", "a-w", ".")
        try:
            output = study.finish(build := study.start(*DOCUMENTS, prefix=prefix))
            return build.returncode, output
        finally:
            study.stop()
            study.call("chmod", "-R", "u+w", ".")

    study.build()
    shutil.rmtree(study / ".vt-publish/cache/stamps", ignore_errors=True)
    status, output = build_read_only()
    assert status == 0, output

    study.change()
    status, output = build_read_only()
    assert status == 1 and "permissions" in output, output
    study.build()


@pytest.mark.parametrize("size", [0, 600, 5000, 20000, 60000])
def test_a_limit_on_the_size_of_files_loses_nothing(study, size):
    need("prlimit")
    study.stop()
    study.change()
    earlier = (study / "paper.pdf").read_bytes()

    output = study.finish(build := study.start(*DOCUMENTS, prefix=["prlimit", f"--fsize={size}"]))
    print(output)

    assert build.returncode == 1
    assert (study / "paper.pdf").read_bytes() == earlier
    study.build()


@pytest.fixture
def small_disk(study, tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        made = Study(tmp_path / "project")
        yield made
        made.close()
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_loses_nothing(small_disk):
    study, ballast = small_disk, small_disk.root.with_name("ballast")
    study.build()
    for room in map(int, os.environ.get("ROOMS", "0 40000").split()):
        study.change()
        ballast.write_bytes(bytes(shutil.disk_usage(study.root).free - room))

        output = study.finish(build := study.start(*DOCUMENTS))
        print(room, output)

        assert build.returncode == 0 or "space" in output, output
        assert (study / "paper.pdf").read_bytes().rstrip().endswith(b"%%EOF")
        ballast.unlink()
        study.build()
    study.check_tidy()


@pytest.mark.parametrize("documents", [DOCUMENTS, *([name] * 4 for name in DOCUMENTS[:3])])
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
