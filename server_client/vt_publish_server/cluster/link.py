"""The server's connection to Dask. No call waits for ever, and none raises an error of Dask's.

Addresses go into an error's detail, which anonymous visitors do not see.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import logging
import operator
import pkgutil
import threading
from collections.abc import Sequence
from typing import Any

import dask.config
import dask.utils
import distributed

import vt_publish
from vt_publish.errors import VtError
from vt_publish_server.cluster import worker

_CONNECTING = 10  # Seconds.
_ANSWERING = 60


class Lost(Exception):
    """A worker, or the way to it, is gone. Another may do its work."""


class Link:
    """`server` names this server to the workers."""

    def __init__(self, address: str, server: str) -> None:
        self.address, self._server = address, server
        self._client: Any = None
        self._lock = threading.Lock()
        dask_log = logging.getLogger("distributed")  # It writes prose, and we report for it.
        dask_log.handlers, dask_log.propagate = [logging.NullHandler()], False

    def connect(self) -> Any:
        with self._lock:
            if self._client is None or self._client.status != "running":
                self._close()
                usual = dask.config.get("distributed.comm.timeouts.connect")
                patience = min(dask.utils.parse_timedelta(usual), _CONNECTING)
                try:
                    client: Any = distributed.Client
                    self._client = client(self.address, timeout=patience, set_as_default=False)
                except Exception as error:
                    raise VtError(
                        "the cluster's scheduler does not answer",
                        "cluster",
                        "Start one with: dask scheduler. For tls://, Dask needs its certificates.",
                        detail=f"{self.address}: {error.__cause__ or error}"[:300],
                    ) from None
            return self._client

    def workers(self) -> list[str]:
        client = self.connect()
        try:
            return sorted(client.sync(client.scheduler.ncores, callback_timeout=_CONNECTING))
        except Exception:
            message = "the cluster's scheduler does not answer"
            raise VtError(message, "cluster", "Start it again.", detail=self.address) from None

    def call(self, address: str, name: str, *arguments: Any, patience: float = _ANSWERING) -> Any:
        """A method of `worker.Host`."""
        words: Sequence[Any] = (vt_publish.__version__, self._server, name, *arguments)
        client = self._client

        async def send() -> Any:
            """Dask would go on trying a worker that it has already given up."""
            sending = asyncio.ensure_future(client.run(worker.call, *words, workers=[address]))
            try:
                while not (await asyncio.wait([sending], timeout=1))[0]:
                    if address not in await client.scheduler.ncores():
                        raise Lost
                return sending.result()
            finally:
                sending.cancel()

        try:
            reply = client.sync(send, callback_timeout=patience)[address]
            if isinstance(reply, bytes):
                return reply
            reply = dict(json.loads(reply))
            error = VtError.from_json(reply["error"]) if "error" in reply else None
        except (ImportError, AttributeError) as missing:
            if client is None or client.status != "running":
                raise Lost from None
            raise _unfit(address, "lacks vt-publish, or a part of it", str(missing)) from None
        except Exception:
            raise Lost from None
        if "release" in reply:
            raise _unfit(address, f"has vt-publish {str(reply['release'])[:40]}")
        if error is not None:
            raise Lost if error.code == "abandoned" else error
        return reply.get("value")

    def start(self, address: str, shift: str) -> Any:
        """The task's future. It is found by name, so the scheduler need not have vt-publish."""
        options = {"workers": [address], "pure": False}
        try:
            work = self._client.submit(pkgutil.resolve_name, f"{worker.__name__}:work", **options)
            return self._client.submit(
                operator.call, work, shift, key=f"vt-publish-{shift}", **options
            )
        except Exception:
            raise Lost from None

    def close(self) -> None:
        with self._lock:
            self._close()

    def _close(self) -> None:
        client, self._client = self._client, None
        with contextlib.suppress(Exception):
            client.close(timeout=2)


def _unfit(address: str, fact: str, detail: str = "") -> VtError:
    remedy = f'Install "vt-publish[cluster]=={vt_publish.__version__}" there, as on the server.'
    return VtError(f"a worker {fact}", "cluster", remedy, detail=f"{address} {detail}"[:300])
