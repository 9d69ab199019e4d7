"""What the inventory says of one host, as every internal module of the role slurm takes it."""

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
    jwt_keys: Sequence[str] = ()  # the path at which its slurmctld reads the JWT key, then that of its slurmdbd
    is_retired: bool = False  # it then has no role, but for `compute` while it has jobs

    @property
    def is_managed(self) -> bool:
        """Whether more than its files is."""
        return self.manage_packages or self.manage_services

    @property
    def has_left(self) -> bool:
        """Whether it is retired, and has no more part in the cluster's changes."""
        return self.is_retired and not self.roles

    @property
    def manages_slurmdbd(self) -> bool:
        return self.is_managed and "database" in self.roles

    @property
    def fetches_files(self) -> bool:
        """Whether its slurmd gets Slurm's files from the controller."""
        return self.configless and self.roles == ["compute"]

    def runner(self) -> Runner:
        return Runner(self.bin_dir, self.timeout, called=OptionNames(bin_dir="slurm_bin_dir", timeout="slurm_timeout"))
