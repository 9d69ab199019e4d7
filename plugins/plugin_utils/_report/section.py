"""What a section of the report is made of. Each is a file in sections/ and a line in registry.py."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from .charts import Charts
from .node_map import NodeMap
from .schema.document import Cluster, Finding, Severity
from .table import Table


class Headline(NamedTuple):
    """One of the few figures that open a cluster's report."""

    label: str
    figure: str
    unit: str
    detail: str
    used: float | None = None  # the shares of a bar
    unavailable: float = 0
    is_critical: bool = False


class TextForm(NamedTuple):
    brief: bool = False  # the short form for the terminal
    max_jobs: int = 500


class TextLines(NamedTuple):
    """For the text alone."""

    lines: Callable[[TextForm], Iterable[str]]


class Metric(NamedTuple):
    """A Prometheus gauge. `hpcops_` goes before its name, and a cluster's name among its labels."""

    name: str
    help: str
    samples: Sequence[tuple[Mapping[str, str | None], float | str]]  # labels and value


class Sheet(NamedTuple):
    """A CSV file, after a first column `cluster`. Its columns are fixed, so that what reads them keeps working."""

    name: str
    columns: Sequence[str]
    rows: Callable[[Cluster], Iterable[Mapping[str, object]]]
    needs_usage: bool = False  # left alone where report_usage is false
    times: Sequence[str] = ()  # the columns of seconds since the epoch, which are written in ISO 8601


# The text shows tables and lines; the page shows tables, charts and the map.
Block = Table | TextLines | Charts | NodeMap


class Section(NamedTuple):
    """Each function is called for every cluster, also for one that cannot be reached or has no usage."""

    headlines: Callable[[Cluster], Iterable[Headline]] = lambda cluster: ()
    findings: Callable[[Cluster, int], Iterable[Finding]] = lambda cluster, now: ()
    blocks: Callable[[Cluster], Iterable[Block]] = lambda cluster: ()
    metrics: Callable[[Cluster], Iterable[Metric]] = lambda cluster: ()
    sheets: Sequence[Sheet] = ()


def finding(severity: Severity, title: str, detail: str, table: str = "") -> Finding:
    """On the page, the title links to the table with this key."""
    return Finding(severity=severity, section=table, title=title, detail=detail)
