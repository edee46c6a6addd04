"""Who is asking, and how a request is refused."""

from __future__ import annotations

import errno
import logging
import os
from dataclasses import dataclass

from vt_publish.errors import VtError, as_vt_error

RIGHTS = ("read", "run", "publish")  # Each includes those before it.
_MISSING = ("unknown-version", "unknown-tag", "unknown-workflow")
_OWN_FAULTS = ("damaged-history", "store", "system", "internal")


class Refusal(VtError):
    def __init__(
        self,
        status: int,
        message: str,
        remedy: str = "",
        code: str = "request",
        retry_after: int | None = None,
    ) -> None:
        super().__init__(message, code, remedy)
        self.status, self.retry_after = status, retry_after


@dataclass(frozen=True, slots=True)
class Visitor:
    name: str = ""  # Of the token. Empty without one.
    rights: frozenset[str] = frozenset()
    address: str = ""
    link: str = ""  # The end of the link to the result that they are running again.

    @property
    def anonymous(self) -> bool:
        return not self.rights

    @property
    def identity(self) -> str:
        return f"address {self.address}" if self.anonymous else f"token {self.name}"

    def may(self, right: str) -> bool:
        return right in self.rights

    def require(self, right: str) -> None:
        if self.anonymous:
            raise unauthorised("this needs a token")
        if not self.may(right):
            message = f'the token "{self.name}" lacks the right to {right}'
            raise Refusal(403, message, "Ask the server's operator for one that has it.", "denied")

    def limit(self, count: int, most: int, unit: str) -> None:
        """Refuse to give more than this at once to someone without the right to run."""
        if count > most and not self.may("run"):
            message = f"without the right to run, the limit is {most:,} {unit}"
            remedy = "Ask for less, or use a token that has that right."
            if self.anonymous:
                raise Refusal(401, message, remedy, "unauthorised")
            raise Refusal(403, message, remedy, "denied")


def up_to(right: str) -> frozenset[str]:
    return frozenset(RIGHTS[: RIGHTS.index(right) + 1])


OPERATOR = Visitor("operator", up_to("publish"))  # Whoever can open the store's folder.


def unauthorised(message: str) -> Refusal:
    remedy = "Sign in, run vt-publish login URL, or send Authorization: Bearer TOKEN."
    return Refusal(401, message, remedy, "unauthorised")


def not_found(visitor: Visitor, noun: str) -> Refusal:
    """One answer for what is private and for what is not there."""
    if visitor.anonymous:
        return unauthorised(f"there is no such public {noun}")
    remedy = "Check its name or number. It may have been removed."
    return Refusal(404, f"the server has no such {noun}", remedy, f"unknown-{noun}")


def disk_is_full() -> Refusal:
    return Refusal(413, "the server's disk is full", "Its operator can make room.", "quota")


def status_of(error: VtError) -> int:
    if isinstance(error, Refusal):
        return error.status
    if error.code in _OWN_FAULTS:
        return 500
    if error.code == "too-large":
        return 413
    return 404 if error.code in _MISSING else 409 if error.code.endswith("-taken") else 400


def explain(error: Exception) -> VtError:
    """For what ended a piece of work. A fault of our own goes to the log."""
    if isinstance(error, VtError | OSError):
        return as_vt_error(error)
    logging.getLogger(__name__).error("A call failed", exc_info=error)
    remedy = "Please report it, with the server's log. vt-publish doctor names the local one."
    return VtError(f"the server failed: {error!r}", "internal", remedy)


def explain_to_visitors(error: Exception) -> VtError:
    """As `explain`, on a server whose folders are nobody's business. Its own faults are logged."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return disk_is_full()
    known = explain(error)
    if known.location and os.path.isabs(known.location.file):
        if status_of(known) == 500:
            logging.getLogger(__name__).warning(known.message, extra={"facts": known.to_json()})
        known.location = None
    return known
