from .daemon import Daemon

SLURMD = Daemon(
    "slurmd",
    roles=("compute",),
    packages={"SchedMD": "slurm-smd-slurmd", "Debian": "slurmd", "RPM": "slurm-slurmd"},
    reloads=True,
    on_restart_all="restart",
    user_key="slurmduser",
    log_key="slurmdlogfile",
    folder_key="slurmdspooldir",
    notifies_systemd=True,
    unit_lines=(
        "# Jobs outlive slurmd, inherit its limits, and get cgroups of its making.",
        "KillMode=process",
        "LimitMEMLOCK=infinity",
        "LimitSTACK=infinity",
        "Delegate=yes",
    ),
)
