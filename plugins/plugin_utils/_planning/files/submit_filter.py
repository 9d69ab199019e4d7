from collections.abc import Iterator

from ....module_utils._slurm.host.managed_file import NOTHING, ManagedFile
from ....module_utils._slurm.settings import Release
from ....module_utils._slurm.trial.submit_filter import FILE_NAME
from ..cluster import Cluster
from ..hosts import Hosts
from ..needed import Needed
from ..spec import ClusterSpec


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[Needed]:
    if spec.job_submit_lua is not None:
        yield Needed("slurm_job_submit_lua", "JobSubmitPlugins", "lua", is_one_of_many=True)


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    """slurmctld loads it again at the first job after it has changed."""
    if cluster.spec.job_submit_lua is not None:
        yield ManagedFile(FILE_NAME, cluster.spec.job_submit_lua, roles=("primary", "backup"), on_change=NOTHING)
