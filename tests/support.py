"""Helpers for tests that use vt-publish as an author does."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from vt_publish.kernels.platform import features

REPOSITORY = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent


def has_feature(name):
    """Fork, seccomp or ipc. `VT_PUBLISH_PORTABLE=1 pytest` runs any test without all three."""
    return getattr(features(os.environ), name)


def needs_feature(name):
    return pytest.mark.skipif(not has_feature(name), reason=f"needs {name}")


def need(*programs):
    """Skip without these programs, except in CI, where that is a failure."""
    if missing := [name for name in programs if not shutil.which(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {', '.join(missing)}")


def shared(folder):
    """A folder of real sample files, which are kept beside the checkout."""
    path = REPOSITORY.parent / "shared" / folder
    if not path.is_dir():
        pytest.skip(f"the sample files in ../shared/{folder} are not here")
    return path


def eventually(condition, seconds=60):
    """Wait for something that another process does."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class Project:
    """A project folder. Code that contains `project.mark("x")` adds "x" to `project.ran()`."""

    def __init__(self, root):
        self.root = root
        self.log = root.with_name(f"{root.name}.ran")
        self.env = {}
        self.write("vt-publish.toml", "")

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
        return path

    def edit(self, name, old, new):
        text = (self / name).read_text(encoding="utf-8")
        assert old in text
        (self / name).write_text(text.replace(old, new), encoding="utf-8")

    def mark(self, name):
        """A line of Python that notes each time it runs."""
        return f"__import__('os').write(_log := __import__('os').open({str(self.log)!r}, {os.O_WRONLY | os.O_APPEND | os.O_CREAT}), b'{name} '); __import__('os').close(_log)"  # noqa: E501

    def ran(self):
        """The marks passed since the last call, sorted."""
        marks = self.log.read_text().split() if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        return sorted(marks)

    def environment(self):
        return {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **self.env}

    def call(self, *command, expect=0, cwd="."):
        """Run a program in the project. `expect=None` accepts any exit status."""
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.root / cwd,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=600,
        )
        assert expect in (None, done.returncode), (
            f"exit {done.returncode}\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
        )
        return done

    def vt(self, *arguments, expect=0, cwd="."):
        done = self.call(BIN / "vt-publish", *arguments, expect=expect, cwd=cwd)
        assert f'File "{REPOSITORY / "vt_publish"}' not in done.stderr, done.stderr
        return done

    def json(self, *arguments, expect=0, cwd="."):
        return json.loads(self.vt(*arguments, "--json", expect=expect, cwd=cwd).stdout)

    def stop(self):
        from vt_publish_client.local import stop_server

        stop_server(self.root)


def isolate(patch, folder):
    """Give clients, also those in this process, a state folder, and none of the user's set-up."""
    patch.setenv("VT_PUBLISH_STATE", str(folder / "state"))
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "VT_PUBLISH_SERVER"):
        patch.delenv(name, raising=False)


@contextlib.contextmanager
def shared_project(folder, **variables):
    """For a fixture that a whole file shares, so that its server stays warm."""
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, folder)
        for name, value in variables.items():
            patch.setenv(name, value)
        project = Project(folder / "project")
        try:
            yield project
        finally:
            project.stop()
