"""report.txt, and its short form for the terminal."""

import textwrap
import unicodedata
from collections.abc import Iterator

from ...module_utils._hostlist import expand, fold
from . import words
from .document import Document
from .headlines import headlines
from .tables import Row, Table, live_tables
from .usage_tables import usage_tables

_BRIEF_TABLES = ("states", "gpus", "problems", "users", "pending", "long", "accounts", "budgets")
_BRIEF_ROWS = 10
_BRIEF_CELL = 44
_WIDEST_COLUMN = 60
_LIVE_ORDER = ("states", "gpus", "problems", "partitions", "users", "pending", "long", "running")


def render(document: Document, title: str, brief: bool = False) -> str:
    lines = [f"{words.visible(title)}, {words.zoned_moment(document['time'])}"]
    for cluster in document["clusters"]:
        lines += _cluster(cluster, brief)
    for server in document["moab"]:
        lines += _moab(server, brief)
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _cluster(cluster: Row, brief: bool) -> Iterator[str]:
    slurm, usage = cluster["slurm"], cluster["usage"]
    yield from _heading(f"Cluster {cluster['name']}: " + (f"Slurm {slurm['version']}" if slurm else "UNREACHABLE"))
    for headline in headlines(cluster):
        yield f"{headline.label + ':':<21}{words.visible(f'{headline.figure} {headline.unit} ({headline.detail})')}"
    if usage and usage["available"]:
        yield f"{'Period:':<21}{words.period(usage['period'])}"
    yield from ("", "Needs attention") if cluster["attention"] else ("", "Nothing needs attention.")
    for finding in cluster["attention"]:
        line = words.visible(f"{finding['severity'].upper():<9}{finding['title']}. {finding['detail']}")
        yield from textwrap.wrap(line, 116, initial_indent="  ", subsequent_indent=" " * 11, break_on_hyphens=False)
    live = live_tables(slurm) if slurm else {}
    for table in [*(live[key] for key in _LIVE_ORDER if key in live), *usage_tables(cluster).values()]:
        if not brief:
            yield from _table(table, None)
        elif table.key in _BRIEF_TABLES:
            yield from _table(table.first(_BRIEF_ROWS), _BRIEF_CELL)
        if table.key == "states":
            yield from _idle(slurm["nodes"], brief)
    if slurm and not brief:
        yield from _job_paths(slurm)


def _idle(nodes: Row, brief: bool) -> Iterator[str]:
    names = fold(name for group in nodes["groups"] if group["state"] == "idle" for name in expand(group["hostlist"]))
    if names:
        yield f"  Idle: {words.visible(words.short(names, 110) if brief else names)}"


def _job_paths(slurm: Row) -> Iterator[str]:
    if slurm["running_jobs"]:
        yield from ("", "Where running jobs work")
    for job in slurm["running_jobs"]:
        yield f"  {job['id']} on {job['hostlist']}"
        for label, key in (("command", "command"), ("folder", "work_dir"), ("output", "output_file")):
            if job[key]:
                yield f"    {label:<9}{words.visible(job[key])}"


def _moab(server: Row, brief: bool) -> Iterator[str]:
    account = f" for {server['account']}" if server["account"] else ""
    state = "UNREACHABLE" if server["error"] else words.count(len(server["idle"]), "idle node") + account
    yield from _heading(f"Moab on {server['host']}: {state}")
    if server["error"]:
        yield words.visible(server["error"])
    nodes = server["nodes"][: 5 * _BRIEF_ROWS if brief else None]
    for node in nodes:
        yield words.visible(f"{node['name']} {node['state']} {','.join(node['features'])}")
    if len(nodes) < len(server["nodes"]):
        yield f"... and {len(server['nodes']) - len(nodes):,} more"


def _heading(text: str) -> Iterator[str]:
    yield from ("", words.visible(text), "=" * _width(words.visible(text)))


def _table(table: Table, longest: int | None) -> Iterator[str]:
    rows = [
        [column.label for column in table.columns],
        *([words.short(cell.text, longest) if longest else cell.text for cell in row] for row in table.cells()),
    ]
    widths = [min(max(map(_width, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    yield from ("", table.title)
    for row in rows:
        pads = (" " * (width - _width(text)) for text, width in zip(row, widths, strict=True))
        cells = zip(row, pads, table.columns, strict=True)
        yield "  " + "  ".join(pad + text if column.numeric else text + pad for text, pad, column in cells)
    if table.omitted:
        yield f"  ... and {table.omitted:,} more"
    if table.note:
        yield f"  {words.visible(table.note)}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
