"""What the benchmarks share: a scratch project, a clock, and one way to print a verdict."""

import argparse
import compileall
import contextlib
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import psutil

from vt_publish_client.addresses import address_file, read_address

PYTHON = sys.executable
VT_PUBLISH = str(Path(PYTHON).with_name("vt-publish"))
PDFLATEX = ("pdflatex", "-interaction=nonstopmode", "-halt-on-error")
MEGABYTE = 1e6
PACKAGES = ("", "_client", "_server", "_latex", "_sphinx", "_office")


def option_parser(description, *, repeats):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--repeats", type=int, default=repeats, help=f"samples per median (default: {repeats})")
    add("--small", action="store_true", help="a tiny workload, only to check that this works")
    return parser


def use_this_python(state):
    """Make every command use this environment, and keep our servers apart from the user's."""
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "VT_PUBLISH_SERVER"):
        os.environ.pop(name, None)
    os.environ["PATH"] = os.pathsep.join([str(Path(PYTHON).parent), os.environ["PATH"]])
    os.environ["VT_PUBLISH_STATE"] = str(state)
    for suffix in PACKAGES:  # As pip does for the peers. An editable install may have no bytecode.
        folder = Path(importlib.util.find_spec(f"vt_publish{suffix}").origin).parent
        compileall.compile_dir(folder, quiet=2)


def require(condition, complaint):
    """A time counts only if the result is right."""
    if not condition:
        raise SystemExit(f"Wrong result: {complaint}")


class Project:
    def __init__(self, root):
        self.root = root
        self.output = ""  # Of the last command.

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def time(self, *command):
        start = time.perf_counter()
        done = subprocess.run(command, cwd=self.root, stdin=subprocess.DEVNULL, capture_output=True)
        seconds = time.perf_counter() - start
        self.output = (done.stdout + done.stderr).decode(errors="replace")
        require(done.returncode == 0, f"{' '.join(command)} failed\n{self.output[-3000:]}")
        return seconds

    def vt(self, *arguments):
        return self.time(VT_PUBLISH, *arguments)

    def medians(self, repeats, *commands):
        """Time the commands in turns, so that a busy moment slows them all alike."""
        rounds = [[self.time(*command) for command in commands] for _ in range(repeats + 1)]
        return [statistics.median(samples) for samples in zip(*rounds[1:], strict=True)]

    def server(self):
        """The process of this project's local server, if it is running."""
        address = read_address(address_file(self.root))
        return address and psutil.Process(address.pid)


@contextlib.contextmanager
def scratch_project():
    with tempfile.TemporaryDirectory(prefix="vt-bench-") as folder:
        use_this_python(Path(folder, "state"))
        project = Project(Path(folder, "project").resolve())
        project.write("vt-publish.toml", "")
        try:
            yield project
        finally:
            project.vt("stop")


class Verdicts:
    """Prints each measurement beside its limit. `status` is 1 once any is over it."""

    def __init__(self):
        self.status = 0

    def at_most(self, what, measured, limit, unit, basis=""):
        self.status |= measured > limit
        word = "MISSED" if measured > limit else "met"
        figures = f"{measured:9.3f} {unit:<2}  limit {limit:9.3f} {unit:<2}"
        print(f"{word:<6}  {what:<40}{figures}  {basis}".rstrip(), flush=True)


def latex_paper(packages, blocks):
    start = ["\\documentclass{article}", f"\\usepackage{{{packages}}}", "\\begin{document}"]
    return "\n\n".join([*start, *blocks, "\\end{document}\n"])


def latex_code(environment, code, options=""):
    return f"\\begin{{{environment}}}{options}\n{code}\n\\end{{{environment}}}"


def rst_code(directive, code):
    return f".. {directive}::\n\n{textwrap.indent(code, '   ')}"


def cell_script(setup, figures):
    """A `# %%` script with one tagged figure for each name -> code in `figures`."""
    cells = [f'# %% tags=["{name}", "vt-figure"]\n{code}' for name, code in figures.items()]
    return "\n\n".join([f"# %%\n{setup}", *cells]) + "\n"
