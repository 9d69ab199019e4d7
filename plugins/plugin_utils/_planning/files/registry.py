"""Lists the renderers. Each is a module in this folder whose `render` yields any number of managed files.

A renderer may also have `settings(spec, hosts, release)`, which yields the slurm.conf settings that its files need.
"""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from ....module_utils._errors import InputError
from ....module_utils._slurm.host.managed_file import ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import PlannedCluster
from ..hosts import Hosts
from ..needed import RequiredSetting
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


def needed_settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> list[RequiredSetting]:
    return [
        item for module in _modules() if hasattr(module, "settings") for item in module.settings(spec, hosts, release)
    ]


def render_files(cluster: PlannedCluster) -> list[ManagedFile]:
    files: dict[str, ManagedFile] = {}
    for file in (file for module in _modules() for file in module.render(cluster)):
        if files.setdefault(file.name, file) is not file:
            raise InputError(
                f'The entry "{file.name}" of slurm_files: another variable already generates that file. Keep one.'
            )
    return list(files.values())


def _modules() -> Iterator[ModuleType]:
    return (import_module(f".{name}", __package__) for name in RENDERERS)
