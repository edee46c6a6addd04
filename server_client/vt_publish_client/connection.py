"""HTTP to the server. Long calls answer with a stream of JSON events, one on each line."""

from __future__ import annotations

import contextlib
import hmac
import json
import os
from collections.abc import Callable, Iterator
from typing import Any

from vt_publish.errors import VtError
from vt_publish_client.addresses import Address

Listener = Callable[[dict[str, Any]], None]

_TIMEOUTS = (5, 60)  # To connect; and between bytes, of which a working server sends some.
_GREETING = (5, 20)


class Unreachable(Exception):
    """The server is not there, or went away in the middle of a call."""


class Connection:
    def __init__(self, address: Address) -> None:
        import requests

        self.address = address
        self._session = requests.Session()
        self._session.trust_env = False  # No proxy and no .netrc for loopback.
        challenge = os.urandom(16).hex()
        with self._calling():
            reply = self._session.get(
                f"{address.url}/health",
                params={"challenge": challenge},
                timeout=_GREETING,
                allow_redirects=False,
            )
            if not hmac.compare_digest(
                ascii(reply.json()["proof"]), ascii(address.proof(challenge))
            ):
                raise Unreachable
        self._session.headers["Authorization"] = f"Bearer {address.token}"

    def request(self, method: str, path: str, body: object = None) -> Any:
        """The response, to be used in a `with` block. Raises the server's error if it refuses."""
        with self._calling():
            reply = self._session.request(
                method, self.address.url + path, json=body, stream=True, timeout=_TIMEOUTS
            )
            if reply.status_code == 503:
                raise Unreachable
            if not reply.ok:
                raise VtError.from_json(reply.json()["error"])
            return reply

    def post(self, path: str, body: object) -> None:
        self.request("POST", path, body).close()

    def call(self, path: str, body: object, listener: Listener | None) -> Any:
        """Pass events on until the result comes. Leaving early cancels the work."""
        with self.request("POST", path, body) as reply:
            for event in self._events(reply):
                if event["event"] == "done":
                    return event["result"]
                if event["event"] == "failed":
                    raise VtError.from_json(event["error"])
                if listener is not None:
                    listener(event)
        raise Unreachable

    def _events(self, reply: Any) -> Iterator[dict[str, Any]]:
        with self._calling():
            yield from map(json.loads, filter(None, reply.iter_lines(chunk_size=None)))

    def close(self) -> None:
        self._session.close()

    @contextlib.contextmanager
    def _calling(self) -> Iterator[None]:
        import requests

        try:
            yield
        except (requests.RequestException, ValueError, KeyError, TypeError):
            raise Unreachable from None
