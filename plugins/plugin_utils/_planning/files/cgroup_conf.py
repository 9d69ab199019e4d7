from collections.abc import Iterator

from ....module_utils._slurm.host.managed_file import ManagedFile
from ..cluster import Cluster
from ..layout import lay_out
from ..values import lines_of, settings_of


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    """Without defaults or settings of the site's, each host keeps the file that it has."""
    own = cluster.spec.cgroup_config
    defaults = settings_of(cluster.profile.cgroup_settings(own) if cluster.spec.use_defaults else {}, "The defaults")
    if settings := dict(sorted({**defaults, **own}.items())):
        yield ManagedFile("cgroup.conf", lay_out("cgroup.conf.j2", settings=lines_of(settings)))
