"""The programs that slurm.conf names. Slurm starts without them, and then drains each node that a job comes to."""

import os
from typing import Collection, List, Optional, Sequence

from ..conf.keys import spelt
from ..conf.slurm_conf import SlurmConf

_ON_NODES = ("prolog", "epilog", "taskprolog", "taskepilog", "healthcheckprogram", "unkillablestepprogram")
_ON_CONTROLLERS = (
    *("prologslurmctld", "epilogslurmctld", "resvprolog", "resvepilog"),
    *("resumeprogram", "resumefailprogram", "suspendprogram", "slurmctldprimaryonprog", "slurmctldprimaryoffprog"),
)
_BY_ROLE = {"compute": _ON_NODES, "primary": _ON_CONTROLLERS, "backup": _ON_CONTROLLERS}


def missing_programs(
    roles: Sequence[str], new: SlurmConf, old: Optional[SlurmConf], planned: Collection[str]
) -> List[str]:
    """Of those that are new on this host. `planned` has the paths that the run will write."""
    refusals = []
    for key in dict.fromkeys(key for role in roles for key in _BY_ROLE.get(role, ())):
        for path in new.values(key):
            # A pattern may match nothing, and a name without a folder is sent by the controller.
            is_own_file = os.path.isabs(path) and not set("*?[").intersection(path)
            if not is_own_file or path in planned or (old and path in old.values(key)):
                continue
            if not os.path.isfile(path):
                refusals.append(f"{spelt(key)} is {path}, which is not on this host. Put it there first.")
            elif not os.stat(path).st_mode & 0o111:
                refusals.append(f"{spelt(key)} is {path}, which is not executable here. Give it the mode 0755.")
    return refusals
