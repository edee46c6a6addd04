"""The local server: it comes on demand, is shared, and leaves nothing behind."""

import json
import os
import signal
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import requests

from core.helpers import build, cell, failure, figure, is_gone, resolve, server, texts, value
from support import BIN, eventually
from vt_publish_client.addresses import address_file, read_address

N = value("n", "filename=stats.py")
BUSY = """\
import subprocess, time
subprocess.Popen(["sleep", "600"], start_new_session=True)
open("started", "w").close()
time.sleep(600)
"""


def start_busy_run(project):
    project.write("busy.py", BUSY)
    command = [BIN / "vt-publish", "run", "busy.py"]
    # A test run in the background ignores Ctrl-C, and would pass that on to the client.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        client = subprocess.Popen(command, cwd=project.root, stderr=subprocess.PIPE, text=True)
    finally:
        signal.signal(signal.SIGINT, inherited)
    eventually((project / "started").exists)
    return client


def test_builds_at_the_same_time_share_one_server_and_one_run(project):
    project.write("stats.py", f"{project.mark('stats')}\nimport random\nn = random.random()")

    with ThreadPoolExecutor(4) as threads:
        results = list(
            threads.map(lambda _: project.json("run", "stats.py", "--output", "n"), range(4))
        )

    assert len({result["value"] for result in results}) == 1
    assert project.ran() == ["stats"]


def test_a_warm_server_uses_each_callers_environment_and_no_proxy(project, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")
    monkeypatch.setenv("VT_PUBLISH_TOKEN", "ours")
    project.write("stats.py", "import os\nn = os.environ['TIDE'], os.getenv('VT_PUBLISH_TOKEN')")
    servers = set()
    for tide in ("high", "low"):
        monkeypatch.setenv("TIDE", tide)
        assert texts(project, N) == [f"('{tide}', None)"]
        servers.add(server(project).pid)
    assert len(servers) == 1


def test_the_server_wants_its_token_and_refuses_bad_requests(project):
    build(project, value("1"))
    path = address_file(project.root)
    address = read_address(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and project.root not in path.parents
    with requests.Session() as http:
        http.trust_env = False
        assert http.get(f"{address.url}/health").json()["status"] == "ok"
        assert http.get(f"{address.url}/health", headers={"Host": "example.org"}).status_code == 400
        assert (
            http.post(f"{address.url}/api/sessions/a/cells", json={"cells": []}).status_code == 401
        )
        http.headers["Authorization"] = f"Bearer {address.token}"
        for route, body in [
            ("batches", b"{"),
            ("batches", b"[]"),
            ("sessions/a/cells", b'{"cells": "1"}'),
        ]:
            assert http.post(f"{address.url}/api/{route}", data=body).status_code == 400
        assert http.get(f"{address.url}/api/artifacts/..").status_code == 404

        reply = http.post(f"{address.url}/api/sessions/a/cells", json={"cells": ["6 * 7"]})
        assert json.loads(reply.text.split("\n")[-2])["result"][0]["text"] == "42"


def test_a_dead_or_outdated_server_is_replaced_and_a_stranger_on_its_port_gets_nothing(project):
    build(project, value("1"))
    path, first = address_file(project.root), server(project)
    path.write_text(json.dumps({**read_address(path)._asdict(), "installation": "older"}))
    build(project, value("2"))
    eventually(lambda: is_gone(first))

    second, address, seen = server(project), read_address(path), []
    second.kill()
    eventually(lambda: is_gone(second))

    class Stranger(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(f"{self.path} {self.headers}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"proof": "no"}')

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Stranger) as stranger:
        threading.Thread(target=stranger.serve_forever, daemon=True).start()
        path.write_text(json.dumps({**address._asdict(), "port": stranger.server_port}))
        assert texts(project, value("3")) == ["3"]
        stranger.shutdown()
    assert len(seen) == 1 and address.token not in seen[0]


def test_the_server_leaves_when_idle(project):
    project.write("vt-publish.toml", "[kernels]\nidle_timeout = 3")
    build(project, cell("a = 1"))
    family = [server(project), *server(project).children(recursive=True)]

    eventually(lambda: all(map(is_gone, family)))

    assert not address_file(project.root).exists()


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_ending_the_server_leaves_no_process_behind(project, either_platform, how):
    build(project, cell("a = 1"), cell("b = 2"))
    with start_busy_run(project) as client:
        family = [server(project), *server(project).children(recursive=True)]
        assert "sleep" in {process.name() for process in family if not is_gone(process)}
        sockets = Path(
            next(word for word in family[1].cmdline() if word.endswith("kernel.json"))
        ).parent
        if how == "kill":
            client.send_signal(signal.SIGSTOP)  # Or it would start another server.
            family[0].kill()
        else:
            project.vt("stop")
            assert client.wait() == 1 and "stopped" in client.stderr.read()

        eventually(lambda: all(map(is_gone, family)))
        client.kill()
    assert not sockets.exists()


def test_interrupting_a_build_stops_its_running_cells(project, either_platform):
    with start_busy_run(project) as client:
        (sleeper,) = (
            item for item in server(project).children(recursive=True) if item.name() == "sleep"
        )
        cell_process = sleeper.parent()

        client.send_signal(signal.SIGINT)

        assert client.wait() == 130 and "Traceback" not in client.stderr.read()
    eventually(lambda: is_gone(cell_process))
    assert texts(project, value("1")) == ["1"]


def test_a_time_limit_interrupts_a_cell_and_kills_it_if_it_will_not_stop(project, either_platform):
    stubborn = "import signal, time\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\ntime.sleep(600)"
    blocks = [
        cell("import time"),
        figure("time.sleep(600)", "timeout=0.5"),
        figure(stubborn, "timeout=0.5"),
        value("1 + 1"),
    ]

    answers = resolve(project, *blocks)

    assert [answer.error and answer.error.code for answer in answers] == [
        None,
        "timeout",
        "timeout",
        None,
    ]
    assert 'paper.doc", line 12' in answers[1].error.detail


def test_a_kernel_that_dies_is_replayed_once_and_a_second_death_names_the_cell(
    project, either_platform
):
    flag = project.root.with_name("died")
    once = f"import os\nif not os.path.exists({str(flag)!r}):\n"
    once += f"    os.mkdir({str(flag)!r}); os._exit(1)\nprint(a)"
    assert texts(project, cell("a = 1"), cell(once))[1] == "1"

    error = failure(
        project, cell("a = 1"), cell(f"{project.mark('crash')}\nimport os; os.kill(os.getpid(), 9)")
    )

    assert error.code == "kernel-died" and error.location.line == 12
    assert project.ran() == ["crash"] * 2


def test_builds_go_on_after_the_warm_kernels_are_killed(project):
    build(project, cell("a = 1"), figure("print(a)"))
    for process in reversed(server(project).children(recursive=True)[1:]):
        os.kill(process.pid, signal.SIGKILL) if not is_gone(process) else None

    assert texts(project, cell("a = 1"), figure("print(a + 1)"))[1] == "2"


def test_a_failed_start_is_tried_again(project):
    flag, python = project.root.with_name("tried"), project / "flaky"
    python.write_text(
        f'#!/bin/sh\n[ -e "{flag}" ] || {{ touch "{flag}"; exit 1; }}\nexec "{BIN}/python" "$@"\n'
    )
    python.chmod(0o755)
    project.write("vt-publish.toml", 'python = "flaky"')

    assert texts(project, value("1")) == ["1"] and flag.exists()


def test_idle_kernels_are_released_when_too_many_files_are_open(project):
    import psutil

    from vt_publish import Session

    for name in "abcd":  # So many that a kernel, which inherits the limit, can start within it.
        Session(name, folder=project.root).run("1")
    process = server(project)
    process.rlimit(psutil.RLIMIT_NOFILE, (process.num_fds() + 6, 4096))

    assert Session("e", folder=project.root).run("2")[0].text == "2"


def test_per_call_mode_keeps_no_kernel_after_a_build(project):
    project.write("vt-publish.toml", '[kernels]\nmode = "per-call"')

    build(project, cell("a = 1"), figure("print(a)"))

    assert all(map(is_gone, server(project).children(recursive=True)))
