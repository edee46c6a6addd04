"""HTTP to the local server. Long calls answer with a stream of JSON events, one on each line.

It is all loopback, so it needs none of what `requests` adds, and is spared the time to import it.
"""

from __future__ import annotations

import contextlib
import hmac
import json
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from vt_publish.errors import VtError
from vt_publish_client.addresses import Address

if TYPE_CHECKING:
    from http.client import HTTPResponse

Listener = Callable[[dict[str, Any]], None]

_GREETING_LIMIT = 20
_SILENCE_LIMIT = 60  # A working server sends some bytes every second.


class Unreachable(Exception):
    """The server is not there, or went away in the middle of a call."""


class Connection:
    def __init__(self, address: Address) -> None:
        self.address = address
        challenge = os.urandom(16).hex()
        with (
            self._exchange("GET", f"/health?challenge={challenge}", {}, _GREETING_LIMIT) as reply,
            _calling(),
        ):
            proof = json.load(reply)["proof"]
        if not hmac.compare_digest(ascii(proof), ascii(address.proof(challenge))):
            raise Unreachable

    def ask(self, method: str, path: str, body: object = None) -> Any:
        """The reply's JSON. Raises the server's error if it refuses."""
        with self._request(method, path, body) as reply, _calling():
            return json.load(reply)

    def call(self, path: str, body: object, listener: Listener | None) -> Any:
        """Pass events on until the result comes. Leaving early cancels the work."""
        with self._request("POST", path, body) as reply:
            for event in _events(reply):
                if event["event"] == "done":
                    return event["result"]
                if event["event"] == "failed":
                    raise VtError.from_json(event["error"])
                if listener is not None:
                    listener(event)
        raise Unreachable

    @contextlib.contextmanager
    def _request(self, method: str, path: str, body: object) -> Iterator[HTTPResponse]:
        headers = {
            "Authorization": f"Bearer {self.address.token}",
            "Content-Type": "application/json",
        }
        content = None if body is None else json.dumps(body).encode()
        with self._exchange(method, path, headers, _SILENCE_LIMIT, content) as reply:
            if reply.status == 503:
                raise Unreachable
            if reply.status >= 400:
                with _calling():
                    raise VtError.from_json(json.load(reply)["error"])
            yield reply

    @contextlib.contextmanager
    def _exchange(
        self,
        method: str,
        path: str,
        headers: dict[str, str],
        timeout: float,
        content: bytes | None = None,
    ) -> Iterator[HTTPResponse]:
        from http.client import HTTPConnection

        with contextlib.closing(HTTPConnection("127.0.0.1", self.address.port, timeout)) as line:
            with _calling():
                # A server that refuses a request for its size may not wait for all of it.
                with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                    line.request(method, path, content, headers)
                reply = line.getresponse()
            with reply:
                yield reply


def _events(reply: HTTPResponse) -> Iterator[dict[str, Any]]:
    with _calling():
        yield from map(json.loads, filter(bytes.strip, reply))


@contextlib.contextmanager
def _calling() -> Iterator[None]:
    from http.client import HTTPException

    try:
        yield
    except (OSError, HTTPException, ValueError, KeyError, TypeError):
        raise Unreachable from None
