"""The results that the server has given out, and their files.

A file is served only through the workflow whose result it is. A project's store also holds
archived inputs and other variables, and no hash reaches those.
"""

from __future__ import annotations

import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from vt_publish.errors import VtError
from vt_publish.outputs import Image, Output
from vt_publish.results import Entry, Record, ancestry
from vt_publish.store.database import Store
from vt_publish.workflows.versions import History
from vt_publish_server.access import Visitor, not_found
from vt_publish_server.models import Made, Workflow
from vt_publish_server.registry import now
from vt_publish_server.service.site import Site


class Results:
    def __init__(self, site: Site) -> None:
        self._site, self._registry = site, site.registry

    def get(self, visitor: Visitor, wfid: str | int, result: str) -> Made:
        query = "SELECT * FROM results WHERE workflow = ? AND id = ?"
        for row in self._registry.query(query, self._site.workflow(visitor, wfid).id, result):
            return _from_row(row)
        raise not_found(visitor, "result")

    def find(self, visitor: Visitor, result: str) -> Made:
        """In the first workflow that has it, of those that the visitor may read."""
        self._site.refresh()
        query = "SELECT results.* FROM results JOIN workflows ON workflows.id = workflow"
        query += " WHERE results.id = ? AND listed AND (public OR ?) ORDER BY workflow LIMIT 1"
        for row in self._registry.query(query, result, visitor.may("read")):
            return _from_row(row)
        raise not_found(visitor, "result")

    def recent(
        self, visitor: Visitor, wfid: str | int, version: str | None = None, limit: int = 50
    ) -> list[Made]:
        """Newest first. `version` is an id."""
        query = "SELECT * FROM results WHERE workflow = ? AND version = coalesce(?, version)"
        number = self._site.workflow(visitor, wfid).id
        rows = self._registry.query(f"{query} ORDER BY rowid DESC LIMIT ?", number, version, limit)
        return [_from_row(row) for row in rows]

    def thumbnails(self, visitor: Visitor, wfid: str | int) -> dict[str, str]:
        """A file's name for each version that has given a picture."""
        query = "SELECT version, file FROM thumbnails WHERE workflow = ?"
        rows = self._registry.query(query, self._site.workflow(visitor, wfid).id)
        return {row["version"]: row["file"] for row in rows}

    def file(self, visitor: Visitor, wfid: str | int, name: str) -> Path:
        workflow = self._site.workflow(visitor, wfid)
        query = "SELECT 1 FROM files WHERE workflow = ? AND name = ?"
        if self._registry.query(query, workflow.id, name):
            path = Store(workflow.project).path(name.partition(".")[0])
            if path.exists():
                return path
        raise not_found(visitor, "file")

    def viewable(self, visitor: Visitor, made: Made) -> Made:
        """With the forms of its pictures that its run drew after replying. Nothing runs."""
        workflow = self._site.workflow(visitor, made.workflow)
        if (whole := completed(workflow, made)).files != made.files:
            self.keep(workflow, [whole])
        return whole

    def complete_soon(self, workflow: Workflow, results: list[Made]) -> None:
        """A paper asks for PDF. The gallery needs the PNG, which the kernel is still drawing."""

        def watch(waiting: list[Made]) -> None:
            with contextlib.suppress(VtError, sqlite3.Error):  # It was removed, or we are stopping.
                for pause in (0.25, 0.5, 1, 2, 4, 8):
                    time.sleep(pause)
                    waiting = [completed(workflow, made) for made in waiting]
                    self.keep(workflow, (made for made in waiting if made.thumbnail))
                    if not (waiting := [made for made in waiting if not made.thumbnail]):
                        return

        if lacking := [made for made in results if made.pictures and not made.thumbnail]:
            threading.Thread(target=watch, args=(lacking,), daemon=True).start()

    def was_selected(self, workflow: Workflow, selection: str) -> bool:
        """Whether someone with a token has asked the workflow for this output."""
        query = "SELECT 1 FROM selections WHERE workflow = ? AND selection = ?"
        return bool(self._registry.query(query, workflow.id, selection))

    def keep(self, workflow: Workflow, results: Iterable[Made]) -> None:
        """Store what is new about these. A result keeps its first version, author and date."""
        for made in results:
            if made.author and not self.was_selected(workflow, made.result.selection):
                row = (workflow.id, made.result.selection)
                self._registry.write("INSERT OR IGNORE INTO selections VALUES (?, ?)", *row)
            query = "SELECT * FROM results WHERE workflow = ? AND id = ?"
            rows = self._registry.query(query, workflow.id, made.id)
            kept = replace(made, date=made.date or now())
            if rows:
                old = _from_row(rows[0])
                forms = [item.files for item in old.result.outputs if isinstance(item, Image)]
                result = replace(old.result, outputs=_with_forms(made, forms).result.outputs)
                kept = replace(old, entry=replace(old.entry, result=result))
            if not rows or kept.result.content != old.result.content:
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
            database.executemany("INSERT OR IGNORE INTO thumbnails VALUES (?, ?, ?, -1)", rows)
            database.executemany("INSERT OR IGNORE INTO files VALUES (?1, ?3)", rows)
            statement = "UPDATE workflows SET thumbnail = coalesce(thumbnail, ?3) WHERE id = ?1"
            database.execute(statement, rows[-1])

    def _store(self, workflow: Workflow, made: Made) -> None:
        steps = ancestry([*made.entry.witnesses, *made.result.records])
        data = json.dumps({"entry": made.entry.to_json(), "steps": [s.to_json() for s in steps]})
        row = (workflow.id, made.id, made.version, made.number, made.author, made.date, data)
        with self._registry.writing() as database:
            database.execute(
                "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (workflow, id) DO UPDATE SET data = excluded.data",
                row,
            )
            files = [(workflow.id, name) for name in made.files]
            database.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", files)

    def _illustrate(self, workflow: Workflow, version: str, made: Made) -> None:
        """A version is shown by its own figure. Only a member's run with parameters stands in."""
        is_drawing = all(step.language == "dot" for step in made.result.records)
        is_plain = not made.result.params
        if not made.thumbnail or is_drawing or not (is_plain or made.author):
            return
        query = "SELECT 1 FROM thumbnails WHERE workflow = ? AND version = ? AND plain >= ?"
        if not self._registry.query(query, workflow.id, version, is_plain):
            with self._registry.writing() as database:
                row = (workflow.id, version, made.thumbnail, is_plain)
                database.execute("INSERT OR REPLACE INTO thumbnails VALUES (?, ?, ?, ?)", row)
                database.execute(
                    "UPDATE workflows SET thumbnail = ?3"
                    " WHERE id = ?1 AND (latest = ?2 OR thumbnail IS NULL)",
                    row[:3],
                )


def completed(workflow: Workflow, made: Made) -> Made:
    """With every form of its pictures that the runs behind it have stored."""
    if all({"png", "pdf"} <= picture.keys() for picture in made.pictures):
        return made
    store, steps = Store(workflow.project), (*made.entry.witnesses, *made.result.records)
    with contextlib.closing(store.index):
        runs = [run for step in steps for run in store.runs_of_record(step.id)]
    return _with_forms(
        made, [item["output"].get("files", {}) for run in runs for item in run.shown]
    )


def _with_forms(made: Made, others: list[dict[str, str]]) -> Made:
    """Pictures that have one file in common are the same picture."""

    def widened(output: Output) -> Output:
        if not isinstance(output, Image):
            return output
        same = (files for files in others if files.items() & output.files.items())
        more = {name: sha256 for files in same for name, sha256 in files.items()}
        return replace(output, files=dict(sorted((more | output.files).items())))

    result = replace(made.result, outputs=tuple(map(widened, made.result.outputs)))
    return replace(made, entry=replace(made.entry, result=result))


def _from_row(row: sqlite3.Row) -> Made:
    data, records = json.loads(row["data"]), dict[str, Record]()
    for step in data["steps"]:
        records[step["id"]] = Record.from_json(step, records.get(step["parent"]))
    facts = {name: row[name] for name in ("workflow", "version", "number", "author", "date")}
    return Made(**facts, entry=Entry.from_json(data["entry"], records))
