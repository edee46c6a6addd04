"""A real shared server in a process of its own, for any test that needs one."""

import json
import os
import subprocess
import textwrap

import requests

from support import BIN, eventually

TOKEN = "the-first-token-of-the-tests"


class Server:
    """Use it in a `with` block. `http` has the first token, and `anyone` has none."""

    def __init__(self, folder, settings="", *, arguments=(), env=None, prefix=()):
        self.store, self.log = folder / "store", folder / "server.log"
        self.store.mkdir(parents=True, exist_ok=True)
        if settings:
            (self.store / "server.toml").write_text(textwrap.dedent(settings))
        self.arguments, self.token, self.port, self.prefix = arguments, TOKEN, 0, prefix
        self.env = {**os.environ, "VT_PUBLISH_TOKEN": TOKEN, **(env or {})}
        self.http, self.anyone = self.client(TOKEN), self.client(None)

    def __enter__(self):
        return self.start()

    def __exit__(self, *failure):
        self.stop()
        errors = [line for line in self.log.read_text().splitlines() if '"level": "error"' in line]
        assert not errors, json.loads(errors[0]).get("traceback", errors[0])

    def start(self):
        """Started again, it keeps its port."""
        command = [BIN / "vt-publish", "serve", "--json", "--store", self.store]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.prefix, *command, "--port", str(self.port), *self.arguments],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        with self.process.stdout:
            line = self.process.stdout.readline()
        assert b'"url"' in line, self.log.read_text()
        self.announced = json.loads(line)
        self.url = self.announced["url"]
        self.port = int(self.url.rpartition(":")[2])
        return self

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(40)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def client(self, token):
        """A `requests` session that takes paths."""
        return Client(self, token)

    def manage(self, *words, expect=0):
        """Run `vt-publish server ...` on this store, and return its JSON."""
        command = [BIN / "vt-publish", "server", *map(str, words), "--store", self.store, "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == expect and "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout)

    def new_token(self, name, rights):
        return self.manage("token", "create", name, "--rights", rights)["token"]

    def upload(self, filename, content, *, name=None, **changes):
        """Publish one file, and return its wfid. `changes` are public=, opened= and so on."""
        data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        query = {"filename": filename, "name": name}
        reply = self.http.post("/api/uploads", params=query, data=data)
        assert reply.ok, reply.text
        wfid = reply.json()["id"]
        changed = self.http.patch(f"/api/workflows/{wfid}", json=changes)
        assert changed.ok, changed.text
        return wfid

    def serve(self, project):
        """Make a `support.Project` use this server, with the first token."""
        project.env |= {"VT_PUBLISH_SERVER": self.url, "VT_PUBLISH_TOKEN": self.token}
        return project


class Client(requests.Session):
    def __init__(self, server, token):
        super().__init__()
        self.server, self.trust_env = server, False
        self.headers.update({"Authorization": f"Bearer {token}"} if token else {})

    def request(self, method, path, **options):
        return super().request(method, self.server.url + path, **{"timeout": 120, **options})

    def start(self, wfid, **asked):
        return self.post(f"/api/workflows/{wfid}/runs", json=asked)

    def wait(self, job, *states):
        """The job, once it is in one of these states; by default, once it has ended."""
        wanted = states or ("done", "failed", "cancelled", "interrupted")

        def look():
            found = self.get(f"/api/jobs/{job['id']}").json()
            return found if found["state"] in wanted else None

        return eventually(look)

    def run(self, wfid, **asked):
        """Run a workflow, and return its result as the API gives it."""
        reply = self.start(wfid, **asked)
        assert reply.ok, reply.text
        job = self.wait(reply.json())
        assert job["state"] == "done", job["error"]
        return self.get(f"/api{job['results'][0]['link']}").json()
