"""Enables JWT for slurmrestd. The key is not a managed file, because it is created once and never replaced."""

from collections.abc import Iterator

from ....module_utils._hostlist import fold
from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import PlannedCluster
from ..hosts import Hosts
from ..needed import RequiredSetting
from ..rest import controller_jwt_settings, has_rest
from ..spec import ClusterSpec


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[RequiredSetting]:
    if has_rest(hosts.groups):
        yield from controller_jwt_settings(spec.config)


def render(cluster: PlannedCluster) -> Iterator[ManagedFile]:
    found = [host.survey.options for host in cluster.hosts.by_name.values() if host.survey]
    if names := fold(host.name for host in found if "rest" in host.roles and not host.manage_services):
        cluster.warnings.append(f"Services are not managed on {names}, so start slurmrestd yourself.")
    if holders := [host for host in found if host.jwt_keys and not host.is_managed]:
        cluster.warnings.append(
            f"Only files are managed on {fold(host.name for host in holders)}, so install the JWT key yourself. Slurm "
            f"does not start without the key at {holders[0].jwt_keys[0]}."
        )
    yield from ()
