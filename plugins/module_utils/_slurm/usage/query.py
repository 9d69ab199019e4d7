"""From the options of slurm_usage_info to its result."""

from typing import Any, Dict, Mapping

from ..._errors import InputError
from ..._rates import parse_rates
from ..._runner import Runner
from .export import read_export
from .job_list import parse_job_ids
from .live import NoAccountingError, read_live
from .period import Period, parse_period
from .summary import Question, summarize
from .zone import Zone, time_zone


def query_usage(options: Mapping[str, Any], runner: Runner, now: int) -> Dict[str, Any]:
    question = _question(options)
    with time_zone(options["timezone"]) as zone:
        period = _period(options, zone, now)
        since, until = (None if instant is None else zone.text(instant) for instant in period)
        heading = {"period": {"since": since, "until": until, "timezone": zone.name}}
        try:
            if options["src"]:
                source = read_export(options["src"], period, zone, _needs(options, question))
            else:
                source = read_live(runner, period, question.job_ids, question.low_gpu_utilization > 0)
            return {**heading, "available": True, **summarize(source, question, zone)}
        except NoAccountingError as error:
            return {**heading, "available": False, "notes": [str(error)]}


def _question(options: Mapping[str, Any]) -> Question:
    if options["max_rows"] < 0:
        raise InputError(f"max_rows is {options['max_rows']}. Give a number of rows, or 0 for all.")
    if not 0 <= options["low_gpu_utilization"] <= 100:
        raise InputError(f"low_gpu_utilization is {options['low_gpu_utilization']}. Give a percentage, 0 to 100.")
    return Question(
        ["account"] if options["group_by"] is None else list(dict.fromkeys(options["group_by"])),
        parse_rates(options["rates"]) if options["rates"] else None,
        () if options["job_ids"] is None else parse_job_ids(options["job_ids"]),
        options["low_gpu_utilization"],
        options["max_rows"],
    )


def _period(options: Mapping[str, Any], zone: Zone, now: int) -> Period:
    since, until = options["since"], options["until"]
    if options["src"] or (options["job_ids"] and not since and not until):
        return parse_period(since, until, zone, now)
    if until and not since:
        raise InputError("until is given without since. Give both, or since alone.")
    period = parse_period(since or "this-month", until, zone, now)
    if period.since is not None and period.since > now:
        raise InputError(f"since is {zone.text(period.since)}, which is in the future. Check it and timezone.")
    return Period(period.since, min(period.until or now, now))


def _needs(options: Mapping[str, Any], question: Question) -> Dict[str, str]:
    needs = {"start" if name == "day" else name: "group_by" for name in options["group_by"] or () if name != "gpu_type"}
    if question.rates and question.rates.partitions:
        needs["partition"] = "the partitions in rates"
    return needs
