"""Processes that are killed in the middle of a build. benchmarks/faults.py tries 100 moments."""

import subprocess
import sys

import psutil
import pytest

from faults.killing import Moment, kill_and_recover, moment
from support import eventually

CHOSEN = [
    Moment("report.docx", "level", "client", "os.rename", 4),
    Moment("paper.tex", "level", "server", "os.rename", 2),
    Moment("talk.pptx", "level", "warden", "steps", 1),
]


@pytest.mark.parametrize("when", CHOSEN, ids=lambda when: when.victim)
def test_the_build_after_a_kill_is_right(study, when):
    assert kill_and_recover(study, when)


@pytest.mark.parametrize("seed", [0, 1, 5])
def test_the_build_after_a_kill_at_a_random_moment_is_right(study, seed):
    kill_and_recover(study, moment(seed))


def test_a_page_that_a_killed_build_left_half_written_is_written_again(study):
    study.build("site")
    dies = "app.connect('build-finished', lambda *_: os.environ.get('DIE') and os._exit(9))"
    conf = study.sources["site/conf.py"]
    study.write("site/conf.py", f"import os\n{conf}def setup(app): {dies}\n")
    study.vt("build", "site")
    study.call("env", "DIE=1", "vt-publish", "build", "site", expect=9)
    study.write("site/_build/html/index.html", "<!DOCTYPE html>\n<ht")

    study.vt("build", "site")

    study.check_right("site")
    study.write("site/conf.py", conf)


def test_endless_code_does_not_outlive_its_killed_warden(study):
    marker = study.root.with_name("looping")
    code = f"import os\nopen({str(marker)!r}, 'w').write(str(os.getpid()))\nwhile True: pass"
    study.write("endless.py", code)
    study.write("endless.md", '<vistrail filename="endless.py"/>')
    build = study.start("endless.md", "-o", "endless-built.md")
    try:
        looping = psutil.Process(int(eventually(lambda: marker.exists() and marker.read_text())))
        [warden] = set(looping.parents()) & set(study.server().children())

        warden.kill()

        eventually(lambda: not looping.is_running() or looping.status() == "zombie", 30)
    finally:
        build.kill()
        build.communicate()


def test_only_what_a_dead_process_left_is_cleared_away(tmp_path):
    code = "import sys, pathlib, vt_publish.files as files\n"
    code += "with files.replacing(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    def writer(name):
        process = subprocess.Popen([sys.executable, "-c", code, tmp_path / name], **pipes)
        process.stdout.readline()
        return process

    killed, slow = writer("killed"), writer("slow")
    killed.kill()
    killed.communicate()
    writer("next").communicate(b"\n")
    slow.communicate(b"\n")

    assert sorted(path.name for path in tmp_path.iterdir()) == ["next", "slow"]


def test_no_process_or_temporary_file_is_left_for_good(study):
    study.check_tidy()
