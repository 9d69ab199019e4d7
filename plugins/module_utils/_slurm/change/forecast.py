"""What a change will do to jobs after slurmctld has loaded it, once the scheduler and the timers run."""

import time
from typing import List, NamedTuple, Sequence

from ..._wording import short_list
from ..host.managed_file import NOTHING
from ..job_requests import JobRequest
from ..trial.scheduling import WITHOUT_AN_ACCOUNT
from .difference import Change
from .live import reaching_controller
from .losses import NONE_AT_RISK, AtRisk, named_jobs
from .manual_settings import undone_settings
from .overtime import overtime_refusals, shortens_overtime
from .prediction import Prediction, side_before
from .preemption import changes_preemption, preemption_refusals
from .primary import Primary
from .queue_preview import may_reorder, preview_queue
from .stranding import find_stranded, may_strand, with_reasons

_MAX_SETTINGS = 30


class Forecast(NamedTuple):
    refusals: Sequence[str] = ()
    notes: Sequence[str] = ()  # lines of the summary
    warnings: Sequence[str] = ()


class Scope(NamedTuple):
    exempt: AtRisk = NONE_AT_RISK  # what the change loses anyway, or what slurm_allow permits it to lose
    allows_enforcement: bool = False
    previews_queue: bool = False


def forecast(primary: Primary, change: Change, prediction: Prediction, scope: Scope) -> Forecast:
    old, before = change.olds[0], prediction.before
    if not (old and before):
        return Forecast(change.accounts.refusals)
    undone = undone_settings(change, prediction) if change.action.kind != NOTHING else []
    named = f"The change undoes what was set with scontrol: {short_list(undone, _MAX_SETTINGS)}."
    warnings = [f"{named} To keep a setting, add it to the inventory."] if undone else []
    asks_scheduler, previews = may_strand(change) or bool(undone), scope.previews_queue and may_reorder(change)
    has_jobs = any(not job.has_ended for job in before.jobs.values())
    needs_jobs = (
        asks_scheduler or previews or shortens_overtime(old.conf, change.new.conf) or changes_preemption(change)
    )
    jobs = _job_requests(primary, change, prediction) if has_jobs and needs_jobs else []
    jobs = [job for job in jobs if job.number not in scope.exempt.jobs]
    pending, running = [job for job in jobs if job.is_pending], [job for job in jobs if job.state == "RUNNING"]
    refusals = [*change.accounts.refusals, *preemption_refusals(before, change, jobs)]
    refusals += overtime_refusals(old.conf, change.new.conf, running, before.reservations, time.time())
    if not (prediction.accounts.after or scope.allows_enforcement):
        refusals += change.accounts.refusals_without_rehearsal
    found = _stranding(primary, change, prediction, pending, scope) if asks_scheduler and pending else Forecast()
    preview = preview_queue(primary, change, prediction, pending) if previews and pending else []
    return Forecast([*refusals, *found.refusals], [*found.notes, *preview], [*warnings, *found.warnings])


def _job_requests(primary: Primary, change: Change, prediction: Prediction) -> List[JobRequest]:
    with reaching_controller(primary, change) as slurm:
        if slurm:
            return slurm.job_requests()
    return primary.saved_job_requests(side_before(primary, change, prediction)) if prediction.after else []


def _stranding(
    primary: Primary, change: Change, prediction: Prediction, pending: Sequence[JobRequest], scope: Scope
) -> Forecast:
    # Only the backfill scheduler starts a heterogeneous job.
    untried, tried = ([job for job in pending if job.is_heterogeneous == value] for value in (True, False))
    stranded = find_stranded(primary, change, prediction, tried) if prediction.after else None
    if stranded is None:
        untried, stranded = list(pending), []
    if scope.allows_enforcement:
        stranded = [one for one in stranded if one.reason not in WITHOUT_AN_ACCOUNT]
    held, blocked = ([one for one in stranded if one.is_intended == value] for value in (True, False))
    return Forecast(
        [f"A rehearsal shows that {with_reasons(blocked)} could start before the change, and never after it."]
        if blocked
        else [],
        [f"The new limits hold {with_reasons(held)}."] if held else [],
        [f"A rehearsal cannot tell whether {named_jobs(untried)} can still start."] if untried else [],
    )
