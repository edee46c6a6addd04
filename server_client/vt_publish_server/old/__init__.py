"""What the VisTrails server and crowdLabs answered: XML-RPC, and the old LaTeX clients' addresses.

These routes only translate. The service layer alone enforces access. The database that a caller
names is never contacted, and a path that it names is never opened.
"""

from __future__ import annotations

from starlette.routing import BaseRoute

from vt_publish_server.old import addresses, media, rpc


def routes() -> list[BaseRoute]:
    return [*rpc.routes(), *addresses.routes(), *media.routes()]
