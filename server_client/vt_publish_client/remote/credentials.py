"""Servers' addresses, and the tokens for them. A token goes only to the host it was given for.

`login` gives a token for one host. VT_PUBLISH_TOKEN is for the host in VT_PUBLISH_SERVER. Without
that, a project's settings choose the host, and anyone may have written those: the host then gets
the token only after proving that it issued it.
"""

from __future__ import annotations

import contextlib
import hashlib
import hmac
import ipaddress
import json
import os
from pathlib import Path
from urllib.parse import urlsplit

from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed
from vt_publish_client.addresses import state_folder

_FORMAT = 1
_PORTS = {"http": 80, "https": 443}


def server_address(text: str) -> str:
    """An address in one spelling, without a final slash."""
    try:
        parts = urlsplit(text.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        host = ""
    if host and "@" in parts.netloc:
        remedy = "Links would publish it. Leave it out, and run: vt-publish login URL"
        raise VtError("the server's address holds a name or password", "bad-server", remedy)
    extras = parts.query or parts.fragment or any(map(str.isspace, text.strip())) if host else ""
    if not host or parts.scheme not in _PORTS or extras:
        remedy = "Write it as in https://vt.example.org."
        raise VtError(f'"{text}" is not the address of a server', "bad-server", remedy)
    host = f"[{host}]" if ":" in host else host
    ending = "" if port in (None, _PORTS[parts.scheme]) else f":{port}"
    return f"{parts.scheme}://{host}{ending}{parts.path.rstrip('/')}"


def origin(address: str) -> str:
    """The scheme, host and port."""
    parts = urlsplit(address)
    return server_address(f"{parts.scheme}://{parts.netloc}")


def endpoint(address: str) -> str:
    """The host with its port, even the usual one, so that HTTP is told from HTTPS."""
    parts = urlsplit(server_address(address))
    return parts.netloc + ("" if parts.port else f":{_PORTS[parts.scheme]}")


def is_loopback(name: str | None) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(name or "").is_loopback
    return name == "localhost"


def token_hash(token: str) -> str:
    """What a server keeps in the place of a token."""
    return hashlib.sha256(token.encode()).hexdigest()


def token_key(hashed: str) -> str:
    """Names a token to a server that may not know it, and gives nothing of it away."""
    return hashlib.sha256(f"key {hashed}".encode()).hexdigest()[:16]


def proof(hashed: str, challenge: str, host: str) -> str:
    """A server gives this only for its own `endpoint`, so no other can pass the question on."""
    return hmac.new(hashed.encode(), ascii((challenge, host)).encode(), "sha256").hexdigest()


def kept_token(address: str) -> str | None:
    path = _token_file(address)
    try:
        kept = json.loads(path.read_bytes())
        if kept["format"] == _FORMAT:
            return str(kept["token"])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        pass
    remedy = f"Run: vt-publish login {address}"
    raise VtError("the kept token cannot be read", "token", remedy, Location(str(path)))


def keep_token(address: str, token: str) -> None:
    path = _token_file(address)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)  # What replaces it takes its permissions.
    content = json.dumps({"format": _FORMAT, "server": origin(address), "token": token})
    write_if_changed(path, content, durable=True)


def forget_token(address: str) -> None:
    _token_file(address).unlink(missing_ok=True)


def checked_token(text: str) -> str:
    token = text.strip().removeprefix("\ufeff")
    if not (token.isascii() and token.isprintable()):
        remedy = "Copy it again, as the server printed it."
        raise VtError("the token has characters that no token has", "token", remedy)
    return token


def environment_token() -> str:
    return checked_token(os.environ.get("VT_PUBLISH_TOKEN", ""))


def _token_file(address: str) -> Path:
    return state_folder() / "tokens" / f"{token_hash(origin(address))[:16]}.json"
