"""A table, as scripts and the table data package see it."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...runtime.tables import Columns


class TableObject:
    """`columns` and `rows` are counts. `names` is None for a table without a header."""

    name: str | None = None

    def __init__(
        self, columns: Sequence[Sequence[Any]], nb_rows: int, names: Sequence[str] | None
    ) -> None:
        self._columns, self.columns, self.rows = list(columns), len(columns), nb_rows
        self.names = None if names is None else list(names)

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[Any]], names: Sequence[str] | None) -> TableObject:
        """Short rows are filled with empty text."""
        width = len(names) if names is not None else max(map(len, rows), default=0)
        columns = [[row[n] if n < len(row) else "" for row in rows] for n in range(width)]
        return cls(columns, len(rows), names)

    @classmethod
    def from_dicts(
        cls, dicts: Iterable[Mapping[str, Any]], keys: Sequence[str] | None = None
    ) -> TableObject:
        entries = list(dicts)
        names = list(next(iter(entries), ())) if keys is None else keys
        return cls.from_rows([[entry[name] for name in names] for entry in entries], names)

    def get_column(self, index: int, numeric: bool = False) -> Any:
        """Numbers come as an array where numpy is installed. An empty cell is then NaN."""
        cells = self._columns[index]
        if not numeric:
            return cells
        numbers = [float("nan" if cell is None or cell == "" else cell) for cell in cells]
        has_numpy = importlib.util.find_spec("numpy")
        return importlib.import_module("numpy").array(numbers) if has_numpy else numbers

    def get_column_by_name(self, name: str, numeric: bool = False) -> Any:
        if name not in (self.names or ()):
            raise KeyError(name)
        return self.get_column(self.titles().index(name), numeric)

    def titles(self) -> list[str]:
        return self.names or [f"col {number}" for number in range(self.columns)]

    def as_columns(self) -> Columns:
        return Columns(self.titles(), [self.get_column(n) for n in range(self.columns)])
