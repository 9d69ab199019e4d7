"""From the options of slurm_usage_info to its result."""

from typing import Dict, List, NamedTuple, Optional, Tuple

from ..._errors import InputError
from ..._rates import parse_rates
from ..client import SlurmClient
from .collector import Query
from .export import read_export
from .job_ids import parse_job_ids
from .live import NoAccountingError, read_live
from .period import Period, parse_period
from .summary import Summary
from .zone import Zone, time_zone

_COLUMN_OF_GROUP = {"account": "Account", "user": "User", "partition": "Partition", "qos": "QOS", "day": "Start"}


class Options(NamedTuple):
    since: Optional[str]
    until: Optional[str]
    timezone: Optional[str]
    group_by: Optional[List[str]]
    rates: object
    job_ids: Optional[List[str]]
    src: Optional[str]
    low_gpu_utilization: int
    max_rows: int


def query_usage(options: Options, slurm: SlurmClient, now: int) -> Tuple[Dict[str, object], List[str]]:
    """The figures, and the notes on what limits them."""
    with time_zone(options.timezone) as zone:
        query = _query(options, zone)
        period = _period(options, zone, now)
        since, until = (None if instant is None else zone.text(instant) for instant in period)
        heading = {"period": {"since": since, "until": until, "timezone": zone.name}}
        summary = Summary(query)
        try:
            if options.src:
                source = read_export(options.src, period, zone, summary.columns(), _required_columns(options, query))
            else:
                source = read_live(slurm, period, query.job_ids, summary.columns())
            figures, notes = summary.read(source)
        except NoAccountingError as error:
            return {**heading, "available": False}, [str(error)]
        return {**heading, "available": True, **figures}, notes


def _query(options: Options, zone: Zone) -> Query:
    if options.max_rows < 0:
        raise InputError(f"max_rows is {options.max_rows}. Give a number of rows, or 0 for all.")
    if not 0 <= options.low_gpu_utilization <= 100:
        raise InputError(f"low_gpu_utilization is {options.low_gpu_utilization}. Give a percentage, 0 to 100.")
    return Query(
        ["account"] if options.group_by is None else list(dict.fromkeys(options.group_by)),
        parse_rates(options.rates) if options.rates else None,
        () if options.job_ids is None else parse_job_ids(options.job_ids),
        options.low_gpu_utilization,
        options.max_rows,
        zone,
    )


def _period(options: Options, zone: Zone, now: int) -> Period:
    since, until = options.since, options.until
    if options.src or (options.job_ids and not since and not until):
        return parse_period(since, until, zone, now)
    if until and not since:
        raise InputError("until is given without since. Give both, or since alone.")
    period = parse_period(since or "this-month", until, zone, now)
    if period.since is not None and period.since > now:
        raise InputError(f"since is {zone.text(period.since)}, which is in the future. Check it and timezone.")
    return Period(period.since, min(period.until or now, now))


def _required_columns(options: Options, query: Query) -> Dict[str, str]:
    required = {_COLUMN_OF_GROUP[name]: "group_by" for name in options.group_by or () if name != "gpu_type"}
    if query.rates and query.rates.partitions:
        required["Partition"] = "the partitions in rates"
    return required
