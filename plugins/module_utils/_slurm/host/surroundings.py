"""What a host's daemons need besides slurm.conf: folders, log rotation, units, PATH and held packages."""

import os
from typing import List

from ..._runner import Runner
from ..conf.slurm_conf import SlurmConf
from ..daemons.daemon import Daemon
from ..daemons.registry import daemons_of
from .changes import HostChange
from .folders import folder_changes
from .holds import hold_changes
from .log_file import path_on
from .logrotate import logrotate_changes
from .options import HostOptions
from .units import configless_unit_changes, unit_changes
from .user_path import path_changes


def daemons_on_slurm_conf(host: HostOptions) -> List[Daemon]:
    return [daemon for daemon in daemons_of(host.roles) if daemon.follows_slurm_conf]


def surroundings_changes(runner: Runner, host: HostOptions, conf: SlurmConf) -> List[HostChange]:
    def path(key: str) -> str:
        return path_on(host, conf.settings.get(key, ""))

    changes = path_changes(runner) + (hold_changes(runner) if host.manage_packages else [])
    for daemon in daemons_on_slurm_conf(host):
        changes += folder_changes([os.path.dirname(path(daemon.log_key))], conf.settings.get("slurmuser", "root"))
        changes += folder_changes([path(daemon.folder_key)], daemon.user(conf.settings))
        changes += logrotate_changes(daemon.name, path(daemon.log_key))
        changes += unit_changes(runner, daemon, daemon.user(conf.settings)) if host.manage_services else []
    return changes + (configless_unit_changes() if host.configless and "compute" in host.roles else [])
