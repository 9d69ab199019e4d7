"""What PrivateData hides from the user who asks."""

from collections.abc import Iterator

from ..schema import Cluster, Finding
from ..section import Section, finding


def _findings(cluster: Cluster, now: int) -> Iterator[Finding]:
    for note in cluster["slurm"]["notes"] if cluster["slurm"] else ():
        yield finding("warning", "Part of the cluster is hidden", note)


SECTION = Section(findings=_findings)
