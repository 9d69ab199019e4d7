from collections.abc import Iterator

from ....module_utils._slurm.host.managed_file import ManagedFile
from ..cluster import PlannedCluster


def render(cluster: PlannedCluster) -> Iterator[ManagedFile]:
    yield ManagedFile("slurm.conf", cluster.lines.text())
