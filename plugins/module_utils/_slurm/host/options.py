"""One host's inventory options, as passed to every internal module of the slurm role."""

from typing import List, NamedTuple, Optional, Sequence

from ..._errors import OptionNames
from ..._runner import Runner

HOST_OPTION = {
    "type": "dict",
    "required": True,
    "options": {
        "name": {"type": "str", "required": True},
        "roles": {"type": "list", "elements": "str", "required": True},
        "config_dir": {"type": "path", "required": True},
        "bin_dir": {"type": "path"},
        "timeout": {"type": "int", "required": True},
        "configless": {"type": "bool", "required": True},
        "adopt": {"type": "bool", "required": True},
        "manage_packages": {"type": "bool", "required": True},
        "manage_services": {"type": "bool", "required": True},
        "rest_address": {"type": "str", "default": ""},
        "jwt_keys": {"type": "list", "elements": "str", "default": [], "no_log": False},
        "is_retired": {"type": "bool", "default": False},
    },
}


class HostOptions(NamedTuple):
    name: str  # as Slurm knows it
    roles: List[str]
    config_dir: str
    bin_dir: Optional[str]
    timeout: int
    configless: bool
    adopt: bool
    manage_packages: bool
    manage_services: bool
    rest_address: str = ""  # HOST:PORT, on a host that runs slurmrestd
    jwt_keys: Sequence[str] = ()  # the JWT key paths of the host's slurmctld and slurmdbd, in that order
    is_retired: bool = False  # a retired host has no role, except `compute` while it has jobs

    @property
    def is_managed(self) -> bool:
        """Whether packages or services are managed, and not only files."""
        return self.manage_packages or self.manage_services

    @property
    def has_left(self) -> bool:
        """Whether the host is retired and no longer takes part in the cluster's changes."""
        return self.is_retired and not self.roles

    @property
    def manages_slurmdbd(self) -> bool:
        return self.is_managed and "database" in self.roles

    @property
    def fetches_files(self) -> bool:
        """Whether the host's slurmd gets Slurm's files from the controller."""
        return self.configless and self.roles == ["compute"]

    def runner(self) -> Runner:
        return Runner(self.bin_dir, self.timeout, called=OptionNames(bin_dir="slurm_bin_dir", timeout="slurm_timeout"))
