"""The fixtures of the other pages' tests: a server and a browser for each file."""

from pages.conftest import browser, member, server, visitor

__all__ = ["browser", "member", "server", "visitor"]
