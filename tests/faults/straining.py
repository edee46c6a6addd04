"""Input on either side of a stated limit. Each trial takes a size, and raises if it is refused.

Tests try the size past the limit. benchmarks/faults.py tries both, under a cap on memory and time.
"""

import functools
import json
import random
import xmlrpc.client
from collections.abc import Callable
from typing import NamedTuple

import docx

from server.helpers import PICTURE, query
from vt_publish.errors import VtError
from vt_publish.exploration.examples import Example, fragment
from vt_publish.exploration.matching import match
from vt_publish.provenance.graphviz import draw
from vt_publish.workflows.drawings import pipeline_dot


class Trial(NamedTuple):
    attempt: Callable
    within: int
    beyond: int
    words: str  # Of the refusal.


def graph(size, links=1):
    """Modules that are all alike, each fed by some earlier ones."""
    pick = random.Random(size)
    module = {"package": "p", "namespace": "", "name": "Step", "functions": []}
    return {
        "modules": [{"id": id, **module} for id in range(size)],
        "connections": [
            [pick.randrange(id), "out", id, f"in{n}"] for id in range(1, size) for n in range(links)
        ],
    }


def _matched(size, links):
    match(graph(size, links), graph(size, links), {})


def _drawn(size, links, rendition):
    draw(pipeline_dot(graph(size, links)), [rendition])


def _searched(size):
    """Its last module can never be placed, which shows only after all the others have been."""
    Example(fragment("_(); " * size + "_(absent=_())")).find(graph(40))


COMPUTED = {
    "matched modules": Trial(lambda n: _matched(n, 2), 316, 317, "limit is 100,000"),
    "matched connections": Trial(lambda n: _matched(50, n), 14, 15, "limit is 2,000,000"),
    "search steps": Trial(_searched, 2, 6, "too many ways"),
    "drawing": Trial(lambda n: _drawn(n, 2, "png"), 1660, 1670, "5000 boxes"),
    "drawing's dpi": Trial(lambda n: _drawn(40, 1, f"png@{n}"), 1000, 2400, "Give dpi="),
}

TABLE = """
import numpy, pandas
rows = 1
table = pandas.DataFrame(numpy.arange(rows * 10).reshape(rows, 10) / 7)
"""
FIGURE = "import matplotlib.pyplot as plt\nwidth = 1\nplt.figure(figsize=(width, 4)).gca()"
PAPER = (
    r"\documentclass{article}\usepackage{vistrails}\begin{document}\vistrail[%s]{}\end{document}"
)


def _built(document, options, project, size):
    project.write("table.py", TABLE)
    project.write("figure.py", FIGURE)
    project.write("paper.tex", PAPER % (options % size))
    report = docx.Document()
    report.add_paragraph(f"{{{{vistrail: {options % size}}}}}")
    report.save(project / "report.docx")
    for error in project.json("build", document, expect=None)["documents"][0]["errors"]:
        raise VtError.from_json(error)


_ROWS = "filename=table.py, output=table, params={rows=%d}"
_DPI = "filename=figure.py, dpi=%d"
_WIDTH = "filename=figure.py, dpi=2400, params={width=%d}"
BUILT = {
    "table": Trial(functools.partial(_built, "paper.tex", _ROWS), 10_000, 10_001, "is 100000"),
    "table in Word": Trial(functools.partial(_built, "report.docx", _ROWS), 4999, 5000, "50,000"),
    "dpi": Trial(functools.partial(_built, "report.docx", _DPI), 2400, 2401, "1 to 2400"),
    "pixels": Trial(functools.partial(_built, "report.docx", _WIDTH), 7, 8, "Give dpi="),
}


class Asker:
    """Requests to a shared server, as a member and as a visitor."""

    def __init__(self, server):
        self.server, self.member, self.visitor = server, server.http, server.anyone
        code = PICTURE.format(colour="red") + "word = ''\n"
        self.wfid = server.upload("strained.py", code, public=True, opened={"word": {}})
        self.address = f"/api/workflows/{self.wfid}"

    @functools.cached_property
    def picture(self):
        return {"wfid": self.wfid, "result": self.member.run(self.wfid)["result"]}

    @functools.cached_property
    def table(self):
        wfid = self.server.upload("strained-table.py", TABLE, public=True, outputs=["table"])
        link = self.member.post(
            "/api/results", json=query(f"wfid={wfid}, output=table, params={{rows=10000}}")
        )
        page = json.loads(link.text.split("\n")[-2])["result"]["replies"][0]["page"]
        return {"wfid": wfid, "result": page.rpartition("/")[2]}

    def ask(self, client, count):
        body = query(f"wfid={self.wfid}")
        return _taken(client.post("/api/results", json={**body, "asks": body["asks"] * count}))

    def pad(self, client, size):
        body = json.dumps(query(f"wfid={self.wfid}")).ljust(size).encode()
        return _taken(client.post("/api/results", data=iter([body])))

    def form(self, size):
        files = {"file": bytes(size)}
        return _taken(self.visitor.post("/signout", files=files, headers=_JSON))

    def path(self, length):
        package = self.member.get(f"{self.address}/history").json()
        mirrors = {"data": ("a" * 99 + "/") * 9 + "a" * (length - 900)}
        return _taken(self.member.post("/api/workflows", json={**package, "mirrors": mirrors}))

    def comment(self, length):
        return _taken(self.member.post(f"{self.address}/comments", json={"text": "a" * length}))

    def rpc(self, *values):
        return _taken(self.visitor.post("/", data=xmlrpc.client.dumps(values, "try_ping")))

    def run(self, **asked):
        return _taken(self.visitor.start(self.wfid, **asked))

    def print(self, result, count):
        cell = {"title": "", "caption": "", "column": 1, "rows": 1, "columns": 1, **result}
        sheet = {"name": "", "cells": [{**cell, "row": row + 1} for row in range(count)]}
        return _taken(self.visitor.post("/api/spreadsheet/pdf", json={"sheets": [sheet]}))

    def book(self, size):
        revision = self.member.get("/api/spreadsheet").json()["revision"]
        body = {"revision": revision, "book": {"notes": "a" * size}}
        return _taken(self.member.put("/api/spreadsheet", json=body))


_JSON = {"Accept": "application/json"}


def _taken(reply):
    assert reply.status_code < 500, reply.text
    if not reply.ok and reply.headers["content-type"].startswith("text/plain"):
        message, _, remedy = reply.text.partition(". ")
        raise VtError(message, remedy=remedy)
    if not reply.ok:
        raise VtError.from_json(reply.json()["error"])


MB = 1 << 20
ASKED = {
    "request": Trial(lambda a, n: a.pad(a.member, n), 64 * MB, 64 * MB + 1, "64 MB"),
    "references": Trial(lambda a, n: a.ask(a.member, n), 20_000, 20_001, "limit is 20,000"),
    "path": Trial(Asker.path, 1000, 1001, "1000 bytes"),
    "comment": Trial(Asker.comment, 20_000, 20_001, "20,000 characters"),
    "spreadsheet": Trial(Asker.book, 4 * MB - 20, 4 * MB, "4 MB"),
    "XML-RPC elements": Trial(lambda a, n: a.rpc([0] * n), 95, 100, "200 elements"),
    "XML-RPC size": Trial(lambda a, n: a.rpc("a" * n), MB - 500, MB, "1 MB"),
    "visitor's request": Trial(lambda a, n: a.pad(a.visitor, n), MB, MB + 1, "1 MB"),
    "visitor's form": Trial(Asker.form, MB - 500, MB, "1 MB"),
    "visitor's references": Trial(lambda a, n: a.ask(a.visitor, n), 200, 201, "200 references"),
    "visitor's parameter": Trial(lambda a, n: a.run(params={"word": "a" * n}), 998, 999, "1000"),
    "visitor's dpi": Trial(lambda a, n: a.run(dpi=n), 600, 601, "above 600"),
    "visitor's sheet": Trial(lambda a, n: a.print(a.picture, n), 200, 201, "200 cells"),
    "visitor's tables": Trial(lambda a, n: a.print(a.table, n), 5, 200, "500,000 cells"),
}


def check_refused(trial, *context):
    try:
        trial.attempt(*context, trial.beyond)
    except VtError as error:
        assert trial.words in f"{error.message} {error.remedy}" and error.remedy, error
    else:
        raise AssertionError("it was not refused")
