"""What PrivateData hides from the user who asks, and what else the controller did not give."""

from collections.abc import Iterator

from ..schema.document import Cluster, Finding
from ..section import Section, finding


def _findings(cluster: Cluster, now: int) -> Iterator[Finding]:
    for note in cluster["slurm"]["notes"] if cluster["slurm"] else ():
        yield finding("warning", "Part of the cluster is not shown", note)


SECTION = Section(findings=_findings)
