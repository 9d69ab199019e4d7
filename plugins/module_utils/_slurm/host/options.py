"""One host's inventory options, as passed to the steps that run on the host."""

import platform
from typing import List, NamedTuple, Optional, Sequence

from ..._errors import OptionNames
from ..._runner import Runner


class HostOptions(NamedTuple):
    name: str  # as Slurm knows it
    roles: List[str]
    config_dir: str
    bin_dir: Optional[str]
    timeout: int
    configless: bool = False
    adopt: bool = False
    manage_packages: bool = False
    manage_services: bool = False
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

    def own_names(self) -> List[str]:
        """Return the names by which Slurm's files may mean this host. Call this only on the host itself."""
        return [self.name, platform.node(), platform.node().partition(".")[0]]

    def runner(self) -> Runner:
        return Runner(self.bin_dir, self.timeout, called=OptionNames(bin_dir="slurm_bin_dir", timeout="slurm_timeout"))
