"""Finds the jobs that run on this node, without asking Slurm."""

import contextlib
import os
import re
from typing import Dict, List, Tuple

_STEP = re.compile(rb"slurmstepd: \[([0-9]+)\.(\w+)")


def jobs_here(proc: str = "/proc") -> Tuple[List[int], List[int]]:
    """Read the process table, because slurmd may be stopped and Slurm's commands may have no slurm.conf."""
    steps: Dict[str, Tuple[int, bytes]] = {}
    parents = set()
    for pid in filter(str.isdecimal, os.listdir(proc)):
        with contextlib.suppress(OSError):
            with open(f"{proc}/{pid}/stat", "rb") as stat, open(f"{proc}/{pid}/cmdline", "rb") as title:
                state, parent = stat.read().rpartition(b")")[2].split()[:2]
                step = _STEP.match(title.read(100))
            if state != b"Z":
                parents.add(parent.decode())
            # Any user can give a process that title.
            if step and os.stat(f"{proc}/{pid}").st_uid == os.geteuid():
                steps[pid] = int(step.group(1)), step.group(2)
    # The extern step has a `sleep` for as long as the allocation lasts, also after the script has ended.
    batch = {job for job, name in steps.values() if name == b"batch"}
    running = {job for pid, (job, name) in steps.items() if pid in parents and not (name == b"extern" and job in batch)}
    return sorted(running), sorted({job for job, _ in steps.values()})
