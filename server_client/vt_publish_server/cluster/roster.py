"""Which workers there are, and whether they still have the environments that results came from."""

from __future__ import annotations

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from vt_publish.errors import VtError
from vt_publish_server.cluster.environments import Environment, Environments, Vote
from vt_publish_server.cluster.intake import checking
from vt_publish_server.cluster.link import Link, Lost
from vt_publish_server.logs import log

_INTERVAL = 1  # Seconds.
_PATIENCE = 20


class Roster:
    def __init__(self, link: Link, environments: Environments, variables: dict[str, str]) -> None:
        self._link, self._environments, self._variables = link, environments, variables
        self._threads: dict[str, int] = {}  # Of each worker that is fit to use.
        self._told: dict[str, set[str]] = {}  # The environments that each has been sent.
        self._trouble: VtError | None = None
        self._closing = threading.Event()
        self._survey()
        threading.Thread(target=self._keep_watch, daemon=True).start()

    def workers(self, limit: float, cancelled: threading.Event) -> dict[str, int]:
        """Each one's number of threads. If there is none, it waits for `limit` seconds."""
        deadline = time.monotonic() + limit
        while not (found := self._threads) and not cancelled.wait(0.1):
            if time.monotonic() > deadline:
                remedy = "Start one with: dask worker ADDRESS"
                raise self._trouble or VtError("the cluster has no workers", "cluster", remedy)
        return found

    def drop(self, address: str) -> None:
        """Until it answers again."""
        self._threads = {key: count for key, count in self._threads.items() if key != address}

    def close(self) -> None:
        self._closing.set()

    def _keep_watch(self) -> None:
        while not self._closing.wait(_INTERVAL):
            try:
                self._survey()
            except Exception:  # The next survey must still happen.
                if not self._closing.is_set():
                    log.exception("the workers could not be surveyed")

    def _survey(self) -> None:
        ballot = self._environments.ballot()
        try:
            addresses = self._link.workers()
        except VtError as error:
            self._note({}, error)
            return
        with ThreadPoolExecutor(32) as threads:
            asked = threads.map(lambda address: self._ask(address, ballot), addresses)
            replies = dict(zip(addresses, asked, strict=True))
        fit = {address: reply for address, reply in replies.items() if isinstance(reply, tuple)}
        self._told = {address: set(votes) for address, (_, votes) in fit.items()}
        self._environments.count(ballot, [votes for _, votes in fit.values()])
        trouble = next((reply for reply in replies.values() if isinstance(reply, VtError)), None)
        self._note({address: count for address, (count, _) in fit.items()}, trouble)

    def _ask(
        self, address: str, ballot: dict[str, Environment]
    ) -> tuple[int, dict[str, Vote]] | VtError | None:
        told = self._told.get(address, ())
        news = {name: item for name, item in ballot.items() if name not in told}
        try:
            reply: Any = self._link.call(
                address, "survey", self._variables, news, patience=_PATIENCE
            )
            with checking():
                votes = {name: (bool(a), bool(b)) for name, (a, b) in reply["votes"].items()}
                return max(int(reply["threads"]), 1), votes
        except Lost:
            return None
        except VtError as error:
            return error

    def _note(self, threads: dict[str, int], trouble: VtError | None) -> None:
        said = self._trouble and self._trouble.message
        if trouble and trouble.message != said and not self._closing.is_set():
            log.warning(trouble.message, extra={"facts": {"detail": trouble.detail}})
        if threads != self._threads:
            log.info("workers", extra={"facts": {"workers": sorted(threads)}})
        self._threads, self._trouble = threads, trouble
