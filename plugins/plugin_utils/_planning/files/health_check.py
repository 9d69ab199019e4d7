from collections.abc import Iterator

from ....module_utils._errors import InputError
from ....module_utils._slurm.host.managed_file import ManagedFile
from ..cluster import Cluster


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    if cluster.spec.health_check:
        raise InputError("slurm_health_check is not built yet.")
    yield from ()
