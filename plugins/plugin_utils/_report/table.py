"""A table definition that the HTML page and the text report share."""

import copy
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from . import words

# A `long` cell may always wrap. The page's search can filter by the kinds on the second line. `node` is a hostlist.
Kind = Literal[
    "text", "long", "state", "moment", "count", "hours", "money", "memory", "duration", "share", "ratio",
    "job", "user", "account", "partition", "qos", "node",
]  # fmt: skip
_Row = TypeVar("_Row", bound=Mapping[str, object])

_NUMBER_FORMATS: dict[Kind, Callable[[float], str]] = {
    "count": words.count,
    "hours": words.hours,
    "memory": words.memory,
    "duration": words.duration,
    "moment": words.moment,
    "share": words.percent,
    "ratio": "{:.3f}".format,
}
_TEXT_FORMATS: dict[Kind, Callable[[str], str]] = {"money": words.money, "state": words.state}
_NUMERIC = ("count", "hours", "money", "memory", "duration", "share", "ratio")


class Cell(NamedTuple):
    text: str
    value: object


@dataclass(frozen=True)
class Column(Generic[_Row]):
    label: str
    kind: Kind
    value: str | Callable[[_Row], object]  # a row's key, or a function of the row; None is unknown
    order: Callable[[Any], Any] | None = None  # the sort key, for text that represents an amount
    opens: bool = False  # a click on its cell shows the folded columns
    folded: bool = False  # shown only on the HTML page, after a click

    @property
    def numeric(self) -> bool:
        return self.kind in _NUMERIC

    @property
    def has_own_order(self) -> bool:
        return self.numeric or self.kind == "moment" or self.order is not None

    def values(self, rows: Sequence[_Row]) -> list[Any]:
        return list(map(operator.itemgetter(self.value) if isinstance(self.value, str) else self.value, rows))

    def text(self, value: object) -> str:
        if value is None:
            return "-"
        if self.kind in _NUMBER_FORMATS and isinstance(value, int | float):
            return _NUMBER_FORMATS[self.kind](value)
        return words.visible(_TEXT_FORMATS.get(self.kind, str)(str(value)))


class Table:
    """A table without rows is not shown."""

    def __init__(
        self,
        key: str,
        title: str,
        columns: Sequence[Column[_Row]],
        rows: Sequence[_Row],
        *,
        subtitle: str = "",
        total: _Row | None = None,
        omitted: int = 0,
        note: str = "",
        in_terminal: bool = False,
        on_page: bool = True,
    ) -> None:
        """`omitted` is the number of rows not included in `rows`. Only the numeric columns read `total`."""
        self.key, self.title, self.subtitle, self.note = key, title, subtitle, note
        self.in_terminal, self.on_page = in_terminal, on_page
        self.columns: Sequence[Column[Any]] = columns
        self.headings = [column for column in self.columns if not column.folded]
        self.rows: Sequence[Any] = rows
        self.omitted, self._total = omitted, total

    @property
    def length(self) -> int:
        return len(self.rows)

    @property
    def lists_jobs(self) -> bool:
        return self.columns[0].kind == "job"

    def first(self, length: int) -> "Table":
        table = copy.copy(self)
        table.rows = self.rows[:length]
        table.omitted += self.length - table.length
        return table

    def cells(self) -> Iterator[tuple[Cell, ...]]:
        """Return each row's cells, in the order of `headings`."""
        return zip(*(_cells(column, self.rows) for column in self.headings), strict=True)

    def details(self, index: int) -> list[tuple[str, str]]:
        """Return the labels and texts of a row's folded columns."""
        cells = ((column, _cells(column, [self.rows[index]])[0]) for column in self.columns if column.folded)
        return [(column.label, cell.text) for column, cell in cells if cell.value is not None]

    def total(self) -> list[Cell]:
        if self._total is None:
            return []
        rest = (_cells(column, [self._total])[0] if column.numeric else Cell("", "") for column in self.headings[1:])
        return [Cell("Total", "Total"), *rest]


def _cells(column: Column[_Row], rows: Sequence[_Row]) -> list[Cell]:
    return [Cell(column.text(value), value) for value in column.values(rows)]
