"""The managed files. Each name is a module beside this one, whose `render` gives any number of them."""

from importlib import import_module

from ....module_utils._slurm.host.managed_file import ManagedFile
from ..cluster import Cluster

RENDERERS = (
    "slurm_conf",
    "gres_conf",
    "cgroup_conf",
)


def render_files(cluster: Cluster) -> list[ManagedFile]:
    return [file for name in RENDERERS for file in import_module(f".{name}", __package__).render(cluster)]
