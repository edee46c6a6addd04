"""Version trees in the private store. Nothing in them is ever overwritten or removed.

A vistrail's own versions stay in its file, of which the store has a copy. A row for one of them has
no actions, and holds only the note or the pruning that was added here.
"""

from __future__ import annotations

import getpass
import json
import os
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from vt_publish.errors import VtError
from vt_publish.results import Record
from vt_publish.store.database import Store
from vt_publish.workflows.versions import Change, History, Tag, is_number

_INSERT = "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"


class Histories:
    def __init__(self, store: Store) -> None:
        self.store, self.index = store, store.index

    def load(self, workflow: str, original: History | None = None) -> History:
        """`original` is the history in the workflow's own file, which ours is added to."""
        head, tags = self.head(workflow), self.tags(workflow)  # First: both name stored versions.
        history = original or History(workflow=workflow, head=head)
        nodes = history.nodes
        taken = {node.number for node in nodes.values()}
        query = "SELECT id, parent, actions, user, date, notes, pruned, number FROM versions"
        query += " WHERE workflow = ? ORDER BY rowid"
        for name, parent, actions, user, date, notes, pruned, number in self.index.query(
            query, workflow
        ):
            if actions is not None:
                nodes[name] = Change(
                    id=name,
                    parent=parent if parent in nodes else None,
                    actions=self.index.decode(actions),
                    user=user,
                    date=date,
                    number=None if number in taken else number,
                )
            if name in nodes:
                _annotate(nodes[name], notes, pruned)
        history.adopt(tags)
        return history

    def vistrail(self, workflow: str) -> bytes | None:
        """The file as it was when it was last used."""
        rows = self.index.query("SELECT content FROM vistrails WHERE workflow = ?", workflow)
        return rows[0][0] if rows else None

    def keep_vistrail(self, workflow: str, content: bytes) -> None:
        if self.vistrail(workflow) != content:
            with self.index.writing() as database:
                database.execute(
                    "INSERT OR REPLACE INTO vistrails VALUES (?, ?)", (workflow, content)
                )

    def head(self, workflow: str) -> str | None:
        rows = self.index.query("SELECT id FROM heads WHERE workflow = ?", workflow)
        return rows[0][0] if rows else None

    def tags(self, workflow: str) -> dict[str, Tag]:
        rows = self.index.query("SELECT name, id, moves FROM tags WHERE workflow = ?", workflow)
        return {name: Tag(version, moves) for name, version, moves in rows}

    def workflows(self) -> list[str]:
        query = "SELECT workflow FROM versions UNION SELECT workflow FROM vistrails"
        return [row[0] for row in self.index.query(f"{query} UNION SELECT workflow FROM tags")]

    def pipelines(self) -> list[str]:
        """The names of the histories that have no file."""
        return [row[0] for row in self.index.query("SELECT workflow FROM heads WHERE is_pipeline")]

    def save(
        self, history: History, version: str, *, head: bool, is_pipeline: bool = False
    ) -> None:
        """Store a version, and those above it that are not stored yet."""
        user = _user()
        date = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        new = []
        for node in history.ancestry(version):
            if node.date or node.is_original:
                break
            new.append(node)
        rows = [_row(history, replace(node, user=user, date=date)) for node in reversed(new)]
        head = head and not history.is_vistrail  # A vistrail says which is its latest.
        with self.index.writing() as database:
            database.executemany(f"{_INSERT} ON CONFLICT DO NOTHING", rows)
            if head:
                database.execute(
                    "INSERT OR REPLACE INTO heads VALUES (?, ?, ?)",
                    (history.workflow, version, is_pipeline),
                )
        for node in new:
            node.user, node.date = user, date
        history.head = version if head else history.head
        self.store.touch()

    def keep(self, history: History) -> None:
        """Store a tree that came from elsewhere: its users, dates, numbers, notes and tags too."""
        workflow = history.workflow
        rows = [_row(history, node) for node in history.nodes.values() if not node.is_original]
        tags = [(workflow, name, tag.version, tag.moves) for name, tag in history.tags.items()]
        with self.index.writing() as database:
            database.executemany(
                f"{_INSERT} ON CONFLICT DO UPDATE SET notes = excluded.notes,"
                " pruned = excluded.pruned, number = excluded.number",
                rows,
            )
            database.executemany("INSERT OR REPLACE INTO tags VALUES (?, ?, ?, ?)", tags)
            if history.head is not None and not history.is_vistrail:
                is_pipeline = history.version(history.head).pipeline is not None
                database.execute(
                    "INSERT OR REPLACE INTO heads VALUES (?, ?, ?)",
                    (workflow, history.head, is_pipeline),
                )
        self.store.touch()

    def tag(self, history: History, version: str, name: str, *, move: bool = False) -> None:
        name = name.strip()
        if not name or not name.isprintable():
            raise VtError("a tag needs a name on one line", "bad-tag", "Choose another.")
        self.save(history, version, head=False)
        with self.index.writing() as database:
            query = "SELECT id, moves FROM tags WHERE workflow = ? AND name = ?"
            stored = [Tag(*row) for row in database.execute(query, (history.workflow, name))]
            old = max(
                [*stored, *filter(None, [history.tags.get(name)])],
                key=lambda tag: tag.moves,
                default=Tag(version),
            )
            if old.version != version and not move:
                message = f'the tag "{name}" already names version {old.version}'
                raise VtError(message, "tag-taken", "Choose another name, or move it with --move.")
            new = history.tags[name] = Tag(version, old.moves + (old.version != version))
            database.execute(
                "INSERT OR REPLACE INTO tags VALUES (?, ?, ?, ?)",
                (history.workflow, name, version, new.moves),
            )
        self.store.touch()

    def annotate(
        self,
        history: History,
        version: str,
        *,
        notes: str | None = None,
        pruned: bool | None = None,
    ) -> None:
        self.save(history, version, head=False)
        with self.index.writing() as database:
            if is_number(version):
                database.execute(
                    "INSERT OR IGNORE INTO versions (workflow, id) VALUES (?, ?)",
                    (history.workflow, version),
                )
            database.execute(
                "UPDATE versions SET notes = coalesce(?, notes), pruned = coalesce(?, pruned)"
                " WHERE workflow = ? AND id = ?",
                (notes, pruned, history.workflow, version),
            )
        _annotate(history.nodes[version], notes, pruned)
        self.store.touch()

    def note_uses(self, uses: Iterable[tuple[str, str, Record]]) -> None:
        """Remember which records belong to a (workflow, version), in case it is ever tagged."""
        known = "SELECT 1 FROM uses WHERE workflow = ? AND id = ? AND record = ?"
        rows = {(workflow, version, record.id) for workflow, version, record in uses}
        if new := [row for row in rows if not self.index.query(known, *row)]:
            with self.index.writing() as database:
                database.executemany("INSERT OR IGNORE INTO uses VALUES (?, ?, ?)", new)

    def tagged_records(self) -> set[str]:
        return {
            row[0]
            for row in self.index.query("SELECT record FROM uses JOIN tags USING (workflow, id)")
        }

    def note_graph(self, workflow: str, version: str, name: str, record: str) -> None:
        self.index.write_soon(
            "INSERT OR REPLACE INTO graphs VALUES (?, ?, ?, ?)", [(workflow, version, name, record)]
        )

    def graph(self, workflow: str, version: str, name: str) -> tuple[str, Any] | None:
        """The version at which a workflow was last wired, this one if possible; and its graph."""
        query = "SELECT id, record FROM graphs WHERE workflow = ? AND name = ?"
        query += " ORDER BY id = ? DESC, rowid DESC"
        for found, record in self.index.query(query, workflow, name, version):
            for run in self.store.runs_of_record(record):
                return found, (run.flow or {})["graph"]
        return None


def _user() -> str:
    try:
        return os.environ.get("USER") or getpass.getuser()
    except (OSError, KeyError, ImportError):  # An account without a name, as in some containers.
        return ""


def _row(history: History, node: Change) -> tuple[object, ...]:
    facts = (node.user, node.date, node.notes, node.pruned, node.number)
    return (history.workflow, node.id, node.parent, json.dumps(node.actions), *facts)


def _annotate(node: Change, notes: str | None, pruned: int | None) -> None:
    node.notes = node.notes if notes is None else notes
    node.pruned = node.pruned if pruned is None else bool(pruned)
