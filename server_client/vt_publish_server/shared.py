"""The shared server's process: taking its store and its port, and ending cleanly."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

import vt_publish
from vt_publish.errors import Location, VtError
from vt_publish.kernels.pool import Pool
from vt_publish_client.remote.credentials import environment_token
from vt_publish_server.guards import MOST_BYTES, Guards, is_own_host
from vt_publish_server.logs import log, logged, start_logging
from vt_publish_server.operating import only_server
from vt_publish_server.portal import make_portal
from vt_publish_server.service import Service
from vt_publish_server.service.running import KernelRunner, Runner
from vt_publish_server.service.site import open_store
from vt_publish_server.settings import ServerSettings, check_paths
from vt_publish_server.web import json_response

FIRST_TOKEN = "admin"


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    store: Path
    host: str = "127.0.0.1"
    port: int = 8080
    cert: str | None = None
    key: str | None = None
    proxy: str | None = None  # The addresses of a proxy that provides TLS.
    cluster: str | None = None


def serve(options: Options, announce: Callable[[str, str | None], None]) -> None:
    """Until it is told to stop. `announce` gets the address, and a token that was just made."""
    given = environment_token()
    for name in ("VT_PUBLISH_TOKEN", "VT_PUBLISH_SERVER"):
        os.environ.pop(name, None)
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(_listen(options))
        site = open_store(options.store, create=True)
        stack.callback(site.registry.close)
        stack.enter_context(only_server(site))
        check_paths(site.settings, site.folder)
        start_logging()
        runner = _runner(options, site.settings)
        stack.callback(runner.close)
        service = Service(site, runner)
        stack.callback(service.queue.close)
        server = _Server(_configure(_application(service, options), options))
        server.service = service
        is_first = not service.tokens.all()
        token = service.tokens.create(FIRST_TOKEN, "publish", given) if is_first else None
        if given and not is_first:
            _warn_if_unknown(service, given)
        host, port = listener.getsockname()[:2]
        own = (
            f"{'https' if options.cert else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
        )
        log.info("started", extra={"facts": {"address": own, "pid": os.getpid()}})
        announce(own, None if given else token)
        server.run(sockets=[listener])
    log.info("stopped")


def _runner(options: Options, settings: ServerSettings) -> Runner:
    if options.cluster:
        raise VtError("this release cannot use a cluster", "unsupported", "Leave out --cluster.")
    pool = Pool(settings.kernels)
    pool.supply.prepare(settings.caller())
    return KernelRunner(pool)


def _application(service: Service, options: Options) -> ASGIApp:
    settings = service.settings
    names = [*settings.hosts, urlsplit(settings.url).hostname or "localhost", options.host]
    hosts = {name.casefold() for name in (*names, socket.gethostname())}

    def health(request: Request) -> Response:
        asked = request.query_params
        host, (address, port) = asked.get("host", ""), request.scope["server"]
        # Whoever has another address or port must not be able to pass the question on to us.
        is_here = is_own_host(host, hosts, address) and host.endswith(f":{port}")
        proof = None
        if host and (is_here or host in (urlsplit(settings.url).netloc, *settings.hosts)):
            proof = service.tokens.proof(asked.get("key", ""), asked.get("challenge", ""), host)
        facts = {"status": "ok", "version": vt_publish.__version__}
        return json_response({**facts, "proof": proof} if proof else facts)

    def limit(path: str) -> int:
        return settings.upload_mb << 20 if path.startswith("/api/blobs/") else MOST_BYTES

    return logged(Guards(make_portal(service, [Route("/health", health)]), hosts, limit))


def _configure(app: ASGIApp, options: Options) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=bool(options.proxy),
        forwarded_allow_ips=options.proxy,
        ssl_certfile=options.cert,
        ssl_keyfile=options.key,
        timeout_graceful_shutdown=10,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        message = f"the certificate or its key cannot be used: {error.strerror}"
        raise VtError(
            message, "tls", "Give both as PEM files.", Location(options.cert or "")
        ) from None
    return config


def _listen(options: Options) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(
            options.host, options.port, type=socket.SOCK_STREAM
        )[0]
        if not (ipaddress.ip_address(address[0]).is_loopback or options.cert or options.proxy):
            remedy = "Give --cert and --key, or --behind-proxy if a proxy provides TLS."
            raise VtError(
                f"on {options.host}, tokens would cross the network in clear", "tls", remedy
            )
        listener = socket.create_server(address, family=family, backlog=1024)
    except OSError as error:
        message = f"cannot listen on {options.host}, port {options.port}: {error.strerror}"
        raise VtError(message, "server", "Choose another with --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener


def _warn_if_unknown(service: Service, token: str) -> None:
    try:
        service.tokens.identify(token)
    except VtError:
        log.warning("VT_PUBLISH_TOKEN is not used, since the store already has tokens")


class _Server(uvicorn.Server):
    service: Service

    def handle_exit(self, sig: int, frame: object) -> None:
        """Jobs end first, so that those who follow them hear why."""

        def stop() -> None:
            self.service.queue.close()
            self.should_exit = True

        threading.Thread(target=stop).start()
