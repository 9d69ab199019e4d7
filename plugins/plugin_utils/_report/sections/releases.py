"""Nodes that run a different Slurm release than the controller."""

from collections.abc import Iterator

from .. import words
from ..schema.document import ClusterReport, Finding
from ..section import Section, finding


def _findings(cluster: ClusterReport, now: int) -> Iterator[Finding]:
    slurm = cluster["slurm"]
    for other in slurm.get("other_releases", ()) if slurm else ():
        yield finding(
            "warning",
            f"Mixed releases: {words.count(other['count'], 'node')} with Slurm {other['release']}",
            f"{words.short(other['hostlist'], 200)} last registered with that, and the controller has "
            f"{slurm and slurm['version']}. Run upgrade.yml for them.",
        )


SECTION = Section(findings=_findings)
