from .daemon import Daemon

SLURMDBD = Daemon(
    "slurmdbd",
    roles=("database",),
    packages={"SchedMD": "slurm-smd-slurmdbd", "Debian": "slurmdbd", "RPM": "slurm-slurmdbd"},
    follows_slurm_conf=False,
    user_key="slurmuser",
    after=("mariadb.service", "mysql.service"),
)
