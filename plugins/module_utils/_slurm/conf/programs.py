"""The settings of slurm.conf that name a program, and the hosts that run each."""

from typing import Iterable, List, Tuple

from .slurm_conf import SlurmConf

_ON_NODES = ("prolog", "epilog", "taskprolog", "taskepilog", "healthcheckprogram", "unkillablestepprogram")
_ON_CONTROLLERS = (
    *("prologslurmctld", "epilogslurmctld", "resvprolog", "resvepilog"),
    *("resumeprogram", "resumefailprogram", "suspendprogram", "slurmctldprimaryonprog", "slurmctldprimaryoffprog"),
)
BY_ROLE = {"compute": _ON_NODES, "primary": _ON_CONTROLLERS, "backup": _ON_CONTROLLERS}


def programs_of(conf: SlurmConf, roles: Iterable[str]) -> List[Tuple[str, str]]:
    """Return the key and path of each program that a host with these roles runs."""
    keys = dict.fromkeys(key for role in roles for key in BY_ROLE.get(role, ()))
    return [(key, path) for key in keys for path in conf.values(key)]
