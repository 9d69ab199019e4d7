from collections.abc import Iterator

from ....module_utils._slurm.host.managed_file import ManagedFile
from ..cluster import Cluster


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    yield ManagedFile("slurm.conf", cluster.lines.text())
