"""Named sessions, through the Python API."""

import base64
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import nbformat
import psutil
import pytest

import vt_publish as vt
from core.helpers import build, cell, is_gone
from support import eventually

PID = "__import__('os').getpid()"


@pytest.fixture
def session(project):
    return vt.Session("one", folder=project.root)


def kernel_of(session):
    return psutil.Process(int(session.run(PID)[0].text))


def test_state_lasts_between_calls_until_a_reset_which_applies_to_the_first_cell_only(
    session, project
):
    project.write("helper.py", "A = 1")
    session.run(["import os, helper", "a = helper.A"])
    found = session.run(
        [
            "a",
            "print(os.getcwd(), os.environ['VT_PUBLISH_SESSION'],"
            " os.path.isdir(os.environ['VT_PUBLISH_ARTIFACTS']))",
        ]
    )
    assert [run.text for run in found] == ["1", f"{project.root} one True"]

    assert [run.text for run in session.run(["b = 'a' in dir()", "b"], reset=True)] == ["", "False"]

    pid = int(session.run(PID, mode="per-call")[0].text)
    assert not psutil.pid_exists(pid) and session.run("b")[0].state == "error"


def test_each_cell_streams_its_output_and_states_and_a_failure_cancels_the_rest(session, project):
    events, go = [], project / "go"

    def listen(event):
        events.append((event["cell"], event.get("state") or event["type"]))
        if event["event"] == "output":
            go.touch()

    waiting = "import os, time\nprint('early')\nwhile not os.path.exists('go'): time.sleep(0.01)"
    runs = session.run([waiting, "1 / 0", "3"], listener=listen, timeout=60)

    assert [run.state for run in runs] == ["complete", "error", "cancelled"]
    assert events[3:] == [
        (0, "running"),
        (0, "stream"),
        (0, "complete"),
        (1, "running"),
        (1, "error"),
        (2, "cancelled"),
    ]
    assert "ZeroDivisionError" in runs[1].error.message
    assert [run.state for run in session.run(["1 / 0", "3"], keep_going=[0])] == [
        "error",
        "complete",
    ]


def test_text_is_markdown_then_plain_then_converted_html_and_the_rest_is_structured(session):
    runs = session.run(
        [
            "from IPython.display import *\n"
            "display({'text/markdown': '*m*', 'text/plain': 'p'}, raw=True)",
            "display({'text/html': '<i>h</i>', 'text/plain': 'p'}, raw=True)",
            "HTML('<h1>Title</h1>')",
            "import pandas as pd\npd.DataFrame({'a': [1]})",
            "import matplotlib.pyplot as plt\nplt.plot([1]); display(JSON({'a': 1}), Latex('$x$'))",
            "input('Name? ')",
        ]
    )

    assert [run.text for run in runs[:3]] == ["*m*", "p", "# Title"]
    assert runs[3].tables == [{"columns": ["a"], "index": [0], "data": [[1]]}]
    as_json, latex, plot = (output["data"] for output in runs[4].outputs)
    assert (as_json["application/json"], latex["text/latex"]) == ({"a": 1}, "$x$")
    assert base64.b64decode(plot["image/png"]).startswith(b"\x89PNG")
    assert runs[5].text == "''" and "empty reply" in runs[5].warnings[0]
    for output in (output for run in runs for output in run.outputs):
        nbformat.validate(output, output["output_type"], version=4)


def test_a_later_cell_can_update_a_display(session):
    first, second = session.run(["h = display(1, display_id=True)", "h.update(2)"])

    assert (first.text, second.outputs) == ("2", [])


def test_long_output_keeps_its_tail_and_the_whole_goes_to_an_artifact(session, project):
    project.write("vt-publish.toml", "[kernels]\noutput_limit = 1001")

    (run,) = session.run("print('é' * 500_000, end='')")

    notice, tail = run.text.split("\n")
    assert tail == "é" * 500 and "998,999 of 1,000,000 bytes" in notice
    name = notice.rstrip("]").split()[-1]
    assert (
        session.artifact(name).read_text() == project.vt("artifact", name).stdout == "é" * 500_000
    )
    assert "vt-publish artifact" in build(project, cell("'x' * 5000"))[0].text


def test_a_dead_kernel_is_restarted_and_replayed(session, project):
    project.write("vt-publish.toml", "[kernels]\nliveness_interval = 0.1")
    session.run("a = 41")
    kernel = kernel_of(session)
    os.kill(kernel.pid, signal.SIGKILL)
    assert session.run("a + 1")[0].text == "42"

    (run,) = session.run("import os; os._exit(1)")

    assert run.error.code == "kernel-died" and "cell 0" in run.error.message
    assert session.run("a")[0].text == "41"


def test_an_interrupted_cell_leaves_the_session_alive(session):
    (run,) = session.run("a = 1\nimport time; time.sleep(600)", timeout=0.5)

    assert run.error.code == "timeout" and session.run("a")[0].text == "1"


def test_calls_to_one_session_queue(session):
    session.run("import time; n = 0")

    with ThreadPoolExecutor(3) as threads:
        list(
            threads.map(lambda _: session.run(["m = n", "time.sleep(0.1)", "n = m + 1"]), range(3))
        )

    assert session.run("n")[0].text == "3"


def test_the_least_recently_used_session_is_evicted_and_idle_ones_are_swept(project):
    project.write("vt-publish.toml", "[kernels]\nmax_sessions = 2")
    a, b, c = (vt.Session(name, folder=project.root) for name in "abc")
    kernels = [kernel_of(a), kernel_of(b)]
    a.run("1")
    kernels.append(kernel_of(c))
    assert [is_gone(kernel) for kernel in kernels] == [False, True, False]

    project.write("vt-publish.toml", "[kernels]\nidle_timeout = 0.5\nsweep_interval = 0.1")
    waiting = f"import psutil, time\nwhile psutil.pid_exists({kernels[0].pid}): time.sleep(0.05)"

    assert c.run(waiting, timeout=60)[0].state == "complete"
    eventually(lambda: is_gone(kernels[2]))
