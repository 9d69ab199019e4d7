"""Finds the limit that blocks a job. Slurm's reason names only the kind of limit, not its owner or its usage."""

from typing import Dict, Iterable, Iterator, NamedTuple, Optional

from ..counters import LimitRecord
from .reasons import LimitReason

_NOUNS = {"cpu": "CPU", "node": "node", "billing": "billing unit", "gres/gpu": "GPU"}
_OTHER_NOUNS = {"Jobs": "running job", "SubmitJobs": "submitted job"}
_OWNERS = {"qos": "QOS", "account": "Account", "user": "The association of", "partition": "Partition"}


class Limit(NamedTuple):
    name: str
    set_on: str  # qos, account, user, partition, array or license
    owner: str
    tres: Optional[str]
    value: int
    used: Optional[int]  # None for a per-job limit
    requested: Optional[int]


class JobDemand(NamedTuple):
    tres: Dict[str, int]
    minutes: Optional[int]  # the job's time limit


def find_limit(reason: LimitReason, records: Iterable[LimitRecord], demand: JobDemand) -> Optional[Limit]:
    """Return the first limit that the job would exceed. There may be none, as Slurm's reason can be minutes old."""
    for record in records:
        for limit in _limits(reason, record, demand):
            # Slurm reserves the minutes that running jobs may still use.
            reserved = record.counters("GrpTRESRunMins").get(limit.tres or "") if reason.is_budget else None
            total = (limit.used or 0) + (reserved.used if reserved else 0) + (limit.requested or 0)
            if reason.bound == "Min":
                blocks_job = total < limit.value
            else:
                blocks_job = total > limit.value or limit.requested is None or limit.used == limit.value
            if blocks_job:
                return limit
    return None


def explain(reason: LimitReason, limit: Limit) -> str:
    """Describe the limit, its usage and the job's request."""
    is_cumulative = reason.over_time == "Mins" or reason.resource == "Wall"
    verb = "requires" if reason.bound == "Min" else "allows"
    rule = f"{_OWNERS[limit.set_on]} {limit.owner} {verb} {_amount(reason, limit)}"
    if not reason.is_per_job:
        rule += " in total" if is_cumulative else " in running jobs" if reason.over_time else " at once"
    if reason.per:
        rule += f" for each {reason.per.lower()}"
    number = _duration if reason.resource == "Wall" else "{:,}".format
    request = "the job has no time limit" if limit.requested is None else f"the job requests {number(limit.requested)}"
    if limit.used is None:
        return f"{rule}, and {request}."
    used = f"{number(limit.used)} {'is' if limit.used == 1 else 'are'} {'spent' if is_cumulative else 'in use'}"
    if reason.resource in ("Jobs", "SubmitJobs"):
        return f"{rule}, and {used}."
    fits = limit.requested is not None and limit.used + limit.requested <= limit.value
    remark = " Running jobs may still spend the rest." if fits and reason.is_budget else ""
    return f"{rule}. {used}, and {request}.{remark}"


def _limits(reason: LimitReason, record: LimitRecord, demand: JobDemand) -> Iterator[Limit]:
    for tres, (value, used) in record.counters(reason.name).items():
        requested: Optional[int] = demand.minutes if reason.resource == "Wall" else 1
        if reason.tres is not None:
            count = demand.tres.get(tres, 0)
            if not tres.startswith(reason.tres) or not (count or reason.bound == "Min"):
                continue
            if reason.per == "Node":
                count = -(-count // max(demand.tres.get("node", 1), 1))
            requested = (demand.minutes and count * demand.minutes) if reason.over_time else count
        if value is not None:
            counted = None if reason.is_per_job else used
            yield Limit(reason.name, record.kind, record.name, tres or None, value, counted, requested)


def _duration(minutes: int) -> str:
    size, unit = next(pair for pair in ((1440, "day"), (60, "hour"), (1, "minute")) if not minutes % pair[0])
    return _counted(minutes // size, unit)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _amount(reason: LimitReason, limit: Limit) -> str:
    if reason.resource == "Wall":
        return _duration(limit.value)
    tres = limit.tres or ""
    noun = _NOUNS.get(tres) or _OTHER_NOUNS.get(reason.resource)
    if tres.startswith("gres/gpu:"):
        noun = f"{tres.partition(':')[2]} GPU"
    if reason.over_time:
        noun = f"{noun or ('MiB' if tres == 'mem' else tres)} minute"
    if not noun:
        return f"{limit.value:,} {'MiB of memory' if tres == 'mem' else 'of ' + tres}"
    return _counted(limit.value, noun)
