"""The CSV files."""

import csv
import functools
import io
from collections.abc import Iterable, Mapping, Sequence

from . import words
from .registry import SECTIONS
from .schema.document import Document
from .section import Sheet


def render(document: Document, with_usage: bool) -> dict[str, str]:
    """Render every sheet, even an empty one, so that an earlier run's rows are never mistaken for current rows."""
    sheets = (sheet for section in SECTIONS for sheet in section.sheets)
    return {sheet.name: _csv(sheet, document) for sheet in sheets if with_usage or not sheet.needs_usage}


def names() -> list[str]:
    return [sheet.name for section in SECTIONS for sheet in section.sheets]


def _csv(sheet: Sheet, document: Document) -> str:
    iso = functools.cache(words.iso)

    def cells(row: Mapping[str, object]) -> list[object]:
        values = [row.get(column) for column in sheet.columns]
        for at in times:
            values[at] = values[at] and iso(values[at])
        return values

    times = [sheet.columns.index(column) for column in sheet.times]
    rows = ([cluster["name"], *cells(row)] for cluster in document["clusters"] for row in sheet.rows(cluster))
    return csv_text(["cluster", *sheet.columns], rows)


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Pass amounts that may be negative as numbers, because text that begins with a minus is prefixed with a quote."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    as_text = functools.lru_cache(1 << 12)(_as_text)
    writer.writerows([as_text(value) if isinstance(value, str) else value for value in row] for row in rows)
    return text.getvalue()


def _as_text(value: str) -> str:
    # A spreadsheet evaluates a cell that looks like a formula. A leading quote makes the cell plain text.
    return "'" + value if value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r")) else value
