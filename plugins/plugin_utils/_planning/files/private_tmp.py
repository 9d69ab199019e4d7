from collections.abc import Iterator

from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import Cluster
from ..hosts import Hosts
from ..layout import lay_out
from ..needed import Needed
from ..slurm_files import least_action
from ..spec import ClusterSpec

_FILE_NAME = "job_container.conf"
# The plugin has another name from here on, and the same file.
_NAMESPACE_FROM = Release(25, 11)


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[Needed]:
    if spec.private_tmp:
        if release and release >= _NAMESPACE_FROM:
            yield Needed("slurm_private_tmp", "NamespaceType", "namespace/tmpfs")
        else:
            yield Needed("slurm_private_tmp", "JobContainerType", "job_container/tmpfs")
        yield Needed("slurm_private_tmp", "PrologFlags", "Contain", is_one_of_many=True)


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    if cluster.spec.private_tmp:
        text = lay_out(f"{_FILE_NAME}.j2", base_path=cluster.spec.private_tmp)
        yield ManagedFile(_FILE_NAME, text, on_change=least_action(_FILE_NAME, cluster.release))
