"""Finds pending jobs that need more licences than a change leaves. They survive a rehearsal, so it misses them."""

from typing import Dict, List

from ..licenses import license_counts
from ..situation import Situation
from .compare import Parsed
from .difference import Change
from .live import reaching_controller
from .losses import named_jobs
from .primary import Primary


def license_refusals(primary: Primary, change: Change, before: Situation) -> List[str]:
    old, new = _totals(change.olds[0] or change.new), _totals(change.new)
    lowered = sorted(name for name, count in old.items() if new.get(name, 0) < count)
    if not lowered:
        return []
    with reaching_controller(primary, change) as slurm:
        needs = {
            number: dict(license_counts(text)) for number, text in (slurm.pending_licenses() if slurm else {}).items()
        }
    refusals = []
    for name in lowered:
        stranded = (number for number, counts in needs.items() if new.get(name, 0) < counts.get(name, 0) <= old[name])
        jobs = {number: before.jobs[number] for number in stranded if number in before.jobs}
        consequence = "wait for good" if name in new else "start without it"
        if jobs:
            refusals.append(
                f"The licence {name} would go from {old[name]} to {new.get(name, 0)}, and "
                f"{named_jobs(jobs.values())} would {consequence}."
            )
    return refusals


def _totals(parsed: Parsed) -> Dict[str, int]:
    totals: Dict[str, int] = {}
    for name, count in license_counts(parsed.conf.settings.get("licenses", "")):
        totals[name] = totals.get(name, 0) + count
    return totals
