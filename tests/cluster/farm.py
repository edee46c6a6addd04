"""A real Dask scheduler and workers on loopback, each with its own folders."""

import json
import os
import shutil
import site
import subprocess
import sys
import venv

import psutil

from support import eventually

_HIDE = 'mount -t tmpfs none "$0" && exec "$@"'


class Farm:
    """The workers have a Python environment of their own, with a package named gauge in it.

    Where the system allows it, they see an empty folder in the place of `hidden`.
    """

    def __init__(self, folder, hidden, env=None):
        self.folder, self.workers, self.env = folder, {}, {**os.environ, **(env or {})}
        self.hiding = ["unshare", "-Urm", "sh", "-c", _HIDE, hidden]
        hidden.mkdir(parents=True, exist_ok=True)
        can_hide = shutil.which("unshare") and not subprocess.call([*self.hiding, "true"])
        self.hiding = self.hiding if can_hide else []
        venv.create(folder / "env", symlinks=True)
        (self.packages,) = folder.glob("env/lib/python*/site-packages")
        lines = (f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
        (self.packages / "ours.pth").write_text("".join(lines))
        self.install("1.0")
        self.marks = folder / "marks"

    def __enter__(self):
        self.start_scheduler()
        return self

    def __exit__(self, *failure):
        for name in list(self.workers):
            self.kill(name)
        self.stop_scheduler()

    def start_scheduler(self, address="tcp://127.0.0.1:0"):
        card = self.folder / "scheduler.json"
        card.unlink(missing_ok=True)
        options = ["--host", address, "--scheduler-file", card]
        self.scheduler = self._start("scheduler", [sys.executable], "scheduler", *options)
        eventually(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        self.address = json.loads(card.read_text())["address"]

    def stop_scheduler(self):
        self.scheduler.kill()
        self.scheduler.wait()

    def start_worker(self, name, **env):
        options = ["--no-nanny", "--nthreads", "1", "--memory-limit", "0", "--host", "127.0.0.1"]
        python = [*self.hiding, self.folder / "env/bin/python"]
        self.workers[name] = self._start(name, python, "worker", self.address, *options, **env)

    def kill(self, name):
        """Returns the processes that the worker had started."""
        worker = self.workers.pop(name)
        children = psutil.Process(worker.pid).children(recursive=True)
        worker.kill()
        worker.wait()
        return children

    def _start(self, name, python, *words, **env):
        home = self.folder / f"at-{name}"
        home.mkdir(exist_ok=True)
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (self.folder / f"{name}.log").open("a") as log:
            return subprocess.Popen(
                [*python, "-m", "dask", *words, *quiet],
                cwd=home,
                env={**self.env, "TMPDIR": str(home), **env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def install(self, version):
        for old in self.packages.glob("gauge-*"):
            shutil.rmtree(old)
        (self.packages / "gauge.py").write_text(f"version = {version!r}")
        (self.packages / f"gauge-{version}.dist-info").mkdir()
        (self.packages / f"gauge-{version}.dist-info/RECORD").write_text("gauge.py,,\n")

    def mark(self, name="'ran'"):
        """A line of Python that notes an expression, the worker that ran it, and its process."""
        worker = "__import__('re').search('/at-([a-z]+)/', __import__('os').getcwd())[1]"
        words = f"{name}, {worker}, __import__('os').getpid()"
        return f"print({words}, file=open({str(self.marks)!r}, 'a'), flush=True)"

    def ran(self, *, keep=False):
        """The marks since the last call, as (name, worker, process)."""
        lines = self.marks.read_text().splitlines() if self.marks.exists() else []
        if not keep:
            self.marks.unlink(missing_ok=True)
        return [tuple(line.split()) for line in lines]


def logged(server, event):
    lines = map(json.loads, server.log.read_text().split("\n")[:-1])
    return [line for line in lines if line["event"] == event]


def await_workers(server, count):
    def known():
        return [[], *(line["workers"] for line in logged(server, "workers"))][-1]

    eventually(lambda: len(known()) == count)


def error_of(server, wfid, **asked):
    job = server.http.wait(server.http.start(wfid, **asked).json())
    assert job["state"] == "failed", job
    return job["error"]
