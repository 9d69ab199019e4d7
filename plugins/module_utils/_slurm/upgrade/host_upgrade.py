"""The input and the result of one upgrade stage on a host."""

import os
from typing import Mapping, NamedTuple, Optional, Sequence

from ..._errors import InputError
from ..._runner import Runner
from ..client import SlurmClient
from ..host.options import HostOptions
from ..host.package_manager import PackageManager, Repository
from ..host.packages import manager_for, this_family
from ..settings import Release, parse_release
from .workspace import Workspace

_A_WEEK = 7 * 86400


class UpgradeOptions(NamedTuple):
    version: str
    timeout: int  # the seconds for SlurmdTimeout and SlurmctldTimeout
    accept_losses: bool
    without_old_packages: bool
    cluster: str = ""  # in lower case, as in the database

    @property
    def release(self) -> Release:
        return parse_release(self.version)


class HostUpgrade(NamedTuple):
    host: HostOptions
    options: UpgradeOptions
    workspace: Workspace
    repository: Optional[Repository]
    package_names: Mapping[str, str]

    @property
    def runner(self) -> Runner:
        return self.host.runner()

    @property
    def long_runner(self) -> Runner:
        """For commands whose duration depends on the size of the database."""
        return self.host._replace(timeout=_A_WEEK).runner()

    @property
    def slurm_conf(self) -> str:
        return os.path.join(self.host.config_dir, "slurm.conf")

    @property
    def slurm(self) -> SlurmClient:
        """Works only on a controller."""
        return SlurmClient(self.runner).using(self.slurm_conf)

    @property
    def is_core(self) -> bool:
        """Whether the host runs slurmctld or slurmdbd."""
        return not {"primary", "backup", "database"}.isdisjoint(self.host.roles)

    def manager(self) -> PackageManager:
        os_family = this_family()
        if not os_family:
            raise InputError("it has neither apt nor dnf. Upgrade the host by following SchedMD's guide.")
        return manager_for(self.runner, os_family, self.repository)


class Answer(NamedTuple):
    error: str = ""
    notes: Sequence[str] = ()  # for the summary
    warnings: Sequence[str] = ()
    # The survey sets the next fields.
    release: str = ""  # empty where there is no Slurm
    needs_upgrade: bool = False
    has_old_packages: bool = True
    node_releases: Mapping[str, str] = {}  # from the primary: a hostlist for each release
    slurmdbd_release: str = ""
    other_clusters: Mapping[str, int] = {}  # the protocol version of each other cluster on that slurmdbd
    led_cluster: str = ""  # the cluster whose primary controller this host is, according to its own slurm.conf
    backup: str = ""  # the name of the backup that was taken
    # Whether the new release has done work that a rollback would lose: `yes`, `no`, or empty if unknown.
    has_scheduled: str = ""
