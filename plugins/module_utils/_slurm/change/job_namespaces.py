"""Checks changes to the private /tmp of running jobs. A rehearsal starts no job step, so it misses them."""

import re
from typing import List, Optional, Tuple

from ..conf.namespaces import file_of
from ..situation import Situation
from .compare import Parsed
from .losses import named_jobs

_BASE_PATH = re.compile(r"^[^#\n]*?(?<!auto)(?<!auto_)base_?path\s*[=:]\s*(\S+)", re.IGNORECASE | re.MULTILINE)


def namespace_refusals(before: Situation, old: Parsed, new: Parsed) -> List[str]:
    running, was, now = _running_jobs(before), _namespaces(old), _namespaces(new)
    # The paths in an unmanaged file are unknown, and the collection does not change them.
    is_moved = was and now and (was[0] != now[0] or (was[1] and now[1] and not set(was[1]) <= set(now[1])))
    if not running or not now or (was and not is_moved):
        return []
    return [
        f"A private /tmp would be {'moved' if was else 'turned on'} under {running}. Every later srun in a running job "
        "would fail. Let the jobs end first, for example with a maintenance window in slurm_reservations."
    ]


def namespace_warnings(before: Situation, old: Parsed, new: Parsed) -> List[str]:
    running = _running_jobs(before) if _namespaces(old) and not _namespaces(new) else ""
    return [f"Later steps of {running} get the node's /tmp instead of the job's private /tmp."] if running else []


def _running_jobs(before: Situation) -> str:
    jobs = [job for job in before.jobs.values() if job.is_running]
    return named_jobs(jobs) if jobs else ""


def _namespaces(parsed: Parsed) -> Optional[Tuple[str, List[str]]]:
    """Return the name of the plugin's configuration file, and the base paths in that file."""
    settings = parsed.conf.settings
    name = file_of(settings, "namespacetype" if settings.get("namespacetype") else "jobcontainertype")
    return (name, _BASE_PATH.findall(parsed.others.get(name) or "")) if name else None
