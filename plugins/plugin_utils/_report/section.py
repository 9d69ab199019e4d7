"""The interface of a report section. Each section is a file in sections/ and a line in registry.py."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from .charts import Charts
from .node_map import NodeMap
from .schema.document import ClusterReport, Finding, Severity
from .table import Table


class Headline(NamedTuple):
    """A key figure at the top of a cluster's report."""

    label: str
    figure: str
    unit: str
    detail: str
    used: float | None = None  # `used` and `unavailable` are fractions of a bar
    unavailable: float = 0
    is_critical: bool = False


class TextForm(NamedTuple):
    brief: bool = False  # the short form for the terminal
    max_jobs: int = 500


class TextLines(NamedTuple):
    """Lines that appear only in the text report."""

    lines: Callable[[TextForm], Iterable[str]]


class Metric(NamedTuple):
    """A Prometheus gauge. The renderer adds the prefix `hpcops_` and a label with the cluster's name."""

    name: str
    help: str
    samples: Sequence[tuple[Mapping[str, str | None], float | str]]  # labels and value


class Sheet(NamedTuple):
    """A CSV file whose first column is `cluster`. The columns are fixed, so that scripts that read it keep working."""

    name: str
    columns: Sequence[str]
    rows: Callable[[ClusterReport], Iterable[Mapping[str, object]]]
    needs_usage: bool = False  # if True, the file is not written when report_usage is false
    times: Sequence[str] = ()  # the columns of seconds since the epoch, which are written in ISO 8601


# The text shows tables and lines; the page shows tables, charts and the map.
Block = Table | TextLines | Charts | NodeMap


class Section(NamedTuple):
    """Each function is called for every cluster, including one that is unreachable or has no usage."""

    headlines: Callable[[ClusterReport], Iterable[Headline]] = lambda cluster: ()
    findings: Callable[[ClusterReport, int], Iterable[Finding]] = lambda cluster, now: ()
    blocks: Callable[[ClusterReport], Iterable[Block]] = lambda cluster: ()
    metrics: Callable[[ClusterReport], Iterable[Metric]] = lambda cluster: ()
    sheets: Sequence[Sheet] = ()


def finding(severity: Severity, title: str, detail: str, table: str = "") -> Finding:
    """On the page, the title links to the table with this key."""
    return Finding(severity=severity, section=table, title=title, detail=detail)
