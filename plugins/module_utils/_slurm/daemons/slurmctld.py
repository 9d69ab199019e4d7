from .daemon import Daemon

SLURMCTLD = Daemon(
    "slurmctld",
    roles=("primary", "backup"),
    packages={"SchedMD": "slurm-smd-slurmctld", "Debian": "slurmctld", "RPM": "slurm-slurmctld"},
    # A backup in standby serves nobody, and only a restart is sure to give it every change.
    reloads=False,
    # Or a backup would take over.
    on_restart_all="stop",
    user_key="slurmuser",
    log_key="slurmctldlogfile",
    folder_key="statesavelocation",
    notifies_systemd=True,
)
