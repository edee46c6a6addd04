"""A shared server with two workflows, the faults that can befall it, and what must be true after.

Only the first workflow is ever damaged or changed. The second shows that nothing else is lost.
"""

import contextlib
import hashlib
import io
import random
import shutil
import subprocess
import tarfile
import threading
import time

import psutil
import requests
from PIL import Image

from faults.damaging import spoil
from server.serving import Server
from support import BIN, eventually

SCRIPT = """
from IPython.display import display
from PIL import Image

n = 0
level = int(open("level.txt").read())
open("level.txt", "w").write("0")
display(Image.new("RGB", (4, 4), (level, n, 0)))
"""
KINDS = {
    "registry": "server.sqlite",
    "log": "server.sqlite-wal",
    "lock": "server.lock",
    "uploads": "uploads/*",
    "data": "workflows/1/level.txt",
    "mirrors": "workflows/1/vt-publish.toml",
    "listing": "workflows/1/.vt-publish/sent.json",
    "history": "workflows/1/.vt-publish/published.json",
    "index": "workflows/1/.vt-publish/store/index.sqlite",
    "pictures": "workflows/1/.vt-publish/store/files/*/*",
    "marker": "workflows/1/.vt-publish/store/changed",
    "project": "workflows/1/**/*",
}
PAGES = ("", "/builder", "/diff", "/query?q=level", "/download")
CALLS = ("", "/history", "/log", "/outputs", "/results", "/versions/1", "/comments")


class Lab(Server):
    def __init__(self, folder, prefix=()):
        self.temporary = folder / "tmp"
        self.temporary.mkdir(parents=True)
        super().__init__(folder, env={"TMPDIR": str(self.temporary)}, prefix=prefix)
        self.backup, self.levels, self.links, self.n = folder / "backup.tgz", {}, {}, 0

    def furnish(self):
        for wfid in (1, 2):
            self.upload(f"level{wfid}.py", SCRIPT)
            assert self.send(wfid, 100 + wfid) is None
            self.links[wfid] = self.http.run(wfid)["link"]
        self.manage("backup", self.backup)

    def send(self, wfid, level, padding=0):
        """Publish a workflow's data. Returns the error, if there is one."""
        content = str(level).encode() + b" " * padding
        sha256 = hashlib.sha256(content).hexdigest()
        reply = self.http.put(f"/api/blobs/{sha256}", data=content)
        if reply.ok and (reply := self.http.get(f"/api/workflows/{wfid}/history")).ok:
            package = {**reply.json(), "data": {"level.txt": sha256}}
            reply = self.http.post("/api/workflows", json=package)
        if reply.ok:
            self.levels[wfid] = {level}
            return None
        self.levels[wfid].add(level)
        return clear(reply)

    def figure(self, wfid, n=0):
        """Ask for a figure, which must be right. Returns the error, if there is one."""
        reply = self.http.get(f"/api/workflows/{wfid}/image.png", params={"p.n": n} if n else {})
        if not reply.ok:
            return clear(reply)
        level, shown, _ = Image.open(io.BytesIO(reply.content)).getpixel((0, 0))
        assert level in self.levels[wfid] and shown == n, (level, shown, self.levels)
        return None

    def new_figure(self, wfid):
        self.n = self.n % 255 + 1
        return self.figure(wfid, self.n)

    def look(self, wfid):
        """Every error that its pages and calls give. A picture is whole, or is refused."""
        paths = [f"/workflows/{wfid}{end}" for end in PAGES] + ["/", self.links[wfid]]
        paths += [f"/api/workflows/{wfid}{end}" for end in CALLS] + [f"/api{self.links[wfid]}"]
        errors = []
        for path in paths:
            reply = self.http.get(path, headers={"Accept": "application/json"})
            if not reply.ok:
                errors.append(clear(reply))
            elif path == f"/api{self.links[wfid]}":
                paths.append(reply.json()["images"][0]["png"])
            elif "/files/" in path:
                assert hashlib.sha256(reply.content).hexdigest() in path
        return errors

    def check_right(self, wfid):
        errors = [self.figure(wfid), self.new_figure(wfid), *self.look(wfid)]
        assert not any(errors), errors

    def unfinished(self):
        """A job that nobody cancelled must not say so."""
        states = {job["state"] for job in self.http.get("/api/jobs").json()}
        return states - {"done", "failed", "interrupted"}

    def restore(self):
        self.stop()
        shutil.rmtree(self.store)
        self.manage("restore", self.backup)
        self.levels = {1: {101}, 2: {102}}
        self.start()


def clear(reply):
    """The code of a refusal that has a remedy, and names none of the server's folders."""
    if reply.headers["content-type"].startswith("text/html"):  # A form shows its own errors.
        assert 'data-part="remedy"' in reply.text
        return "shown"
    error = reply.json()["error"]
    assert error["code"] != "internal" and error["remedy"] and "/workflows/" not in str(error), (
        error
    )
    return error["code"]


def damage_and_recover(lab, kind, way, *, running):
    """Returns the codes of the errors that were given before the remedy was followed."""
    if not running or kind == "log":
        time.sleep(1.2 * (kind == "log"))  # By then the registry's own file has it all.
        lab.kill()
    if kind in ("data", "project") and way != "deleted":  # Else it is put back from there.
        shutil.rmtree(lab.store / "uploads", ignore_errors=True)
    spoil(lab.store.glob(KINDS[kind]), way, kind)
    if kind == "registry":
        return _without_registry(lab, running)
    if lab.process.poll() is not None:
        lab.start()
    errors = {*lab.look(1), lab.figure(1), lab.new_figure(1)} - {None}
    lab.check_right(2)
    if "damaged-history" in errors:
        assert lab.manage("backup", lab.backup, expect=1)["error"]["code"] == "damaged-history"
        with tarfile.open(lab.backup) as backup:
            backup.extract(KINDS["history"], lab.store, filter="data")
    if kind in ("data", "listing", "project", "uploads"):
        assert lab.send(1, 101) is None
    lab.check_right(1)
    return errors


def _without_registry(lab, running):
    errors = {*lab.look(1), lab.figure(1), lab.new_figure(1)} - {None} if running else set()
    lab.kill()
    command = [BIN / "vt-publish", "serve", "--port", "0", "--store", lab.store]
    try:
        refused = subprocess.run(command, capture_output=True, text=True, timeout=10)
    except subprocess.TimeoutExpired:  # The log had all that was damaged.
        lab.start().check_right(1)
    else:
        assert "[damaged-registry]" in refused.stderr, refused.stderr
        errors.add(lab.manage("backup", lab.backup, expect=1)["error"]["code"])
    lab.restore()
    lab.check_right(1)
    return errors


def kill_and_recover(lab, seed):
    """Kill the server while an author publishes data, versions and comments, and runs them."""
    pick, said = random.Random(seed), []
    kernels = psutil.Process(lab.process.pid).children(recursive=True)
    threading.Timer(pick.uniform(0, 0.6 + seed % 2), lab.process.kill).start()
    with contextlib.suppress(requests.RequestException):
        while True:
            level, text = pick.randint(1, 250), f"Said {pick.random()}"
            lab.levels[1].add(level)
            assert lab.send(1, level, pick.choice([0, 4 << 20])) is None
            version = {"files": {"level1.py": f"{SCRIPT}said = {text!r}\n"}}
            lab.http.post("/api/workflows/1/versions", json=version).raise_for_status()
            lab.http.post("/api/workflows/1/comments", json={"text": text}).raise_for_status()
            said.append(text)
            assert seed % 2 == 0 or lab.new_figure(1) is None
    lab.process.wait()
    lab.start()

    for path in ("history", "comments"):
        kept = lab.http.get(f"/api/workflows/1/{path}").text
        assert all(text in kept for text in said), path
    assert not lab.unfinished()
    lab.check_right(1)
    assert lab.figure(2) is None
    eventually(lambda: not [*lab.store.rglob("*.vt-tmp")])
    eventually(lambda: not any(k.is_running() and k.status() != "zombie" for k in kernels))


def fill_and_recover(lab, room):
    """The store must be on a small disk of its own. Returns the codes of the errors."""
    ballast = lab.store / "ballast"
    ballast.write_bytes(bytes(max(shutil.disk_usage(lab.store).free - room, 0)))
    try:
        errors = {lab.new_figure(1), lab.send(1, lab.n, room // 3), lab.new_figure(1)}
        errors |= {*lab.look(1), lab.figure(2)}
    finally:
        ballast.unlink()
    eventually(lambda: not lab.unfinished(), 10)
    lab.check_right(1)
    lab.check_right(2)
    return errors - {None}
