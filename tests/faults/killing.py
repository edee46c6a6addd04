"""Killing the client, the server or a kernel at a seeded moment of a build."""

import contextlib
import os
import random
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from faults.study import DOCUMENTS


class Moment(NamedTuple):
    document: str
    edit: str
    victim: str  # "client", "server", "warden", "kernel", or "branch": the kernel's newest copy.
    by: str  # "any" change to the disk, "os.rename", "steps" begun, or "clock", in hundredths.
    count: int
    cold: bool = False  # No server is running.


def moment(seed):
    pick = random.Random(seed)
    victim = ("client", "server", pick.choice(["warden", "kernel", "branch"]))[seed % 3]
    spans = {
        "client": {"any": 40, "os.rename": 6, "steps": 3, "clock": 120},
        "server": {"any": 40, "os.rename": 5, "steps": 3, "clock": 120},
    }.get(victim, {"steps": 3, "clock": 60})
    by = pick.choice(sorted(spans))
    document, edit = DOCUMENTS[seed % 4], pick.choice(["level", "level", "scale", "offset"])
    if document in ("paper.tex", "site") and pick.random() < 0.2:
        edit = "factor"
    return Moment(document, edit, victim, by, pick.randint(1, spans[by]), pick.random() < 0.15)


def arm(study):
    """Do this before the study's first build."""
    study.env["PYTHONPATH"] = str(Path(__file__).with_name("tripwire"))
    study.env["TRIPWIRE"] = str(study.root.with_name("tripwire"))


def kill_and_recover(study, when):
    """Returns whether the moment came before the build ended."""
    if when.cold:
        study.stop()
    study.change(when.edit)
    wire = Path(study.env["TRIPWIRE"])
    if when.by in ("any", "os.rename"):
        wire.symlink_to(f"{when.victim} {when.count} {when.by} {time.time_ns()}")
        study.finish(study.start(when.document))
        struck = not wire.is_symlink()
        wire.unlink(missing_ok=True)
    else:
        build = study.start(when.document)
        struck = _strike(study, build, when)
        study.finish(build)
    study.build(when.document)
    return struck


def _strike(study, build, when):
    steps, began = study / ".vt-publish/cache/steps", time.monotonic()
    old, seen = _names(steps), set()
    while build.poll() is None:
        seen |= _names(steps) - old
        progress = len(seen) if when.by == "steps" else (time.monotonic() - began) * 100
        with contextlib.suppress(psutil.Error, IndexError):
            if progress >= when.count:
                _victims(study, build, when.victim)[-1].kill()
                return True
        time.sleep(0.002)
    return False


def _victims(study, build, victim):
    if victim == "client":
        return [psutil.Process(build.pid)]
    found = list(filter(None, [study.server()]))
    if victim == "branch":
        below = (item for server in found for item in server.children(recursive=True))
        return sorted(below, key=psutil.Process.create_time)
    for _ in range(["server", "warden", "kernel"].index(victim)):
        children = (child for parent in found for child in parent.children())
        found = sorted(children, key=psutil.Process.create_time)[:1]
    return found


def _names(folder):
    return set(os.listdir(folder)) if folder.is_dir() else set()
