"""Replacing a damaged index with one that holds all that can still be read of it.

The damaged file stays beside the new one.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from vt_publish.answers import Answer
from vt_publish.errors import VtError, shorten
from vt_publish.files import move_over, temporary_beside
from vt_publish.locks import turn
from vt_publish.store.database import Store
from vt_publish.store.index import DAMAGED, create_tables, is_damage
from vt_publish.workflows.versions import is_number

_JSON_COLUMNS = ("data", "actions")


def answer_despite_damage(store: Store, resolve: Callable[[], list[Answer]]) -> list[Answer]:
    """Call `resolve`, and again with a mended index if it meets a damaged one."""
    try:
        answers = resolve()
        if not any(answer.error and answer.error.code == DAMAGED for answer in answers):
            return answers
    except VtError as error:
        if error.code != DAMAGED:
            raise
    warning = mend(store)
    answers = resolve()
    if warning and answers:
        answers[0] = replace(answers[0], warnings=(warning, *answers[0].warnings))
    return answers


def mend(store: Store) -> str | None:
    """What to tell the author. None if the index is sound: another process may have mended it."""
    path = store.index.path
    store.index.close()
    if not path.exists():
        return None
    with turn(store.project, "index"):
        new = temporary_beside(path)
        try:
            if _salvage(path, new):
                return None
            kept = keep_aside(path)
            move_over(new, path)
        except sqlite3.DatabaseError as error:
            raise store.index.unusable(error) from None
        finally:
            new.unlink(missing_ok=True)
    store.touch()
    return (
        "the private index was damaged. What could be read of it is in use again, but earlier "
        f"versions, tags or notes may be missing. The damaged file is kept as {shorten(kept)}"
    )


def keep_aside(path: Path) -> Path:
    """Copy a damaged database to a name of its own. Its journal goes with the copy."""
    kept = path.with_name(f"damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.sqlite")
    shutil.copyfile(path, kept)
    with contextlib.suppress(FileNotFoundError):
        os.replace(f"{path}-journal", f"{kept}-journal")
    return kept


def copy_tables(old: sqlite3.Connection, new: sqlite3.Connection, tables: Iterable[str]) -> bool:
    """Copy every row that is whole. True if all were."""
    faults: list[object] = []
    old.text_factory = lambda text: text.decode(errors="replace")
    old.execute("PRAGMA writable_schema = ON")  # Only so does SQLite read a file cut short.
    for table in tables:
        _copy_table(table, old, new, faults)
    return not faults


def _salvage(path: Path, to: Path) -> bool:
    """True if nothing was wrong."""
    faults: list[object] = []
    with (
        contextlib.closing(sqlite3.connect(path, timeout=60)) as old,
        contextlib.closing(sqlite3.connect(to)) as new,
    ):
        new.execute("PRAGMA journal_mode = MEMORY")
        create_tables(new)
        faults += [row for row in _rows(old, "PRAGMA integrity_check", faults) if row != ("ok",)]
        tables = new.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        is_whole = copy_tables(old, new, (table for (table,) in tables))
        _drop_orphans(new)
        new.commit()
    return is_whole and not faults


def _copy_table(
    table: str, old: sqlite3.Connection, new: sqlite3.Connection, faults: list[object]
) -> None:
    columns = ["rowid", *(row[1] for row in new.execute(f"PRAGMA table_info({table})"))]
    names, marks = ", ".join(columns), ", ".join("?" * len(columns))
    for order in ("ASC", "DESC"):  # From both ends, up to the damage.
        for row in _rows(old, f"SELECT {names} FROM {table} ORDER BY rowid {order}", faults):
            if all(map(_is_whole, columns, row)):
                new.execute(f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({marks})", row)
            else:
                faults.append(row[0])
        if not faults:
            return


def _drop_orphans(database: sqlite3.Connection) -> None:
    """A version is stored as changes to its parent, so it is lost with it.

    Those with numbers are a vistrail's own, and are in its file.
    """
    database.create_function("is_number", 1, lambda name: is_number(str(name)))
    for table, column in (("versions", "parent"), ("heads", "id"), ("tags", "id")):
        delete = f"""DELETE FROM {table} WHERE {column} NOT NULL AND NOT is_number({column})
            AND NOT EXISTS (SELECT 1 FROM versions AS known
                WHERE known.workflow = {table}.workflow AND known.id = {table}.{column})"""
        while database.execute(delete).rowcount:
            pass


def _rows(database: sqlite3.Connection, query: str, faults: list[object]) -> Iterator[Any]:
    try:
        yield from database.execute(query)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        faults.append(error)


def _is_whole(column: str, value: Any) -> bool:
    if column in _JSON_COLUMNS and value is not None:
        try:
            return "\ufffd" not in value and json.loads(value) is not None
        except (ValueError, TypeError):
            return False
    return True
