"""Who calls by an old protocol, how such a caller writes values, and waiting for its runs."""

from __future__ import annotations

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from vt_publish.errors import VtError
from vt_publish.workflows.versions import History
from vt_publish_server.access import Refusal, Visitor, unauthorised
from vt_publish_server.guards import is_from_own_site
from vt_publish_server.models import Workflow
from vt_publish_server.service import Service
from vt_publish_server.service.queue import Job
from vt_publish_server.web import finished, service_of, visitor_of

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Caller:
    service: Service
    visitor: Visitor

    def workflow(self, wfid: str) -> Workflow:
        if not wfid:
            remedy = "Give its number on this server as vtid. A file cannot be named."
            raise Refusal(400, "the request names no workflow", remedy)
        return self.service.workflows.get(self.visitor, wfid)

    def history(self, wfid: str) -> History:
        return self.service.workflows.history(self.visitor, self.workflow(wfid).id)

    def version(self, wfid: str, version: str = "", tag: str = "") -> str:
        """The number of the version with the tag, else of the one named, else of the latest."""
        history = self.history(wfid)
        return str(history.public(history.find(version or None, tag=tag or None)))


def caller_of(request: Request, *, runs: bool = False) -> Caller:
    """XML-RPC libraries can send a token only as the password in an address, so that counts too.

    If the request `runs` a workflow, a link on another site does not get the visitor's cookie.
    """
    service, address = service_of(request), request.client.host if request.client else ""
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    if scheme.casefold() == "basic":
        try:
            user, _, password = base64.b64decode(encoded).decode().partition(":")
        except ValueError:
            raise unauthorised("the Authorization header holds no token") from None
        request.scope["visitor"] = service.tokens.identify(password or user, address)
    elif runs and not scheme and not is_from_own_site(request.headers):
        request.scope["visitor"] = Visitor(address=address)
    return Caller(service, visitor_of(request))


@dataclass(frozen=True, slots=True)
class Later(Generic[T]):
    """An answer that can be given once a job has ended."""

    job: Job
    answer: Callable[[], T]


async def settled(work: Callable[[], T | Later[T]]) -> T:
    """Do blocking work in a thread. No thread waits for its job."""
    answer = await run_in_threadpool(work)
    if not isinstance(answer, Later):
        return answer
    await finished(answer.job)
    return await run_in_threadpool(answer.answer)


def given(text: str) -> str:
    """The old clients write `None` for what is absent."""
    return "" if text.strip() == "None" else text.strip()


def is_true(text: str) -> bool:
    return text.strip().casefold() in ("true", "1")


def wording(error: VtError) -> str:
    """Without its place and its traceback, which may name the server's folders."""
    return f"{error.message.rstrip('.')}. {error.remedy}".strip()
