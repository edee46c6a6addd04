"""Where a project's local server can be found. Client and server both read this.

The address file is in the user's own state folder, never in the project, which may be synced or
shared. Before a client sends anything, the server proves that it holds the token, since another
program may have taken a dead server's port.
"""

from __future__ import annotations

import hashlib
import hmac
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import vt_publish
from vt_publish.stamps import signature


class Address(NamedTuple):
    port: int
    token: str
    pid: int
    installation: str

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def proof(self, challenge: str) -> str:
        return hmac.new(self.token.encode(), ascii(challenge).encode(), hashlib.sha256).hexdigest()


def installation() -> str:
    """Differs for another copy of vt-publish, or the same one installed again.

    Also under another `ulimit`: a server passes its first caller's on to all that it ever runs.
    """
    limits: list[int] = []
    if sys.platform != "win32":
        import resource

        kinds = (resource.RLIMIT_FSIZE, resource.RLIMIT_AS, resource.RLIMIT_CPU)
        limits = [resource.getrlimit(kind)[0] for kind in kinds]
    return _digest(vt_publish.__version__, sys.prefix, signature(vt_publish.__file__), limits)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def state_folder() -> Path:
    if not (state := os.environ.get("VT_PUBLISH_STATE")):
        from platformdirs import user_state_dir

        state = user_state_dir("vt-publish", appauthor=False)
    return Path(os.path.abspath(state))


def address_file(project: Path) -> Path:
    import socket  # A home folder may be shared by several machines.

    name = _digest(os.path.realpath(project), socket.gethostname())
    return state_folder() / "servers" / f"{name}.json"


def read_address(path: Path) -> Address | None:
    try:
        return Address(**json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def withdraw(path: Path, address: Address) -> None:
    """Remove this address, unless another server has taken its place."""
    if read_address(path) == address:
        path.unlink(missing_ok=True)
