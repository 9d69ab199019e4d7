"""Reports hosts that did not answer and data that could not be read."""

from collections.abc import Iterator

from ..schema.document import ClusterReport, Finding
from ..section import Metric, Section, finding

_TITLES = {"slurm": "The cluster cannot be reached", "usage": "Usage is missing", "budgets": "Budgets are missing"}


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    for part, error in cluster["errors"].items():
        yield finding("critical", _TITLES[part], error)
    for host, cause in cluster["silent_hosts"].items():
        yield finding("warning", f"{host} did not answer", cause)


def _metrics(cluster: ClusterReport) -> Iterator[Metric]:
    yield Metric("up", "Whether the cluster's controller answered.", [({}, int(cluster["reachable"]))])


SECTION = Section(findings=_findings, metrics=_metrics)
