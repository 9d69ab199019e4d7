import re
from typing import Dict, Mapping

from .daemon import Daemon

SLURMDBD = Daemon(
    "slurmdbd",
    roles=("database",),
    packages={"SchedMD": "slurm-smd-slurmdbd", "Debian": "slurmdbd", "RPM": "slurm-slurmdbd"},
    follows_slurm_conf=False,
    user_key="slurmuser",
    after=("mariadb.service", "mysql.service"),
)
_OUTSIDE_EFFECTS = re.compile(
    r"archive\w*|purge\w*|\w+purge|dbd(addr|backuphost)|auth(type|alt\w*)|tls\w*|cert\w*|debuglevel\w*"
)


def without_outside_effects(settings: Mapping[str, str]) -> Dict[str, str]:
    """Leave out the settings that would purge, archive, run a script, or need a key from the site's folder."""
    return {key: value for key, value in settings.items() if not _OUTSIDE_EFFECTS.fullmatch(key)}
