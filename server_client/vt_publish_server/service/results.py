"""The results that the server has given out, and their files.

A file is served only through the workflow whose result it is. A project's store also holds
archived inputs and other variables, and no hash reaches those. Without a token, a result is served
if anyone could have asked for it, or else for the key in its link.
"""

from __future__ import annotations

import contextlib
import functools
import json
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from vt_publish.errors import VtError
from vt_publish.references import Display
from vt_publish.results import Entry, Record, ancestry
from vt_publish.stamps import signature
from vt_publish.store.database import Store
from vt_publish.workflows.versions import History
from vt_publish_server.access import Refusal, Visitor, not_found
from vt_publish_server.models import Made, Outcome, Workflow
from vt_publish_server.registry import now
from vt_publish_server.service import public
from vt_publish_server.service.forms import completed, forms_of, rasterised, with_forms
from vt_publish_server.service.site import Site


class Results:
    def __init__(self, site: Site) -> None:
        self._site, self._registry = site, site.registry

    def get(self, visitor: Visitor, wfid: str | int, result: str) -> Made:
        """`result` is an id, or the end of a link: the id, a dash and a key."""
        workflow, (name, _, key) = self._site.workflow(visitor, wfid), result.partition("-")
        made = self._stored(workflow, name)
        query = "SELECT displays FROM links WHERE workflow = ? AND result = ? AND key = ?"
        for (text,) in self._registry.query(query, workflow.id, name, key) if key else ():
            displays = (Display(columns=names, index=index) for names, index in json.loads(text))
            made = made and replace(made, key=key, displays=tuple(displays))
        if made and (made.key or visitor.may("read") or workflow.is_open_under(made.terms)):
            return _as_seen(made, visitor)
        raise not_found(visitor, "result")

    def find(self, visitor: Visitor, result: str) -> Made:
        """In the first workflow that has it, of those in which the visitor may see it."""
        self._site.refresh()
        query = "SELECT workflow FROM results WHERE id = ? ORDER BY workflow"
        for (number,) in self._registry.query(query, result.partition("-")[0]):
            with contextlib.suppress(Refusal):
                return self.get(visitor, number, result)
        raise not_found(visitor, "result")

    def recent(
        self, visitor: Visitor, wfid: str | int, version: str | None = None, limit: int = 50
    ) -> list[Made]:
        """Newest first. `version` is an id."""
        workflow = self._site.workflow(visitor, wfid)
        rows = self._registry.query(
            "SELECT * FROM results WHERE workflow = ? AND version = coalesce(?, version)"
            " AND (? OR terms IN ('', ?)) ORDER BY rowid DESC LIMIT ?",
            *(workflow.id, version, visitor.may("read"), workflow.terms, limit),
        )
        return [_as_seen(_from_row(row), visitor) for row in rows]

    def linked(self, made: Made) -> Made:
        """A kept result, with a key in its link unless any visitor may always see it."""
        if made.terms == "" or self._site.local:
            return made
        shown = sorted({json.dumps([item.columns, item.index]) for item in made.displays})
        row = (made.workflow, made.id, f"[{','.join(shown)}]")
        query = "SELECT key FROM links WHERE workflow = ? AND result = ? AND displays = ?"
        if not self._registry.query(query, *row):
            key = secrets.token_hex(8)
            self._registry.write("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)", *row, key)
        return replace(made, key=self._registry.query(query, *row)[0][0])

    def thumbnails(self, visitor: Visitor, wfid: str | int) -> dict[str, str]:
        """A file's name for each version that has given a picture."""
        workflow = self._site.workflow(visitor, wfid)
        query = (
            "SELECT version, file FROM thumbnails WHERE workflow = ? AND (? OR terms IN ('', ?))"
        )
        rows = self._registry.query(query, workflow.id, visitor.may("read"), workflow.terms)
        return {row["version"]: row["file"] for row in rows}

    def file(self, visitor: Visitor, wfid: str | int, name: str) -> Path:
        workflow = self._site.workflow(visitor, wfid)
        query = "SELECT 1 FROM files WHERE workflow = ? AND name = ?"
        if not self._registry.query(query, workflow.id, name):
            raise not_found(visitor, "file")
        sha256 = name.partition(".")[0]
        path = Store(workflow.project).path(sha256)
        _check_whole(workflow.project, sha256, *(signature(str(path)) or ()))
        return path

    def viewable(self, visitor: Visitor, made: Made) -> Made:
        """With a form of each picture that a browser can show. Nothing runs."""
        workflow = self._site.workflow(visitor, made.workflow)
        whole = rasterised(workflow, completed(workflow, made))
        if whole.files != made.files:
            self._add_forms(workflow, whole)
        return whole

    def complete_soon(self, workflow: Workflow, outcomes: Iterable[Outcome]) -> None:
        """A paper asks for PDF. The gallery needs the PNG, which the kernel is still drawing."""

        def watch(waiting: list[Made]) -> None:
            with contextlib.suppress(VtError, sqlite3.Error):  # It was removed, or we are stopping.
                for pause in (0.25, 0.5, 1, 2, 4, 8):
                    time.sleep(pause)
                    waiting = [completed(workflow, made) for made in waiting]
                    for made in (made for made in waiting if made.thumbnail):
                        self._add_forms(workflow, made)
                    if not (waiting := [made for made in waiting if not made.thumbnail]):
                        return

        results = (outcome.made for outcome in outcomes if outcome.made)
        if lacking := [made for made in results if made.pictures and not made.thumbnail]:
            threading.Thread(target=watch, args=(lacking,), daemon=True).start()

    def keep(self, workflow: Workflow, results: Iterable[Made]) -> None:
        """Store what is new about these. A result keeps its first version, author and date."""
        for made in results:
            kept = replace(made, date=made.date or now())
            if old := self._stored(workflow, made.id):
                result = replace(old.result, outputs=with_forms(made, forms_of(old)).result.outputs)
                kept = replace(
                    old,
                    entry=replace(old.entry, result=result),
                    terms=old.terms if made.terms is None or old.terms == "" else made.terms,
                    cited=old.cited or made.cited,
                )
            if kept != old:
                self._store(workflow, kept)
            self._illustrate(workflow, made.version, kept)

    def keep_thumbnails(self, workflow: Workflow, history: History) -> None:
        """A vistrail's own pictures stand for its versions until those are run here."""
        store, pictures = Store(workflow.project), map(history.thumbnail, history.nodes)
        rows = [
            (workflow.id, version, f"{store.put(picture)}.png")
            for version, picture in zip(history.nodes, pictures, strict=True)
            if picture
        ]
        if not rows:
            return
        with self._registry.writing() as database:
            database.executemany("INSERT OR IGNORE INTO thumbnails VALUES (?, ?, ?, -1, '')", rows)
            database.executemany("INSERT OR IGNORE INTO files VALUES (?1, ?3)", rows)
            statement = "UPDATE workflows SET thumbnail = coalesce(thumbnail, ?3) WHERE id = ?1"
            database.execute(statement, rows[-1])

    def _stored(self, workflow: Workflow, name: str) -> Made | None:
        query = "SELECT * FROM results WHERE workflow = ? AND id = ?"
        return next(map(_from_row, self._registry.query(query, workflow.id, name)), None)

    def _add_forms(self, workflow: Workflow, seen: Made) -> None:
        """What a visitor has `seen` may be an excerpt, which must not replace the whole."""
        if old := self._stored(workflow, seen.id):
            self.keep(workflow, [replace(with_forms(old, forms_of(seen)), version=seen.version)])

    def _store(self, workflow: Workflow, made: Made) -> None:
        steps = ancestry([*made.entry.witnesses, *made.result.records])
        data = json.dumps({"entry": made.entry.to_json(), "steps": [s.to_json() for s in steps]})
        row = (workflow.id, made.id, made.version, made.number, made.author, made.date, data)
        with self._registry.writing() as database:
            database.execute(
                "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (workflow, id)"
                " DO UPDATE SET data = ?7, terms = ?8, cited = ?9",
                (*row, made.terms, made.cited),
            )
            files = [(workflow.id, name) for name in made.files]
            database.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", files)

    def _illustrate(self, workflow: Workflow, version: str, made: Made) -> None:
        """A version is shown by its own figure. Until it has one, one with parameters stands in.

        On a shared server that must be a member's, and displaces no picture that anyone may see.
        """
        is_plain = not made.result.params
        terms = "" if self._site.local else made.terms
        if not made.thumbnail or made.result.is_drawing:
            return
        if terms != "" and (is_plain or not made.author):
            return
        query = "SELECT 1 FROM thumbnails WHERE workflow = ? AND version = ? AND plain >= ?"
        if not self._registry.query(query, workflow.id, version, is_plain if terms == "" else -1):
            with self._registry.writing() as database:
                row = (workflow.id, version, made.thumbnail, is_plain, terms)
                database.execute("INSERT OR REPLACE INTO thumbnails VALUES (?, ?, ?, ?, ?)", row)
                database.execute(
                    "UPDATE workflows SET thumbnail = ?3, thumbnail_terms = ?5 WHERE id = ?1 AND"
                    " (thumbnail IS NULL OR iif(thumbnail_terms IS '', ?5 IS '' AND latest = ?2,"
                    " ?5 IS '' OR latest = ?2))",
                    row,
                )


@functools.lru_cache(10_000)
def _check_whole(project: Path, sha256: str, *status: int) -> None:
    """A file is read once for each `status`. A damaged one is removed, so that it is made again."""
    if Store(project).read(sha256) is None:
        message = "the server's copy of this picture is damaged or gone"
        raise Refusal(410, message, "Run the workflow again, to make it anew.", "damaged")


def _as_seen(made: Made, visitor: Visitor) -> Made:
    return public.excerpt(made, made.displays) if visitor.anonymous else made


def _from_row(row: sqlite3.Row) -> Made:
    data, records = json.loads(row["data"]), dict[str, Record]()
    for step in data["steps"]:
        records[step["id"]] = Record.from_json(step, records.get(step["parent"]))
    facts = {name: row[name] for name in ("workflow", "version", "number", "author", "date")}
    facts |= {"terms": row["terms"], "cited": bool(row["cited"])}
    return Made(**facts, entry=Entry.from_json(data["entry"], records))
