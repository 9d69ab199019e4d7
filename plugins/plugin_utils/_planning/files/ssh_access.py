"""pam_slurm_adopt puts a login into its job's extern step. The PAM stack is no managed file: it has steps of its own."""

from collections.abc import Iterator

from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import Cluster
from ..hosts import Hosts
from ..needed import Needed
from ..spec import ClusterSpec
from ..values import flag


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[Needed]:
    name = "slurm_restrict_ssh"
    if any(flag({name: host.restricts_ssh}, name, False) for host in hosts.of("slurm_compute") if host.restricts_ssh):
        yield Needed(name, "PrologFlags", "Contain", is_one_of_many=True)


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    yield from ()
