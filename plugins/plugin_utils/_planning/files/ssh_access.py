"""Enables the extern step, into which pam_slurm_adopt moves a login. Separate tasks edit the PAM stack."""

from collections.abc import Iterator

from ....module_utils._hostlist import fold
from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import PlannedCluster
from ..hosts import Hosts
from ..needed import RequiredSetting
from ..spec import ClusterSpec
from ..ssh_users import restricted_nodes


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[RequiredSetting]:
    if restricted_nodes(hosts):
        yield RequiredSetting("slurm_restrict_ssh", "PrologFlags", "Contain", is_list_item=True)


def render(cluster: PlannedCluster) -> Iterator[ManagedFile]:
    surveyed = ((host.name, host.survey) for host in restricted_nodes(cluster.hosts))
    if unmanaged := fold(name for name, survey in surveyed if survey and not survey.options.manage_services):
        cluster.warnings.append(
            f"Services are not managed on {unmanaged}, so slurm_restrict_ssh does not change the PAM stack there."
        )
    yield from ()
