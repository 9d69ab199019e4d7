"""The description of one Slurm daemon."""

from typing import Mapping, NamedTuple, Tuple

# The inventory group that gives a host each role. The first host of slurm_controller is the primary.
ROLE_GROUPS = {
    "primary": "slurm_controller",
    "backup": "slurm_controller",
    "database": "slurm_database",
    "compute": "slurm_compute",
    "login": "slurm_login",
    "rest": "slurm_rest",
}


class Daemon(NamedTuple):
    name: str  # the name of the program and of the systemd unit
    roles: Tuple[str, ...]  # the roles of the hosts that run the daemon
    packages: Mapping[str, str]  # by vendor: SchedMD and Debian for apt, RPM for dnf
    # Whether the daemon is started with slurm.conf and gets each change of it. Otherwise its own role manages it.
    follows_slurm_conf: bool = True
    # Whether SIGHUP or `scontrol reconfigure` applies every change that a reconfigure applies on the primary.
    reloads: bool = False
    # When all daemons restart: `stop` before the primary controller stops, or `restart` while the primary is down.
    on_restart_all: str = ""
    # The keys of slurm.conf, in lower case, for the daemon's user, log file and state folder.
    user_key: str = ""
    log_key: str = ""
    folder_key: str = ""
    default_user: str = "root"
    # These fields are for the systemd unit that we write if no package provides one.
    arguments: str = "-D -s"
    notifies_systemd: bool = False
    after: Tuple[str, ...] = ()
    unit_lines: Tuple[str, ...] = ()

    def user(self, settings: Mapping[str, str]) -> str:
        return settings.get(self.user_key, self.default_user)
