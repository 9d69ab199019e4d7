from collections.abc import Iterator

from ....module_utils._slurm.host.managed_file import ManagedFile
from ..cluster import PlannedCluster
from ..layout import lay_out


def render(cluster: PlannedCluster) -> Iterator[ManagedFile]:
    yield ManagedFile("gres.conf", lay_out("gres.conf.j2", lines=cluster.gres_lines))
