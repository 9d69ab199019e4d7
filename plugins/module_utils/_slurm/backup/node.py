"""Finds the jobs and the munge key on a node, which a restore must not harm."""

from typing import List, NamedTuple, Optional

from ..host import keys
from ..host.installation import installed_release
from ..host.options import HostOptions
from ..host.running_jobs import jobs_here
from ..host.services import Service
from ..operations.step import StepContext


class NodeFound(NamedTuple):
    running: List[int]  # the jobs with a step that has a process
    known: List[int]  # also includes ended jobs that are not yet reported to the controller
    release: str
    key_digest: Optional[str]  # of a munge key that slurmd is using
    name: str = ""


def inspect_node(step: StepContext, host: HostOptions) -> NodeFound:
    running, known = jobs_here()
    runner = host.runner()
    is_in_use = known or (runner.find("systemctl") and Service(runner, "slurmd").is_active())
    key = keys.current_key() if is_in_use else None
    release = installed_release(runner, "slurmd") if is_in_use else None
    return NodeFound(running, known, str(release or ""), keys.digest(key) if key else None, host.name)
