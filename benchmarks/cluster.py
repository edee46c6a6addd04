"""What a cluster adds to a run, beside a large data folder of which the run reads one file."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import requests
from harness import MEGABYTE, PYTHON, VT_PUBLISH, Verdicts, option_parser, require, use_this_python

from server import TOKEN, running

CODE = b"n = 0\ntotal = n + len(open('archive/0/0.txt').read())"


def make_data(folder, count):
    for number in range(count):
        path = folder / f"{number // 1000}/{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{number:01000}")
    with open(folder / "huge.bin", "wb") as file:
        file.truncate(10 << 30)


@contextlib.contextmanager
def cluster(folder):
    card, dask = folder / "scheduler.json", (PYTHON, "-m", "dask")
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    options += ["--scheduler-file", card]
    with (
        running(*dask, "scheduler", "--port", "0", *options),
        running(*dask, "worker", "--local-directory", folder / "worker", *options),
    ):
        while not (card.exists() and card.read_text().rstrip().endswith("}")):
            time.sleep(0.1)
        yield json.loads(card.read_text())["address"]


def measure(store, data, repeats, *options):
    """The median time of a run after the first."""
    store.mkdir()
    (store / "server.toml").write_text(f"[data]\narchive = '{data}'")
    command = (VT_PUBLISH, "serve", "--json", "--port", "0", "--store", store, *options)
    with (
        running(*command, stdout=subprocess.PIPE) as server,
        requests.Session() as http,
    ):
        api, times = json.loads(server.stdout.readline())["url"] + "/api", []
        http.headers["Authorization"] = f"Bearer {TOKEN}"
        http.post(f"{api}/uploads?filename=sum.py", data=CODE).raise_for_status()
        for n in range(repeats + 1):
            start = time.perf_counter()
            asked = {"params": {"n": n}, "output": "total"}
            job = http.post(f"{api}/workflows/1/runs", json=asked).json()
            ending = json.loads(http.get(f"{api}/jobs/{job['id']}/events").text.split("\n")[-2])
            times.append(time.perf_counter() - start)
            result = http.get(api + ending["result"]["results"][0]["link"]).json()
            require(result["outputs"][0]["scalar"] == n + 1000, "the total")
    return statistics.median(times[1:])


def main():
    args, verdicts = option_parser(__doc__, repeats=7).parse_args(), Verdicts()
    count = 100 if args.small else 20_000
    with tempfile.TemporaryDirectory(prefix="vt-bench-") as name:
        folder = Path(name).resolve()
        use_this_python(folder / "state")
        os.environ["VT_PUBLISH_TOKEN"] = TOKEN
        make_data(folder / "data", count)
        here = measure(folder / "alone", folder / "data", args.repeats)
        with cluster(folder) as address:
            there = measure(folder / "store", folder / "data", args.repeats, "--cluster", address)
            sent = sum(path.stat().st_blocks * 512 for path in folder.glob("worker/**/data/**/*"))
    basis = f"{count:,} files; without a cluster it takes {here:.3f} s"
    verdicts.at_most("added to a run by the cluster", there - here, 1, "s", basis)
    verdicts.at_most("on the worker, of 10 GB of data", sent / MEGABYTE, 10, "MB")
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
