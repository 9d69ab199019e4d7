"""Reports data that PrivateData hides from the user, or that the controller did not return."""

from collections.abc import Iterator

from ..schema.document import ClusterReport, Finding
from ..section import Section, finding


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    for note in cluster["slurm"]["notes"] if cluster["slurm"] else ():
        yield finding("warning", "Part of the cluster is not shown", note)


SECTION = Section(findings=_findings)
