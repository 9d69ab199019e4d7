from collections.abc import Iterator

from ....module_utils._slurm.host.managed_file import NOTHING, ManagedFile
from ....module_utils._slurm.settings import Release
from ....module_utils._slurm.trial.submit_filter import FILE_NAME
from ..cluster import PlannedCluster
from ..hosts import Hosts
from ..needed import RequiredSetting
from ..spec import ClusterSpec


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[RequiredSetting]:
    if spec.job_submit_lua is not None:
        yield RequiredSetting("slurm_job_submit_lua", "JobSubmitPlugins", "lua", is_list_item=True)


def render(cluster: PlannedCluster) -> Iterator[ManagedFile]:
    """No reconfigure is needed: slurmctld reloads a changed script when the next job is submitted."""
    if cluster.spec.job_submit_lua is not None:
        yield ManagedFile(FILE_NAME, cluster.spec.job_submit_lua, roles=("primary", "backup"), on_change=NOTHING)
