"""What there is to know of one of Slurm's daemons."""

from typing import Mapping, NamedTuple, Tuple

# The inventory group that gives a host each role. Of slurm_controller, the first is the primary.
ROLE_GROUPS = {
    "primary": "slurm_controller",
    "backup": "slurm_controller",
    "database": "slurm_database",
    "compute": "slurm_compute",
    "login": "slurm_login",
    "rest": "slurm_rest",
}


class Daemon(NamedTuple):
    name: str  # of its program and of its systemd unit
    roles: Tuple[str, ...]  # of the hosts that run it
    packages: Mapping[str, str]  # by vendor: SchedMD and Debian for apt, RPM for dnf
    # Whether it is started on slurm.conf and brought onto each change of it. Otherwise a role of its own does that.
    follows_slurm_conf: bool = True
    # Whether SIGHUP, and `scontrol reconfigure`, give it whatever a reconfigure gives the primary controller.
    reloads: bool = False
    # When all daemons restart: `stop` before the primary controller does, or `restart` while that is down.
    on_restart_all: str = ""
    # The keys of slurm.conf, in lower case, that name its user, its log and the folder that it keeps its state in.
    user_key: str = ""
    log_key: str = ""
    folder_key: str = ""
    default_user: str = "root"
    # For the unit that is written where no package has brought one.
    arguments: str = "-D -s"
    notifies_systemd: bool = False
    after: Tuple[str, ...] = ()
    unit_lines: Tuple[str, ...] = ()

    def user(self, settings: Mapping[str, str]) -> str:
        return settings.get(self.user_key, self.default_user)
