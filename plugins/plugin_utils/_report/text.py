"""report.txt, and its short form for the terminal."""

import textwrap
import unicodedata
from collections.abc import Iterator

from . import moab, words
from .lookups import usage_of
from .registry import SECTIONS
from .schema.document import ClusterReport, Document
from .section import TextForm, TextLines
from .table import Table

_BRIEF_ROWS = 12
_BRIEF_CELL = 44
_WIDEST_COLUMN = 60


def render(document: Document, title: str, form: TextForm) -> str:
    lines = [f"{words.visible(title)}, {words.zoned_moment(document['time'])}"]
    for cluster in document["clusters"]:
        lines += _cluster(cluster, form)
    for server in document["moab"]:
        lines += [*_heading(moab.heading(server)), *moab.lines(server, form.brief)]
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _cluster(cluster: ClusterReport, form: TextForm) -> Iterator[str]:
    slurm, usage = cluster["slurm"], usage_of(cluster)
    yield from _heading(f"Cluster {cluster['name']}: " + (f"Slurm {slurm['version']}" if slurm else "UNREACHABLE"))
    for headline in (headline for section in SECTIONS for headline in section.headlines(cluster)):
        yield f"{headline.label + ':':<21}{words.visible(f'{headline.figure} {headline.unit} ({headline.detail})')}"
    if usage:
        yield f"{'Period:':<21}{words.period(usage['period'])}"
    yield from ("", "Needs attention") if cluster["attention"] else ("", "Nothing needs attention.")
    for finding in cluster["attention"]:
        line = words.visible(f"{finding['severity'].upper():<9}{finding['title']}. {finding['detail']}")
        yield from textwrap.wrap(line, 116, initial_indent="  ", subsequent_indent=" " * 11, break_on_hyphens=False)
    for block in (block for section in SECTIONS for block in section.blocks(cluster)):
        if isinstance(block, TextLines):
            yield from block.lines(form)
        elif isinstance(block, Table) and block.length:
            if not form.brief:
                yield from _table(block.first(form.max_jobs) if block.lists_jobs else block, None)
            elif block.in_terminal:
                yield from _table(block.first(_BRIEF_ROWS), _BRIEF_CELL)


def _heading(text: str) -> Iterator[str]:
    yield from ("", words.visible(text), "=" * _width(words.visible(text)))


def _table(table: Table, longest: int | None) -> Iterator[str]:
    rows = [
        [column.label for column in table.headings],
        *([words.short(cell.text, longest) if longest else cell.text for cell in row] for row in table.cells()),
        *filter(None, [[cell.text for cell in table.total()]]),
    ]
    widths = [min(max(map(_width, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    yield from ("", words.visible(", ".join(filter(None, (table.title, table.subtitle)))))
    for row in rows:
        pads = (" " * (width - _width(text)) for text, width in zip(row, widths, strict=True))
        cells = zip(row, pads, table.headings, strict=True)
        yield "  " + "  ".join(pad + text if column.numeric else text + pad for text, pad, column in cells)
    if table.omitted:
        yield f"  ... and {table.omitted:,} more"
    if table.note:
        yield f"  {words.visible(table.note)}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
