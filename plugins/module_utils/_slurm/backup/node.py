"""Finds the jobs and the munge key on a node, which a restore must not harm."""

import contextlib
import os
import re
from typing import Dict, List, NamedTuple, Optional, Tuple

from ..host import keys
from ..host.installation import installed_release
from ..host.options import HostOptions
from ..host.services import Service
from ..operations.step import StepContext

_STEP = re.compile(rb"slurmstepd: \[([0-9]+)\.(\w+)")


class NodeFound(NamedTuple):
    running: List[int]  # the jobs with a step that has a process
    known: List[int]  # also includes ended jobs that are not yet reported to the controller
    release: str
    key_digest: Optional[str]  # of a munge key that slurmd is using


def inspect_node(step: StepContext, host: HostOptions) -> NodeFound:
    running, known = jobs_here()
    runner = host.runner()
    is_in_use = known or (runner.find("systemctl") and Service(runner, "slurmd").is_active())
    key = keys.current_key() if is_in_use else None
    release = installed_release(runner, "slurmd") if is_in_use else None
    return NodeFound(running, known, str(release or ""), keys.digest(key) if key else None)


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
