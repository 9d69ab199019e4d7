"""Holds Slurm's packages during system updates, because Slurm's daemons must be upgraded in order."""

from typing import List

from ..._runner import Runner
from .changes import HostChange
from .packages import manager_for, this_family


def hold_changes(runner: Runner) -> List[HostChange]:
    os_family = this_family()
    manager = manager_for(runner, os_family, None) if os_family else None
    names = manager.unheld() if manager else []
    return [HostChange(f"hold {', '.join(names)}", manager.hold)] if manager and names else []
