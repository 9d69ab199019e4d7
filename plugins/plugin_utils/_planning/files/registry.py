"""The managed files. Each name is a module beside this one, whose `render` gives any number of them.

It may also have `settings(spec, hosts, release)`, which gives what they need in slurm.conf.
"""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from ....module_utils._errors import InputError
from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import Cluster
from ..hosts import Hosts
from ..needed import Needed
from ..spec import ClusterSpec

RENDERERS = (
    "slurm_conf",
    "gres_conf",
    "cgroup_conf",
    "topology_conf",
    "private_tmp",
    "prolog_and_epilog",
    "submit_filter",
    "health_check",
    "ssh_access",
    "rest_api",
    "listed",
)


def needed_settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> list[Needed]:
    return [
        item for module in _modules() if hasattr(module, "settings") for item in module.settings(spec, hosts, release)
    ]


def render_files(cluster: Cluster) -> list[ManagedFile]:
    files: dict[str, ManagedFile] = {}
    for file in (file for module in _modules() for file in module.render(cluster)):
        if files.setdefault(file.name, file) is not file:
            raise InputError(
                f'The entry "{file.name}" of slurm_files: another variable has the collection write that. Keep one.'
            )
    return list(files.values())


def _modules() -> Iterator[ModuleType]:
    return (import_module(f".{name}", __package__) for name in RENDERERS)
