"""Slurm's daemons. Each is registered by its import, because Ansible sends a target only explicit imports."""

from typing import Dict, Iterable, List

from .daemon import Daemon
from .slurmctld import SLURMCTLD  # noqa: F401
from .slurmd import SLURMD  # noqa: F401
from .slurmdbd import SLURMDBD  # noqa: F401
from .slurmrestd import SLURMRESTD  # noqa: F401

DAEMONS = {value.name: value for value in list(globals().values()) if isinstance(value, Daemon)}


def daemons_of(roles: Iterable[str]) -> List[Daemon]:
    own = set(roles)
    return [daemon for daemon in DAEMONS.values() if own.intersection(daemon.roles)]


def daemon_packages(vendor: str) -> Dict[str, str]:
    return {name: daemon.packages[vendor] for name, daemon in DAEMONS.items()}
