"""A proxy on loopback. It notes each request, and can refuse it or alter the server's reply."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Gate:
    """`refuse(method, path)` may give a status and headers; `alter(path, content)` a content."""

    def __init__(self, server):
        self.server, self.seen = server, []
        self.refuse = lambda method, path: None
        self.alter = lambda path, content: content
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.gate = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *failure):
        self.close()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def requests(self):
        """The methods and paths since the last call, with any file's name left out."""
        seen, self.seen = self.seen, []
        return [f"{method} {'file' if '/files/' in path else path}" for method, path, _ in seen]

    @property
    def tokens(self):
        return {token for _, _, token in self.seen if token}


class _Handler(BaseHTTPRequestHandler):
    def _pass_on(self):
        gate = self.server.gate
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        gate.seen.append((self.command, self.path, self.headers.get("Authorization")))
        content = b""
        if refusal := gate.refuse(self.command, self.path):
            status, headers = refusal
        else:
            kept = {name: self.headers.get(name) for name in ("Authorization", "Content-Type")}
            reply = gate.server.anyone.request(self.command, self.path, data=body, headers=kept)
            status, headers, content = reply.status_code, {}, gate.alter(self.path, reply.content)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = _pass_on

    def log_message(self, *_):
        pass
