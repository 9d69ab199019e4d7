from .daemon import Daemon

SLURMCTLD = Daemon(
    "slurmctld",
    roles=("primary", "backup"),
    packages={"SchedMD": "slurm-smd-slurmctld", "Debian": "slurmctld", "RPM": "slurm-slurmctld"},
    # A backup in standby serves no requests, and only a restart is sure to apply every change.
    reloads=False,
    # Otherwise a backup would take over when the primary stops.
    on_restart_all="stop",
    user_key="slurmuser",
    log_key="slurmctldlogfile",
    folder_key="statesavelocation",
    notifies_systemd=True,
)
