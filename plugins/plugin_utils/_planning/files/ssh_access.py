"""pam_slurm_adopt puts a login into its job's extern step. The PAM stack has steps of its own."""

from collections.abc import Iterator

from ....module_utils._hostlist import fold
from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import Cluster
from ..hosts import Hosts
from ..needed import Needed
from ..spec import ClusterSpec
from ..ssh_users import restricted_nodes


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[Needed]:
    if restricted_nodes(hosts):
        yield Needed("slurm_restrict_ssh", "PrologFlags", "Contain", is_one_of_many=True)


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    surveyed = ((host.name, host.survey) for host in restricted_nodes(cluster.hosts))
    if unmanaged := fold(name for name, survey in surveyed if survey and not survey.options.manage_services):
        cluster.warnings.append(f"slurm_restrict_ssh leaves the PAM stack of {unmanaged} alone, with its services.")
    yield from ()
