"""All rows of the page's tables, as data for the page's script to search, sort and render."""

import base64
import gzip
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from .table import Column, Table

# Mail filters distrust a page that decodes itself, so the data is compressed only if the page would exceed 3 MB.
_MAX_PLAIN_BYTES = 1_700_000


class PageData(NamedTuple):
    text: str
    is_compressed: bool


def page_data(tables: Mapping[str, Table], maps: Mapping[str, object]) -> PageData:
    """Encode the tables and maps, which are both keyed by the id of their panel."""
    described = {
        name: {
            "length": table.length,
            "omitted": table.omitted,
            "columns": [_column(one, table) for one in table.columns],
        }
        for name, table in tables.items()
    }
    text = json.dumps({"tables": described, "maps": maps}, separators=(",", ":"), ensure_ascii=False)
    data = text.encode()
    if len(data) > _MAX_PLAIN_BYTES:
        return PageData(base64.b64encode(gzip.compress(data, 4, mtime=0)).decode(), True)
    # With "<" escaped, a job name cannot close the script element.
    return PageData(text.replace("<", "\\u003c"), False)


def _column(column: Column[Any], table: Table) -> dict[str, object]:
    """Encode a column as its distinct texts and an index for each row. If `ranked`, the texts are sorted."""
    values = column.values(table.rows)
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    if column.has_own_order:
        distinct.sort(key=column.order or float)
    places: dict[str, int] = {}
    place_of = {value: places.setdefault(column.text(value), len(places)) for value in distinct}
    rows = [place_of.get(value, -1) for value in values]
    return {
        "label": column.label,
        "kind": column.kind,
        "numeric": column.numeric,
        "ranked": column.has_own_order,
        "opens": column.opens,
        "folded": column.folded,
        "texts": list(places),
        # Two common cases are shortened: every row has its own text, or all rows have the same text.
        "rows": None if rows == list(range(len(rows))) else rows[:1] if len(set(rows)) == 1 else rows,
    }
