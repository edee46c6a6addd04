"""The fixtures of the other pages, and a tab whose visitor has no cells yet."""

import pytest

from pages.conftest import browser, member, server, visitor

__all__ = ["browser", "member", "server", "visitor"]


@pytest.fixture
def page(member, server):
    revision = server.http.get("/api/spreadsheet").json()["revision"]
    book = {"format": 1, "sheets": [{"id": "first", "name": "Sheet 1", "cells": []}]}
    assert server.http.put("/api/spreadsheet", json={"revision": revision, "book": book}).ok
    return member
