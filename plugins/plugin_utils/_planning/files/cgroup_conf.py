from collections.abc import Iterator

from ....module_utils._slurm.host.managed_file import ManagedFile
from ..cluster import PlannedCluster
from ..layout import lay_out
from ..values import lines_of, settings_of


def render(cluster: PlannedCluster) -> Iterator[ManagedFile]:
    """If there are no defaults and no site settings, each host keeps its existing file."""
    site_settings = cluster.spec.cgroup_config
    defaults = settings_of(
        cluster.profile.cgroup_settings(site_settings) if cluster.spec.use_defaults else {}, "The defaults"
    )
    if settings := dict(sorted({**defaults, **site_settings}.items())):
        yield ManagedFile("cgroup.conf", lay_out("cgroup.conf.j2", settings=lines_of(settings)))
