"""Finds the rows of an export that cannot be taken as they are: runaway jobs, and jobs that `sacct -T` has cut."""

from typing import Iterable, Iterator, List

from ..._wording import short_list
from ..times import DAY
from .period import Period
from .records import JobRun, Record, Step, limit_seconds
from .zone import Zone

# OverTimeLimit lets a job run past its limit, but rarely by this much.
_MOST_OVERTIME = DAY
_LONGEST_USUAL_RUN = 14 * DAY
_ADVICE = "Run `sacctmgr show runawayjobs`, and export again."


def without_runaways(records: Iterable[Record], notes: List[str], runaways: List[JobRun]) -> Iterator[Record]:
    """An export has no queue to compare with, so a runaway job is one that is running long after its time limit."""
    suspects, is_left_out = [], False
    for record in records:
        if isinstance(record, JobRun):
            is_left_out = False
            if record.state == "RUNNING":
                limit = limit_seconds(record.columns.get("Timelimit", ""))
                is_left_out = 0 < limit < record.seconds - _MOST_OVERTIME
                if is_left_out:
                    runaways.append(record)
                elif not limit and record.seconds > _LONGEST_USUAL_RUN:
                    suspects.append(record)
        if not is_left_out:
            yield record
    if runaways:
        ids = short_list([run.id for run in runaways], 20)
        notes.append(f"Runaway jobs are not counted: {ids}. They are RUNNING long after their time limit. {_ADVICE}")
    if suspects:
        ids = short_list([run.id for run in suspects], 20)
        notes.append(f"These jobs are counted, but have been RUNNING for over 14 days: {ids}. {_ADVICE}")


def marking_truncated(records: Iterable[Record], period: Period, zone: Zone) -> Iterator[Record]:
    """`sacct -T` moves Start and End to the period's edges, and leaves the rest of the row as it was.

    Such a job would seem to have waited longer and used its CPUs better, so it is left out of those figures. Without a
    period, the edges are taken to be the beginnings of months.
    """

    def is_edge(instant: int) -> bool:
        if period != Period():
            return instant in period
        return instant % 900 == 0 and zone.day(instant - 1)[1] == instant and zone.date(instant).day == 1

    for record in records:
        if isinstance(record, Step) or not (record.start and record.end and record.seconds):
            yield record
        elif is_edge(record.start) and record.columns.get("Eligible"):
            yield record._replace(began_earlier=True, goes_on=True)
        else:
            yield record._replace(goes_on=True) if is_edge(record.end) else record
