"""The shared server: cached results beside a bare Starlette route, its memory, and its gallery."""

import asyncio
import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import requests
from harness import MEGABYTE, PYTHON, VT_PUBLISH, Verdicts, option_parser, require, use_this_python

from vt_publish.workflows.versions import History
from vt_publish_server.service.site import open_store

TOKEN = "for-the-benchmark"
CLIENTS = 50
FIGURE = "import matplotlib.pyplot as plt\nplt.plot([1, 3, 2])"
BUSY = "n = 0\nwhile True:\n    pass"
BARE = """
import sys, uvicorn
from starlette.applications import Starlette
from starlette.responses import FileResponse
from starlette.routing import Route

async def send(request):
    return FileResponse(sys.argv[1])

uvicorn.run(Starlette(routes=[Route("/", send)]), port=int(sys.argv[2]), log_level="warning")
"""


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def shared_server(store):
    command = (VT_PUBLISH, "serve", "--json", "--port", "0", "--store", store)
    environ = {**os.environ, "VT_PUBLISH_TOKEN": TOKEN}
    with running(*command, env=environ, stdout=subprocess.PIPE) as process:
        yield process, int(json.loads(process.stdout.readline())["url"].rpartition(":")[2])


@contextlib.contextmanager
def bare_server(file):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with running(PYTHON, "-c", BARE, file, str(port)) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        yield port


def call(port, method, path, **options):
    with requests.Session() as http:
        http.trust_env, http.headers["Authorization"] = False, f"Bearer {TOKEN}"
        reply = http.request(method, f"http://127.0.0.1:{port}{path}", **options)
    require(reply.ok, f"{path}: {reply.text[:300]}")
    return reply


def seconds_each(port, path, count, expected, clients=CLIENTS):
    """With a client so plain that the server is what is measured."""
    request = f"GET {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n\r\n"

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for _ in range(count // clients):
            writer.write(request.encode())
            head = await reader.readuntil(b"\r\n\r\n")
            size = int(head.partition(b"content-length:")[2].split()[0])
            require(expected in await reader.readexactly(size), f"{path}: {head}")
        writer.close()

    async def together():
        await asyncio.gather(*(client() for _ in range(clients)))

    start = time.perf_counter()
    asyncio.run(together())
    return (time.perf_counter() - start) / count


def medians(repeats, *measures):
    rounds = [[measure() for measure in measures] for _ in range(repeats + 1)]
    return [statistics.median(samples) * 1000 for samples in zip(*rounds[1:], strict=True)]


def results(folder, options, verdicts):
    count = 100 if options.small else 1000
    with shared_server(folder / "results") as (process, port):
        call(port, "POST", "/api/uploads?filename=figure.py", data=FIGURE)
        call(port, "POST", "/api/uploads?filename=busy.py", data=BUSY)
        picture = call(port, "GET", "/api/workflows/1/image.png").content
        (result,) = call(port, "GET", "/api/workflows/1/results").json()
        paths = {"a result's file": result["images"][0]["png"]}
        paths["a stable address"] = "/api/workflows/1/image.png"
        (folder / "figure.png").write_bytes(picture)

        def load(port, path, count=count):
            return lambda: seconds_each(port, path, count, picture)

        def compare(state):
            loads = (load(port, path) for path in paths.values())
            bare, *ours = medians(options.repeats, load(bare_port, "/"), *loads)
            for name, each in zip(paths, ours, strict=True):
                verdicts.at_most(f"{name}, {state}", each, 2 * bare, "ms", "twice a bare route")

        with bare_server(folder / "figure.png") as bare_port:
            compare("idle")
            before = psutil.Process(process.pid).memory_info().rss
            for path in paths.values():
                load(port, path, 5 * count)()
            growth = (psutil.Process(process.pid).memory_info().rss - before) / MEGABYTE
            verdicts.at_most(f"memory gained in {10 * count} requests", growth, 3, "MB")
            for n in range(2):
                call(port, "POST", "/api/workflows/2/runs", json={"params": {"n": n}})
            compare("kernels busy")
            states = [job["state"] for job in call(port, "GET", "/api/jobs?wfid=2").json()]
            require(states == ["running"] * 2, f"the kernels were not busy: {states}")


def fill(store, count):
    """Only the registry, which is all that a gallery may read."""
    site = open_store(store, create=True)
    for n in range(count):
        workflow = site.insert(f"tides at station {n}", "plots.py", "script", "Ada")
        site.describe(workflow, History(workflow="plots.py"))
    site.registry.close()
    return store


def gallery(folder, options, verdicts):
    most = 300 if options.small else 10_000
    with (
        shared_server(fill(folder / "few", 100)) as (_, few),
        shared_server(fill(folder / "many", most)) as (_, many),
    ):
        for name, path in {"gallery": "/", "search": "/?q=tides+stat"}.items():

            def load(port, path=path):
                return lambda: seconds_each(port, path, 50, b"tides at station", clients=1)

            small, large = medians(options.repeats, load(few), load(many))
            verdicts.at_most(f"{name} of {most}", large, 1.25 * small, "ms", "1.25 times 100's")


def main():
    options, verdicts = option_parser(__doc__, repeats=5).parse_args(), Verdicts()
    with tempfile.TemporaryDirectory(prefix="vt-bench-") as folder:
        use_this_python(Path(folder, "state"))
        results(Path(folder), options, verdicts)
        gallery(Path(folder), options, verdicts)
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
