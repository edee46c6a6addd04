"""Whatever is missing or dies, a job ends: with its result, or with an error that says why."""

import os
import signal
import socket
import subprocess
import sys

import psutil

from cluster.farm import Farm, await_workers, error_of
from core.helpers import is_gone
from server.helpers import replies, value
from server.serving import Server
from support import BIN, eventually

QUICK = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}


def waiting(farm):
    """Code that leaves a mark, and goes on when its process gets SIGUSR1."""
    listen = "import signal, time\ngo = []\nsignal.signal(signal.SIGUSR1, lambda *_: go.append(1))"
    return f"{listen}\n{farm.mark()}\nwhile not go: time.sleep(0.02)"


def test_a_run_whose_worker_is_killed_finishes_on_the_other_and_leaves_no_kernel(server, farm):
    (server.archive / "six.txt").write_text("6")
    code = f"{waiting(farm)}\nn = 7 * int(open('archive/six.txt').read())"
    wfid = server.upload("patient.py", code)
    job = server.http.start(wfid, output="n").json()
    ((_, first, _),) = eventually(farm.ran)

    processes = farm.kill(first)
    eventually(lambda: all(map(is_gone, processes)))
    ((_, second, kernel),) = eventually(farm.ran)
    os.kill(int(kernel), signal.SIGUSR1)

    assert server.http.wait(job)["state"] == "done"
    assert processes and second != first
    assert value(server.http.run(wfid, output="n")) == 42
    assert len(server.http.get(f"/api/workflows/{wfid}/results").json()) == 1
    assert farm.ran() == []


def test_progress_is_streamed_and_cancelling_stops_the_workers_kernel(server, farm):
    wfid = server.upload("endless.py", waiting(farm))
    job = server.http.start(wfid).json()
    ((_, _, kernel),) = eventually(farm.ran)
    process = psutil.Process(int(kernel))
    eventually(lambda: "endless.py: running" in server.http.get(f"/api/jobs/{job['id']}").text)

    server.http.delete(f"/api/jobs/{job['id']}")

    assert server.http.wait(job)["state"] == "cancelled"
    eventually(lambda: is_gone(process))


def test_a_time_limit_stops_the_workers_kernel(server, farm):
    wfid = server.upload("limited.py", waiting(farm))

    (reply,) = replies(server.http, f"wfid={wfid}, timeout=1")

    assert reply["error"]["code"] == "timeout"
    ((_, _, kernel),) = farm.ran()
    eventually(lambda: not psutil.pid_exists(int(kernel)))


def serve(tmp_path, address, command=(BIN / "vt-publish",)):
    words = [*command, "serve", "--port", "0", "--store", tmp_path, "--cluster", address]
    quick = {**os.environ, **QUICK}
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, env=quick)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def test_a_server_does_not_start_without_dask_or_its_scheduler(tmp_path):
    without = "import sys, vt_publish.cli as c; sys.modules['distributed'] = None; exit(c.main())"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"

        assert f"does not answer [cluster]\n  {address}" in serve(tmp_path, address)
        assert "vt-publish[cluster]" in serve(tmp_path, address, [sys.executable, "-c", without])


def test_a_job_says_what_the_cluster_lacks_and_the_server_recovers_with_it(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/sitecustomize.py").write_text("import vt_publish as v; v.__version__ = '0.0'")
    with Farm(tmp_path, tmp_path / "server") as farm:
        options = {"arguments": ("--cluster", farm.address), "env": QUICK}
        with Server(tmp_path / "server", "cluster_wait = 0.2", **options) as server:
            wfid = server.upload("two.py", f"{farm.mark()}\nn = 2")

            def says(words):
                return eventually(lambda: words in error_of(server, wfid, output="n")["message"])

            assert says("has no workers")
            farm.start_worker("old", PYTHONPATH=str(tmp_path / "old"))
            assert says("has vt-publish 0.0")
            farm.kill("old")
            farm.stop_scheduler()
            assert says("scheduler does not answer")

            farm.start_scheduler(farm.address)
            farm.start_worker("new")
            await_workers(server, 1)
            assert value(server.http.run(wfid, output="n")) == 2
            farm.kill("new")
            await_workers(server, 0)
            assert value(server.http.run(wfid, output="n")) == 2
            assert len(farm.ran()) == 1

        with Server(tmp_path / "server") as alone:  # Nothing checks the workers' packages now.
            assert alone.http.start(wfid, output="n").status_code == 202
