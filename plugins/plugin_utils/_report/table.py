"""A table, said once for the page and for the text."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeVar

from . import words

# `long` is text that may wrap, and `list` wraps at commas.
Kind = Literal["text", "long", "list", "state", "moment", "count", "hours", "money", "memory", "duration", "share"]
_Row = TypeVar("_Row", bound=Mapping[str, object])

_NUMBER_FORMATS: dict[Kind, Callable[[float], str]] = {
    "count": words.count,
    "hours": words.hours,
    "memory": words.memory,
    "duration": words.duration,
    "moment": words.moment,
    "share": words.percent,
}
_TEXT_FORMATS: dict[Kind, Callable[[str], str]] = {"money": words.money, "state": words.state}


class Heading(NamedTuple):
    label: str
    kind: Kind

    @property
    def numeric(self) -> bool:
        return self.kind in ("count", "hours", "money", "memory", "duration", "share")


class Cell(NamedTuple):
    text: str
    value: object
    details: Mapping[str, str | None] | None


@dataclass(frozen=True)
class Column(Generic[_Row]):
    label: str
    kind: Kind
    value: str | Callable[[_Row], object]  # a row's key, or a function of the row; None is unknown
    details: Callable[[_Row], Mapping[str, str | None]] | None = None  # what a click on the cell opens, by label

    def cell(self, row: _Row) -> Cell:
        value = row[self.value] if isinstance(self.value, str) else self.value(row)
        if value is None:
            text = "-"
        elif self.kind in _NUMBER_FORMATS and isinstance(value, int | float):
            text = _NUMBER_FORMATS[self.kind](value)
        else:
            text = words.visible(_TEXT_FORMATS.get(self.kind, str)(str(value)))
        return Cell(text, value, self.details(row) if self.details else None)


class Table:
    """One without rows is not shown."""

    def __init__(
        self,
        key: str,
        title: str,
        columns: Sequence[Column[_Row]],
        rows: Sequence[_Row],
        *,
        omitted: int = 0,
        note: str = "",
        in_terminal: bool = False,
        on_page: bool = True,
    ) -> None:
        """`omitted` counts the rows that there are beyond these."""
        self.key, self.title, self.note = key, title, note
        self.in_terminal, self.on_page = in_terminal, on_page
        self.headings = [Heading(column.label, column.kind) for column in columns]
        self.length, self.omitted = len(rows), omitted
        self._row: Callable[[int], list[Cell]] = lambda index: [column.cell(rows[index]) for column in columns]

    def first(self, length: int) -> "Table":
        table = copy.copy(self)
        table.length = min(length, self.length)
        table.omitted += self.length - table.length
        return table

    def cells(self) -> Iterator[list[Cell]]:
        return map(self._row, range(self.length))
