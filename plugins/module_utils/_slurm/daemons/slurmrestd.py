from .daemon import Daemon

SLURMRESTD = Daemon(
    "slurmrestd",
    roles=("rest",),
    packages={"SchedMD": "slurm-smd-slurmrestd", "Debian": "slurmrestd", "RPM": "slurm-slurmrestd"},
    # slurmrestd refuses to run as root, as SlurmUser and as nobody.
    default_user="slurmrestd",
    # host/slurmrestd.py sets the arguments in a systemd drop-in.
    arguments="",
)
