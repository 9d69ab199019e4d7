from collections.abc import Iterator

from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import PlannedCluster
from ..hosts import Hosts
from ..layout import lay_out
from ..needed import RequiredSetting
from ..slurm_files import required_action
from ..spec import ClusterSpec

_FILE_NAME = "job_container.conf"
# From this release, the plugin has a new name but reads the same file.
_NAMESPACE_FROM = Release(25, 11)


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[RequiredSetting]:
    if spec.private_tmp:
        if release and release >= _NAMESPACE_FROM:
            yield RequiredSetting("slurm_private_tmp", "NamespaceType", "namespace/tmpfs")
        else:
            yield RequiredSetting("slurm_private_tmp", "JobContainerType", "job_container/tmpfs")
        yield RequiredSetting("slurm_private_tmp", "PrologFlags", "Contain", is_list_item=True)


def render(cluster: PlannedCluster) -> Iterator[ManagedFile]:
    if cluster.spec.private_tmp:
        text = lay_out(f"{_FILE_NAME}.j2", base_path=cluster.spec.private_tmp)
        yield ManagedFile(_FILE_NAME, text, on_change=required_action(_FILE_NAME, cluster.release))
