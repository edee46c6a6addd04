"""HTTP to a shared server: time-outs, retries, redirects, and the token.

A request is sent again only if that is safe: it changes nothing, or the server has said that it
did not take it. A redirect is followed only within the host, so neither the token nor the
author's files can be sent elsewhere.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import hmac
import json
import os
from collections.abc import Iterator
from pathlib import Path
from time import sleep
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from urllib3.exceptions import InvalidHeader, ProtocolError
from urllib3.util import Retry

from vt_publish.errors import VtError
from vt_publish_client.connection import Listener
from vt_publish_client.remote import checks, credentials
from vt_publish_client.remote.wire import Download, read_error

TIMEOUTS = (5.0, 60.0)  # To connect; and between bytes, of which a working server sends some.
MOST_JSON_BYTES = 256 << 20

_MOST_TRIES = 6
_MOST_WAIT = 120  # Seconds in all, for one request.
_FAULT_PAUSES = (0.2, 1.0)  # Before each new try, when the server has not named a time.
_REDIRECTS = (301, 302, 307, 308)


class Unavailable(VtError):
    """The server cannot be asked now, which says nothing against what it answered before."""


class Server:
    """`token` is one that the user has just given for this address, as is the environment's if
    the address was `typed` in the command."""

    def __init__(
        self,
        address: str,
        listener: Listener | None = None,
        *,
        token: str | None = None,
        typed: bool = False,
    ) -> None:
        self.address = credentials.server_address(address)
        self.host = credentials.endpoint(self.address)
        self._listener, self._given, self._typed = listener, token, typed
        session = self._session = requests.Session()
        found = session.merge_environment_settings(self.address, {}, None, None, None)
        session.trust_env = False  # It has been read once, and .netrc is not wanted.
        session.verify, session.proxies = (
            found["verify"],
            {} if self.is_loopback else found["proxies"],
        )

    @property
    def is_loopback(self) -> bool:
        return credentials.is_loopback(urlsplit(self.address).hostname)

    @functools.cached_property
    def token(self) -> str | None:
        if self._given:
            return self._given
        if token := credentials.environment_token():
            named = os.environ.get("VT_PUBLISH_SERVER") or (self.address if self._typed else "")
            is_named = named and self._is_here(credentials.server_address(named))
            if is_named or self._has_issued(token):
                return token
        return credentials.kept_token(self.address)

    def close(self) -> None:
        self._session.close()

    def json(self, method: str, path: str, body: object = None) -> Any:
        with self._request(method, path, self.token, body) as reply:
            return self._json(reply)

    def call(self, path: str, body: object) -> Any:
        """Pass events on until the result comes. Leaving early cancels the work."""
        with self._request("POST", path, self.token, body) as reply:
            for line in self._lines(reply):
                with checks.reading("the server's reply"):
                    event = json.loads(line)
                    if event["event"] == "done":
                        return event["result"]
                    if event["event"] == "failed" and event["error"].get("code") == "busy":
                        raise self._unavailable("is busy")
                    if event["event"] == "failed":
                        raise read_error(event["error"])
                    heard = _progress(event)
                if heard and self._listener:
                    self._listener(heard)
        raise self._unavailable("broke off its reply")

    def download(self, sha256: str, where: Download) -> bytes:
        with self._request("GET", where.path, self.token) as reply:
            content = self._content(reply, where.size)
        if hashlib.sha256(content).hexdigest() != sha256:
            remedy = "Build again. If it stays so, tell whoever runs the server."
            raise VtError(f"a file from {self.address} arrived damaged", "bad-reply", remedy)
        return content

    def upload(self, files: dict[str, Path]) -> list[str]:
        """Send those of these files, given by hash, that the server lacks. Returns their hashes."""
        asked = {"format": checks.FORMAT, "sha256": sorted(files)}
        reply = self.json("POST", "/api/blobs/missing", asked) if files else {"missing": []}
        with checks.reading("the server's reply"):
            missing = sorted(files.keys() & set(reply["missing"]))
        for sha256 in missing:
            self._request("PUT", f"/api/blobs/{sha256}", self.token, files[sha256]).close()
        return missing

    def tell(self, text: str) -> None:
        if self._listener:
            self._listener({"event": "output", "content": {"name": "stderr", "text": f"{text}\n"}})

    def _is_here(self, address: str) -> bool:
        with contextlib.suppress(VtError, ValueError):
            return credentials.origin(address) == credentials.origin(self.address)
        return False

    def _has_issued(self, token: str) -> bool:
        hashed, challenge = credentials.token_hash(token), os.urandom(16).hex()
        question = {"key": credentials.token_key(hashed), "challenge": challenge, "host": self.host}
        with self._request("GET", "/health", None, params=question) as reply:
            health = self._json(reply)
        given = health.get("proof") if isinstance(health, dict) else None
        expected = credentials.proof(hashed, challenge, self.host)
        return hmac.compare_digest(ascii(given), ascii(expected))

    def _request(
        self, method: str, path: str, token: str | None, body: object = None, **options: Any
    ) -> requests.Response:
        """A successful response, whose content is yet to be read."""
        url, waited = self.address + path, 0.0
        pauses = iter(_FAULT_PAUSES if method in ("GET", "PUT") else ())
        for _ in range(_MOST_TRIES):
            try:
                reply = self._send(method, url, token, body, options)
            except requests.RequestException as error:
                fault, pause = self._fault(error), next(pauses, None) if _broke(error) else None
            else:
                if reply.status_code < 300:
                    return reply
                with reply:
                    if reply.status_code in _REDIRECTS:
                        url = self._redirected(url, reply)
                        fault = self._unavailable("redirects without end")
                        continue
                    if reply.status_code != 429 and reply.status_code < 500:
                        raise self._refusal(reply, token)
                    fault, pause = self._trouble(reply), _retry_after(reply)
                if pause is None:
                    pause = next(pauses, None)
                elif waited + pause <= _MOST_WAIT:
                    self.tell(f"{fault.message}; trying again in {pause:.0f} s")
            if pause is None or (waited := waited + pause) > _MOST_WAIT:
                break
            sleep(pause)
        raise fault

    def _send(
        self, method: str, url: str, token: str | None, body: object, options: dict[str, Any]
    ) -> requests.Response:
        with contextlib.ExitStack() as stack:
            if isinstance(body, Path):
                file = stack.enter_context(body.open("rb"))
                options = {"data": file if body.stat().st_size else b""}
            elif body is not None:
                options = {"json": body}
            return self._session.request(
                method,
                url,
                headers={"Authorization": f"Bearer {token}"} if token else {},
                stream=True,
                timeout=TIMEOUTS,
                allow_redirects=False,
                **options,
            )

    def _redirected(self, url: str, reply: requests.Response) -> str:
        with checks.reading("the server's redirect"):
            target = urljoin(url, reply.headers["location"])
        if not self._is_here(target):
            raise self._unavailable(
                f"redirects to another host, {urlsplit(target)._replace(query='').geturl()[:200]}",
                "Nothing was sent there. If the server has moved, name its new address.",
            )
        return target

    def needs_token(self) -> Unavailable:
        remedy = f"Run: vt-publish login {self.address}"
        if credentials.environment_token():
            remedy += "\nVT_PUBLISH_TOKEN was not sent, as this host may not be the one that"
            remedy += " it is for. If it is, name it in VT_PUBLISH_SERVER."
        return Unavailable(f"the server {self.address} needs a token", "no-token", remedy)

    def _refusal(self, reply: requests.Response, token: str | None) -> VtError:
        if reply.status_code == 401 and not token:
            return self.needs_token()
        try:
            with checks.reading("the server's reply"):
                error = read_error(self._json(reply)["error"])
        except VtError:
            return self._trouble(reply)
        remedy = error.remedy
        if reply.status_code == 401:
            remedy = f"Get a new token, and run: vt-publish login {self.address}"
        return VtError(f"{self.address}: {error.message}", error.code, remedy, None, error.detail)

    def _trouble(self, reply: requests.Response) -> Unavailable:
        is_busy = reply.status_code in (429, 503)
        if reply.status_code == 500:
            with contextlib.suppress(VtError), checks.reading("the server's reply"):
                error = read_error(self._json(reply)["error"])
                return self._unavailable(f"cannot answer: {error.message}", error.remedy)
        return self._unavailable("is busy" if is_busy else f"answers {reply.status_code}")

    def _fault(self, error: requests.RequestException) -> Unavailable:
        if isinstance(error, requests.exceptions.SSLError):
            remedy = "If your lab signs its own, name its certificate in REQUESTS_CA_BUNDLE."
            return self._unavailable("has no certificate that can be trusted", remedy)
        return self._unavailable("is unreachable")

    def _unavailable(self, fact: str, remedy: str = "") -> Unavailable:
        remedy = remedy or "Check the address and the network, and try again."
        return Unavailable(f"the server {self.address} {fact}", "unreachable", remedy)

    def _json(self, reply: requests.Response) -> Any:
        try:
            return json.loads(self._content(reply, MOST_JSON_BYTES))
        except (ValueError, RecursionError):
            raise self._unavailable("does not answer as a vt-publish server does") from None

    def _content(self, reply: requests.Response, most: int) -> bytes:
        content = bytearray()
        for chunk in self._chunks(reply):
            content += chunk
            self._limit(content, most)
        return bytes(content)

    def _lines(self, reply: requests.Response) -> Iterator[bytes]:
        line = bytearray()
        for chunk in self._chunks(reply):
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                if whole := bytes(line + end).strip():
                    yield whole
                line.clear()
            line += rest
            self._limit(line, MOST_JSON_BYTES)

    def _chunks(self, reply: requests.Response) -> Iterator[bytes]:
        try:
            yield from reply.iter_content(1 << 16)
        except requests.RequestException:
            raise self._unavailable("broke off its reply") from None

    def _limit(self, content: bytearray, most: int) -> None:
        if len(content) > most:
            message = f"{self.address} sent more than the {most:,} bytes that were expected"
            raise VtError(message, "bad-reply", "Tell whoever runs the server.")


def _broke(error: requests.RequestException) -> bool:
    """Whether a connection was made and then dropped, as an idle one may be."""
    return any(isinstance(cause, ProtocolError) for cause in error.args)


def _retry_after(reply: requests.Response) -> float | None:
    """How long to wait, if the server has turned the request away for now."""
    if reply.status_code not in (429, 503):
        return None
    try:
        return Retry().parse_retry_after(reply.headers["retry-after"])
    except (KeyError, InvalidHeader):
        return 1 if reply.status_code == 429 else None


def _progress(event: dict[str, Any]) -> dict[str, Any] | None:
    """The event as listeners know it, if it is one for them."""
    if event["event"] == "state":
        texts = {key: str(event.get(key, "")) for key in ("event", "step", "state", "label")}
        return {**texts, "minor": bool(event.get("minor"))}
    if event["event"] == "output":
        content = {key: str(event["content"][key]) for key in ("name", "text")}
        return {**event, "content": content}
    return None
