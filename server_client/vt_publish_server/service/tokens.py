"""Tokens, and the visits that browsers begin with them. Only their hashes are kept."""

from __future__ import annotations

import re
import secrets
import sqlite3
import time

from vt_publish.errors import VtError, suggest
from vt_publish_client.remote import credentials
from vt_publish_server.access import Visitor, unauthorised, up_to
from vt_publish_server.registry import Registry, now

VISIT_SECONDS = 14 * 24 * 3600


class Tokens:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def create(self, name: str, right: str, secret: str | None = None) -> str:
        """The name of a revoked token can be used again."""
        if not re.fullmatch(r"\w[\w .@-]{0,59}", name):
            remedy = "Use up to 60 letters, digits, spaces, dots and dashes."
            raise VtError(f"{name!r} cannot name a token", "bad-name", remedy)
        secret = secret or f"vtp_{secrets.token_urlsafe(32)}"
        try:
            with self._registry.writing() as database:
                database.execute("DELETE FROM tokens WHERE name = ? AND revoked NOT NULL", (name,))
                row = (name, _hash(secret), right, now())
                database.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, NULL)", row)
        except sqlite3.IntegrityError:
            remedy = "Choose another name, or revoke that one first."
            raise VtError(f'there is already a token "{name}"', "name-taken", remedy) from None
        return secret

    def all(self) -> list[dict[str, str | None]]:
        query = "SELECT name, rights, created, revoked FROM tokens ORDER BY rowid"
        return [dict(row) for row in self._registry.query(query)]

    def revoke(self, name: str) -> None:
        statement = "UPDATE tokens SET revoked = coalesce(revoked, ?) WHERE name = ?"
        if not self._registry.write(statement, now(), name).rowcount:
            remedy = suggest(name, [str(token["name"]) for token in self.all()], "tokens")
            raise VtError(f'there is no token "{name}"', "unknown-token", remedy)

    def forget_all(self) -> None:
        with self._registry.writing() as database:
            database.execute("DELETE FROM tokens")
            database.execute("DELETE FROM visits")

    def identify(self, secret: str, address: str = "") -> Visitor:
        query = "SELECT name, rights FROM tokens WHERE sha256 = ? AND revoked IS NULL"
        for name, right in self._registry.query(query, _hash(secret)):
            return Visitor(name, up_to(right), address)
        raise unauthorised("the token is wrong, or has been revoked")

    def proof(self, key: str, challenge: str, host: str) -> str | None:
        """Shows a client that its token is ours, before it sends it."""
        rows = self._registry.query("SELECT sha256 FROM tokens WHERE revoked IS NULL")
        known = (hashed for (hashed,) in rows if credentials.token_key(hashed) == key)
        return next((credentials.proof(hashed, challenge, host) for hashed in known), None)

    def begin_visit(self, secret: str) -> str:
        """The value for a cookie. It ends with its token."""
        self.identify(secret)
        cookie = secrets.token_urlsafe(32)
        with self._registry.writing() as database:
            database.execute("DELETE FROM visits WHERE expires < ?", (time.time(),))
            row = (_hash(cookie), _hash(secret), time.time() + VISIT_SECONDS)
            database.execute("INSERT INTO visits VALUES (?, ?, ?)", row)
        return cookie

    def visitor(self, cookie: str, address: str) -> Visitor:
        query = "SELECT name, rights FROM visits JOIN tokens ON tokens.sha256 = token"
        query += " WHERE visits.sha256 = ? AND expires > ? AND revoked IS NULL"
        for name, right in self._registry.query(query, _hash(cookie), time.time()):
            return Visitor(name, up_to(right), address)
        return Visitor(address=address)

    def end_visit(self, cookie: str) -> None:
        self._registry.write("DELETE FROM visits WHERE sha256 = ?", _hash(cookie))


def _hash(secret: str) -> str:
    return credentials.token_hash(secret.strip())
