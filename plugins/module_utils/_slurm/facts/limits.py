"""Which limit holds a job. Slurm's reason names its kind, and neither where it is set nor how much is used."""

from typing import Dict, Iterable, Iterator, NamedTuple, Optional

from .counters import Record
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
    used: Optional[int]  # None where the limit is for one job alone
    requested: Optional[int]


class Demand(NamedTuple):
    tres: Dict[str, int]
    minutes: Optional[int]  # its time limit


def find_limit(reason: LimitReason, records: Iterable[Record], demand: Demand) -> Optional[Limit]:
    """The first of this kind that the job would pass. None if there is none: Slurm's reason may be minutes old."""
    for record in records:
        for limit in _limits(reason, record, demand):
            # What running jobs may still spend is kept for them.
            kept = record.counters("GrpTRESRunMins").get(limit.tres or "") if reason.is_budget else None
            total = (limit.used or 0) + (kept.used if kept else 0) + (limit.requested or 0)
            if reason.bound == "Min":
                holds = total < limit.value
            else:
                holds = total > limit.value or limit.requested is None or limit.used == limit.value
            if holds:
                return limit
    return None


def explain(reason: LimitReason, limit: Limit) -> str:
    """As a sentence or two."""
    scope = reason.per.lower()
    when = "in running jobs" if reason.over_time == "RunMins" else "at once"
    when = "in all" if reason.over_time == "Mins" or reason.resource == "Wall" else when
    words = [_OWNERS[limit.set_on], limit.owner, "demands" if reason.bound == "Min" else "allows"]
    words += [_amount(reason, limit), "" if reason.is_of_one_job else when, scope and f"for each {scope}"]
    allows = " ".join(filter(None, words))
    number = _time if reason.resource == "Wall" else "{:,}".format
    asks = "it has no time limit" if limit.requested is None else f"it asks for {number(limit.requested)}"
    if limit.used is None:
        return f"{allows}, and {asks}."
    used = f"{number(limit.used)} {'is' if limit.used == 1 else 'are'} {'spent' if when == 'in all' else 'in use'}"
    if reason.resource in ("Jobs", "SubmitJobs"):
        return f"{allows}, and {used}."
    fits = limit.requested is not None and limit.used + limit.requested <= limit.value
    return f"{allows}. {used}, and {asks}." + " Running jobs may still spend the rest." * (fits and reason.is_budget)


def _limits(reason: LimitReason, record: Record, demand: Demand) -> Iterator[Limit]:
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
            counted = None if reason.is_of_one_job else used
            yield Limit(reason.name, record.kind, record.name, tres or None, value, counted, requested)


def _time(minutes: int) -> str:
    size, unit = next(pair for pair in ((1440, "day"), (60, "hour"), (1, "minute")) if not minutes % pair[0])
    return f"{minutes // size:,} {unit}{'s' * (minutes != size)}"


def _amount(reason: LimitReason, limit: Limit) -> str:
    if reason.resource == "Wall":
        return _time(limit.value)
    tres = limit.tres or ""
    noun = _NOUNS.get(tres) or _OTHER_NOUNS.get(reason.resource)
    if tres.startswith("gres/gpu:"):
        noun = f"{tres.partition(':')[2]} GPU"
    if reason.over_time:
        noun = f"{noun or ('MiB' if tres == 'mem' else tres)} minute"
    if not noun:
        return f"{limit.value:,} {'MiB of memory' if tres == 'mem' else 'of ' + tres}"
    return f"{limit.value:,} {noun}{'s' * (limit.value != 1)}"
