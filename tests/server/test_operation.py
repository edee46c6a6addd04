"""Running a shared server: its queue and limits, stopping and crashing, backups, and TLS."""

import contextlib
import hashlib
import json
import subprocess
import textwrap
from unittest import mock

import psutil
import pytest

from core.helpers import is_gone
from server.helpers import PICTURE, query, refusal, replies, starts, value, waiting_for
from server.serving import Server
from support import BIN, eventually, need
from vt_publish.errors import VtError
from vt_publish_server.access import OPERATOR
from vt_publish_server.registry import Registry
from vt_publish_server.service.site import one_look, open_store
from vt_publish_server.service.storage import Storage
from vt_publish_server.service.workflows import Workflows
from vt_publish_server.settings import load_server_settings

SMALL = """
    runs = 1
    queue = 1
    public_time_limit = 1.5
    public_runs_per_minute = 2
    quota_mb = 3
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("small"), SMALL) as running:
        yield running


def refused_start(*arguments):
    command = [BIN / "vt-publish", "serve", "--port", "0", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def test_identical_requests_share_a_run_and_a_full_queue_says_when_to_return(small, tmp_path):
    wfid, http = small.upload("slow.py", waiting_for(tmp_path)), small.http
    same = [http.start(wfid, params={"n": 1}).json() for _ in range(5)]
    queued = http.start(wfid, params={"n": 2}).json()

    full = http.start(wfid, params={"n": 3})

    assert refusal(full)[0] == 429 and int(full.headers["Retry-After"]) > 0
    assert len({job["id"] for job in same}) == 1
    assert small.manage("jobs", "cancel", queued["id"])["state"] == "cancelled"
    last = http.start(wfid, params={"n": 3}).json()
    (tmp_path / "go").touch()
    events = [
        json.loads(line) for line in http.get(f"/api/jobs/{last['id']}/events").iter_lines() if line
    ]
    assert events[0]["event"] == "job" and events[-1]["result"]["state"] == "done"
    assert set(starts(tmp_path)) == {"1", "3"}


def test_a_run_stops_when_the_last_of_its_callers_has_left(small, tmp_path):
    body = query(f"wfid={small.upload('left.py', waiting_for(tmp_path))}")
    calls = [small.http.post("/api/results", json=body, stream=True) for _ in range(2)]
    lines = [call.iter_lines(chunk_size=None) for call in calls]
    job, same = (json.loads(next(stream)) for stream in lines)
    assert job["id"] == same["id"]
    eventually(lambda: starts(tmp_path))

    calls[0].close()
    assert [line for line, _ in zip(lines[1], range(4), strict=False) if b"failed" in line] == []
    calls[1].close()

    assert small.http.wait(job)["state"] == "cancelled"


def test_the_public_runs_under_a_time_limit_and_a_rate_limit(small):
    code = "import signal\nsignal.signal(2, signal.SIG_IGN)\nn = 0\nwhile n == 1: pass"
    wfid = small.upload("endless.py", code, public=True, opened={"n": {}})
    small.http.run(wfid)

    endless = small.anyone.wait(small.anyone.start(wfid, params={"n": 1}).json())
    small.anyone.wait(small.anyone.start(wfid, params={"n": 2}).json())
    small.anyone.headers["X-Forwarded-For"] = "192.0.2.1"  # No proxy was announced.
    third = small.anyone.start(wfid, params={"n": 3})

    assert (endless["state"], endless["error"]["code"]) == ("failed", "timeout")
    assert refusal(third)[0] == 429 and 0 < int(third.headers["Retry-After"]) <= 60
    assert small.anyone.start(wfid).status_code == 200  # What is stored costs nothing.
    assert value(small.http.run(wfid, output="n", params={"n": 3})) == 3


def test_removing_a_workflow_ends_its_run_and_frees_its_quota_but_not_its_number(small, tmp_path):
    def put(content):
        return small.http.put(f"/api/blobs/{hashlib.sha256(content).hexdigest()}", data=content)

    wfid = small.upload("large.py", f"{waiting_for(tmp_path)}    # {'x' * (1 << 20)}")
    job = small.http.start(wfid).json()
    eventually(lambda: starts(tmp_path))
    assert "quota" in refusal(put(bytes(2 << 20)))[1]

    small.manage("remove", "large")

    assert small.http.wait(job)["state"] == "cancelled"
    assert not (small.store / f"workflows/{wfid}").exists()
    assert put(bytes(2 << 20)).ok and small.upload("large.py", "") == wfid + 1


def test_a_full_store_drops_what_browsers_asked_for_and_stops_a_run_that_overfills_it(tmp_path):
    noise = """
        import random
        from IPython.display import display
        from PIL import Image
        seed = 0
        side = 290
        display(Image.frombytes("RGB", (side, side), random.Random(seed).randbytes(3 * side**2)))
    """
    flood = f"# %%{textwrap.dedent(noise)}# %%\nimport time\ntime.sleep(100)"
    with Server(tmp_path, "quota_mb = 4") as server:
        wfid, http = server.upload("noise.py", noise), server.http
        (cited,) = replies(http, f"wfid={wfid}, params={{side=950}}")

        tried = [http.run(wfid, params={"seed": seed}) for seed in range(1, 7)]

        assert http.get(tried[0]["link"]).status_code == 404 and http.get(tried[-1]["link"]).ok
        assert http.get(http.get(f"/api{cited['page']}").json()["images"][0]["png"]).ok
        assert http.start(wfid, params={"side": 950}).status_code == 200  # Nothing runs.
        assert http.run(wfid, params={"seed": 1})["images"] == tried[0]["images"]
        job = http.wait(http.start(server.upload("flood.py", flood), params={"side": 1200}).json())
        assert job["error"]["code"] == "quota"


def test_the_files_that_a_run_writes_count_against_the_quota(small):
    code = "import time\nopen('out.bin', 'wb').write(bytes(4 << 20))\ntime.sleep(100)"

    job = small.http.wait(small.http.start(small.upload("writer.py", code)).json())

    assert job["error"]["code"] == "quota"


def test_what_was_acknowledged_survives_a_kill_a_stop_and_a_restore(tmp_path):
    def assert_kept(server):
        assert server.http.start(wfid, tag="final").status_code == 200  # It need not run.
        assert server.anyone.get(result["images"][0]["png"]).content == picture
        assert server.http.get(f"{one}/comments").json()[0]["text"] == "Kept"
        assert server.http.get("/api/me").json() == me

    with Server(tmp_path, "queue = 5", env={"VT_PUBLISH_TOKEN": ""}) as server:
        token = server.announced["token"]
        server.http = server.client(token)
        me = server.http.get("/api/me").json()
        wfid = server.upload("kept.py", PICTURE.format(colour="navy"), public=True)
        one, result = f"/api/workflows/{wfid}", server.http.run(wfid)
        picture = server.http.get(result["images"][0]["png"]).content
        slow = server.upload("slow.py", waiting_for(tmp_path))
        killed = server.http.start(slow).json()
        eventually(lambda: starts(tmp_path))
        server.http.post(f"{one}/tags", json={"name": "final"})
        server.http.post(f"{one}/comments", json={"text": "Kept"})
        kernels = psutil.Process(server.process.pid).children(recursive=True)

        server.kill()
        assert server.manage("jobs")[0]["state"] == "interrupted"
        assert server.start().announced["token"] is None
        assert_kept(server)
        assert server.http.wait(killed)["error"]["code"] == "interrupted"

        call = server.http.post("/api/results", json=query(f"wfid={slow}"), stream=True)
        eventually(lambda: len(starts(tmp_path)) == 2)
        kernels += psutil.Process(server.process.pid).children(recursive=True)
        assert server.manage("backup", tmp_path / "backup.tgz") == {"workflows": 2}
        assert server.stop() == 0
        assert json.loads(call.text.strip().rpartition("\n")[2])["error"]["code"] == "interrupted"
        eventually(lambda: all(map(is_gone, kernels)))
    logged = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert {"started", "request", "job", "stopped"} <= {line["event"] for line in logged}

    (tmp_path / "cut.tgz").write_bytes((tmp_path / "backup.tgz").read_bytes()[:-2000])
    server.manage("restore", tmp_path / "backup.tgz", expect=1)
    server.store.rename(tmp_path / "lost")
    restored = Server(tmp_path / "elsewhere")
    restored.manage("restore", tmp_path / "cut.tgz", expect=1)
    restored.manage("restore", tmp_path / "backup.tgz")
    with restored:
        restored.http = restored.client(token)
        assert_kept(restored)
        assert (restored.store / "server.toml").read_text() == "queue = 5"
        assert restored.http.get("/api/jobs").json()[0]["state"] == "interrupted"


def test_a_server_does_not_start_in_the_clear_twice_or_with_bad_settings(small, tmp_path):
    assert "--behind-proxy" in refused_start("--store", tmp_path, "--host", "0.0.0.0")
    assert "using this store" in refused_start("--store", small.store)
    (tmp_path / "workflows/1").mkdir(parents=True)
    assert "empty or gone" in refused_start("--store", tmp_path)
    Registry(tmp_path / "server.sqlite").close()
    assert "newer than" in refused_start("--store", tmp_path)
    (tmp_path / "server.toml").write_text("quota = 3")
    assert 'Did you mean "quota_mb"?' in refused_start("--store", tmp_path)


def test_one_request_opens_a_workflows_catalogue_once(small):
    wfid, site = small.upload("once.py", "n = 1"), open_store(small.store)
    with (
        contextlib.closing(site.registry),
        mock.patch.object(site, "_open", wraps=site._open) as opens,
    ):
        workflows = Workflows(site, Storage(site))
        with one_look():
            for read in (workflows.history, workflows.parameters, workflows.pipeline):
                read(OPERATOR, wfid)

    assert opens.call_count == 1


def test_settings_are_read_as_operators_type_them(tmp_path):
    (tmp_path / "server.toml").write_bytes(b"\xef\xbb\xbf[variables]\r\nPGPORT = 5432\r\n")
    assert load_server_settings(tmp_path).variables == {"PGPORT": "5432"}

    (tmp_path / "server.toml").write_text('url = "vt.example.org"')
    with pytest.raises(VtError, match='as in "https://'):
        load_server_settings(tmp_path)


def test_it_serves_over_tls_with_the_environment_that_a_workflow_names(tmp_path, project):
    need("openssl")
    cert, key, python = tmp_path / "cert.pem", tmp_path / "key.pem", tmp_path / "other-python"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", key, "-out", cert]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    python.write_text(f'#!/bin/sh\nFLAVOUR=other exec "{BIN / "python"}" "$@"')
    python.chmod(0o700)
    settings = f"[environments]\nother = '{python}'"

    with Server(tmp_path, settings, arguments=("--cert", cert, "--key", key)) as server:
        server.http.verify = str(cert)
        wfid = server.upload("flavour.py", "import os\nn = os.getenv('FLAVOUR')")
        assert server.manage("set", wfid, "--environment", "other")["environment"] == "other"

        assert (
            server.url.startswith("https:") and value(server.http.run(wfid, output="n")) == "other"
        )
        refusal(server.http.patch(f"/api/workflows/{wfid}", json={"environment": str(python)}))
        server.http.close()
        assert "REQUESTS_CA_BUNDLE" in server.serve(project).vt("tags", wfid, expect=1).stderr
        project.env["REQUESTS_CA_BUNDLE"] = str(cert)
        assert project.json("run", wfid, "--output", "n")["value"] == "other"
