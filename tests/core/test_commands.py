"""The command line and `vt.run`. Markdown stands in for every kind of document."""

import contextlib
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

import vt_publish as vt
from core.helpers import PLOT, server
from support import BIN, eventually, has_feature

SCRIPT = f"""{PLOT}import pandas as pd
scale = 1
heights = [float(line) * scale for line in open("data.csv")]
mean = sum(heights) / len(heights)
table = pd.DataFrame({{"height": heights}})
plt.figure("tides"); plt.plot(heights)
print("mean", mean)
"""


@pytest.fixture
def tides(project):
    project.write("data.csv", "1\n2\n")
    project.write("plots.py", f"{SCRIPT}{project.mark('plots')}")
    project.write("page.md", '# Tides\n\n<vistrail filename="plots.py"/>\n')
    return project


def test_run_reports_the_result_and_takes_parameters_outputs_and_versions(tides):
    first = tides.json("run", "plots.py", "--out", "out")
    assert (first["workflow"], first["stdout"], first["value"]) == ("plots.py", "mean 1.5\n", None)
    assert first["images"] == [str(tides / "out/plots-1.png")] and Path(first["images"][0]).exists()
    assert tides.json("run", "plots.py", "--output", "heights")["value"] == [1, 2]
    assert tides.json("run", "plots.py", "--output", "table")["value"]["data"] == [[1], [2]]
    assert tides.ran() == ["plots"]

    assert tides.json("run", "plots.py", "--param", "scale=10", "--output", "mean")["value"] == 15
    tides.write("plots.py", "mean = 0")
    tides.ran()
    assert (
        tides.vt("run", "plots.py", "--version", first["version"], "--output", "mean").stdout
        == "1.5\n"
    )
    assert tides.ran() == []
    assert (
        "Did you mean"
        in tides.json("run", "plots.py", "--output", "meen", expect=1)["error"]["remedy"]
    )


def test_run_from_python_shows_itself_and_raises_our_error(tides):
    result = vt.run(tides / "plots.py", params={"scale": 2})

    assert result.stdout == "mean 3.0\n" and "data:image/png;base64" in result._repr_html_()
    assert ">2</td>" in vt.run(tides / "plots.py", output="table")._repr_html_()
    with pytest.raises(vt.VtError, match="not a literal"):
        vt.run(tides / "plots.py", params={"scale": object()})


def test_status_says_why_and_runs_nothing_and_starts_no_server(tides):
    assert "not been built" in tides.vt("status", "page.md", expect=1).stdout
    assert not (tides / ".vt-publish").exists()
    tides.vt("build", "page.md", "-o", "out.md")
    tides.vt("stop")
    for _ in range(2):
        assert "1 fresh" in tides.vt("status", "page.md").stdout

    tides.write("data.csv", "3\n4\n")

    assert (
        "page.md:3: plots.py is stale: data.csv changed"
        in tides.vt("status", "page.md", expect=1).stdout
    )
    (result,) = tides.json("status", "page.md", expect=1)["documents"][0]["results"]
    assert (result["state"], result["reasons"]) == ("stale", ["data.csv changed"])
    assert tides.ran() == ["plots"] and server(tides) is None


def test_a_check_with_nothing_changed_imports_next_to_nothing(tides):
    tides.vt("build", "page.md", "-o", "out.md")
    tides.vt("status", "page.md")
    code = "import sys; from vt_publish.cli import main; main(sys.argv[1:]); print(*sys.modules)"

    for command in (["status", "page.md"], ["build", "page.md", "-o", "out.md"]):
        loaded = set(tides.call(sys.executable, "-c", code, *command).stdout.split())
        assert not loaded & {"requests", "numpy", "sqlite3", "dataclasses", "vt_publish_client"}

    (tides / "out.md").unlink()
    assert "wrote out.md" in tides.vt("build", "page.md", "-o", "out.md").stdout


def test_a_script_that_is_saved_while_it_runs_is_stale_afterwards(tides):
    save = "import pathlib\npathlib.Path(__file__).resolve()"
    tides.write(
        "plots.py", f"{SCRIPT}{save}\nopen('started', 'w').close()\n__import__('time').sleep(2)"
    )
    command = [BIN / "vt-publish", "build", "page.md", "-o", "out.md"]
    with subprocess.Popen(command, cwd=tides.root):
        eventually((tides / "started").exists)
        tides.write("plots.py", f"{SCRIPT}{tides.mark('edited')}")

    tides.vt(*command[1:])

    assert tides.ran() == ["edited"]


def test_a_deleted_file_is_made_again_by_the_source_of_another_document(project):
    project.write("writer.py", "open('mid.txt', 'w').write('made'); n = 0")
    project.write("reader.py", "n = open('mid.txt').read()")
    for name in ("writer", "reader"):
        project.write(f"{name}.md", f'<vistrail filename="{name}.py" value="n"/>')

    for order in (
        ["reader.md", "writer.md"],
        ["writer.md", "reader.md"],
        ["reader.md", "writer.md"],
    ):
        (project / "mid.txt").unlink(missing_ok=True)
        project.vt("build", *order)

        assert ">made<" in (project / "reader.built.md").read_text()


def test_an_unknown_name_a_missing_document_and_bad_usage_have_their_exit_statuses(tides):
    assert '"page.md"' in tides.vt("build", "pages.md", expect=1).stderr
    assert "vt-publish run" in tides.vt("build", "plots.py", expect=1).stderr
    assert (
        "no reference is called"
        in tides.vt("build", "page.md", "-o", "out.md", "--rerun", "x", expect=1).stderr
    )
    for usage in (
        [],
        ["bild"],
        ["build"],
        ["run", "plots.py", "--param", "x"],
        ["build", "a.md", "b.md", "-o", "c"],
    ):
        tides.vt(*usage, expect=2)


def test_list_tells_what_a_source_offers_and_a_document_references(tides):
    assert tides.json("list", "plots.py")["params"] == {"scale": "1"}
    assert tides.json("list", "page.md")[0]["filename"] == "plots.py"
    assert tides.ran() == []
    tides.vt("run", "plots.py")

    offered = tides.json("list", "plots.py")

    assert (offered["figures"], offered["tables"]) == (
        [["tides"]],
        ["table"],
    ) and "mean" in offered["values"]


def test_init_and_add_write_settings_and_keep_what_is_there(tides):
    settings = tides / "vt-publish.toml"
    settings.unlink()
    tides.vt("init")
    written = settings.read_text()

    assert tides.vt("add", "plots.py", "--name", "119").stdout == "119\n"
    assert tides.vt("add", "plots.py").stdout == "119\n"
    assert not tides.json("init")["written"]

    assert settings.read_text().startswith(written.rstrip())
    assert tides.json("run", "119", "--output", "mean")["value"] == 1.5
    tides.write("other.py", "")
    assert "already stands for" in tides.vt("add", "other.py", "--name", "119", expect=1).stderr


def test_clean_drops_only_what_no_document_uses(tides):
    for data in ("5\n6\n", "1\n2\n"):
        tides.write("data.csv", data)
        tides.vt("build", "page.md", "-o", "out.md")
    tides.ran()

    assert tides.json("clean")["runs"] == 1

    tides.vt("build", "page.md", "-o", "out.md")
    assert tides.json("run", "plots.py", "--output", "mean")["value"] == 1.5
    assert tides.ran() == []


def test_doctor_tries_a_kernel_and_reports_what_is_wrong(project):
    checks = {check["name"]: check["state"] for check in project.json("doctor")["checks"]}
    assert checks["kernel"] == "ok" and (checks["tracking"] == "ok") == has_feature("seccomp")

    project.write("vt-publish.toml", 'python = "nowhere"')
    assert "no Python" in project.vt("doctor", expect=1).stdout


def test_watch_builds_again_after_a_change_and_survives_an_error(tides):
    command = [BIN / "vt-publish", "watch", "page.md", "-o", "out.md"]
    with subprocess.Popen(
        command, cwd=tides.root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as watcher:

        def next_build():
            return "".join(
                iter(lambda: (line := watcher.stderr.readline()) * ("Watching" not in line), "")
            )

        try:
            next_build()
            first = (tides / "out.md").read_text()
            tides.write("data.csv", "oops")
            assert "ValueError" in next_build()
            tides.write("data.csv", "7\n1\n")
            eventually(lambda: (tides / "out.md").read_text() != first)
        finally:
            watcher.terminate()


def test_progress_and_printed_text_show_on_a_terminal(tides):
    ours, theirs = pty.openpty()
    command = [BIN / "vt-publish", "run", "plots.py", "--json"]
    environment = {**tides.environment(), "TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=tides.root, env=environment, stdout=subprocess.PIPE, stderr=theirs
    ) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk

        assert json.load(process.stdout)["stdout"] == "mean 1.5\n"
    assert b"running plots.py" in shown and b"mean 1.5" in shown
