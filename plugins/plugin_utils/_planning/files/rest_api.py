"""slurmrestd needs JWT in slurm.conf. The key is no managed file, since it is made once and never replaced."""

from collections.abc import Iterator

from ....module_utils._hostlist import fold
from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import Cluster
from ..hosts import Hosts
from ..needed import Needed
from ..rest import controllers_settings, has_rest
from ..spec import ClusterSpec


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[Needed]:
    if has_rest(hosts.groups):
        yield from controllers_settings(spec.config)


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    found = [host.survey.options for host in cluster.hosts.by_name.values() if host.survey]
    if names := fold(host.name for host in found if "rest" in host.roles and not host.manage_services):
        cluster.warnings.append(f"Services are not managed on {names}, so starting slurmrestd is left to you.")
    if holders := [host for host in found if host.jwt_keys and not host.is_managed]:
        cluster.warnings.append(
            f"Only files are managed on {fold(host.name for host in holders)}, so the JWT key is left to you. "
            f"Slurm does not start without it, at {holders[0].jwt_keys[0]}."
        )
    yield from ()
