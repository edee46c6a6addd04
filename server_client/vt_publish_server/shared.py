"""The shared server's process: taking its store and its port, and ending cleanly."""

from __future__ import annotations

import contextlib
import ctypes
import os
import socket
import ssl
import sys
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
from vt_publish_client.remote.credentials import endpoint, environment_token, is_loopback
from vt_publish_server.cluster import join_cluster, leave_cluster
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

_QUESTION = ("key", "challenge", "host")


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
    given = _take_token()
    os.environ.pop("VT_PUBLISH_SERVER", None)  # This server asks no other.
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(_listen(options))
        site = open_store(options.store, create=True)
        stack.callback(site.registry.close)
        stack.enter_context(only_server(site))
        site.registry.check()
        check_paths(site.settings, site.folder)
        start_logging()
        runner = _runner(options, site.folder, site.settings)
        stack.callback(runner.close)
        service = Service(site, runner)
        stack.callback(service.queue.close)
        server = _Server(_configure(_application(service, options), options))
        server.service = service
        host, port = listener.getsockname()[:2]
        name = f"[{host}]" if ":" in host else host
        address = f"{'https' if options.cert else 'http'}://{name}:{port}"
        server.ready = lambda: announce(address, _first_token(service, given))
        log.info("started", extra={"facts": {"address": address, "pid": os.getpid()}})
        server.run(sockets=[listener])
    log.info("stopped")


def _runner(options: Options, store: Path, settings: ServerSettings) -> Runner:
    if options.cluster:
        return join_cluster(options.cluster, store, settings)
    leave_cluster(store)
    pool = Pool(settings.kernels)
    pool.supply.prepare(settings.caller())
    return KernelRunner(pool)


def _application(service: Service, options: Options) -> ASGIApp:
    settings = service.settings
    names = [*settings.hosts, urlsplit(settings.url).hostname or "localhost", options.host]
    hosts = {name.casefold() for name in (*names, socket.gethostname())}

    def is_ours(host: str, request: Request) -> bool:
        """Another machine, or another port seen from afar, must not pass a question on to us."""
        (name, _, port), (address, own_port) = host.rpartition(":"), request.scope["server"]
        if is_loopback(name.strip("[]")):  # A tunnel or a proxy, on any port of the asker's own.
            return request.client is not None and is_loopback(request.client.host)
        if settings.url and host == endpoint(settings.url):
            return True
        if options.proxy and port == "443":
            return name in hosts
        return host in hosts or (is_own_host(host, hosts, address) and port == str(own_port))

    def health(request: Request) -> Response:
        key, challenge, host = (request.query_params.get(name, "") for name in _QUESTION)
        proof = is_ours(host, request) and service.tokens.proof(key, challenge, host)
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
        if not (is_loopback(str(address[0])) or options.cert or options.proxy):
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


def _take_token() -> str:
    """Take it out of the environment, also the copy that Linux shows under /proc."""
    token = environment_token()
    if token and sys.platform == "linux":
        getenv = ctypes.CDLL(None).getenv
        getenv.restype = ctypes.c_void_p
        ctypes.memset(getenv(b"VT_PUBLISH_TOKEN"), 0, len(os.environb[b"VT_PUBLISH_TOKEN"]))
    os.environ.pop("VT_PUBLISH_TOKEN", None)
    return token


def _first_token(service: Service, given: str) -> str | None:
    """Made once in a store's life, so that a restart never brings back one that was revoked."""
    if all(token["name"] != FIRST_TOKEN for token in service.tokens.all()):
        with contextlib.suppress(VtError):  # The given one is already a token, by another name.
            made = service.tokens.create(FIRST_TOKEN, "publish", given)
            return None if given else made
    elif given:
        try:
            service.tokens.identify(given)
        except VtError:
            log.warning("VT_PUBLISH_TOKEN is not used, since the store has had its first token")
    return None


class _Server(uvicorn.Server):
    service: Service
    ready: Callable[[], None]

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.ready()

    def handle_exit(self, sig: int, frame: object) -> None:
        """Jobs end first, so that those who follow them hear why."""

        def stop() -> None:
            self.service.queue.close()
            self.should_exit = True

        threading.Thread(target=stop).start()
