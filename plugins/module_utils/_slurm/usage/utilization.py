"""The cluster's utilization on each day, from `sreport cluster Utilization`."""

import datetime
import functools
import re
import time
from typing import Dict, List, Mapping, Optional, Sequence, Tuple

from ..._errors import CommandError
from .. import sreport
from ..client import SlurmClient
from ..times import DAY, local_time
from .amounts import hours
from .day_files import day_head
from .period import MAX_DAYS, Period
from .store import Store
from .zone import Zone

COMMAND = sreport.command("ALL", with_header=True)
# Up to Slurm 22.05, Planned is read as short for PlannedDown, so the column is requested by its old name Reserved.
_COLUMNS = "TresName,Allocated,Down,PlannedDown,Reserved,Idle"
_STATES = ("allocated", "down", "planned_down", "reserved", "idle")
_RESOURCES = {"cpu": "cpu", "gres/gpu": "gpu"}
_HEADING = re.compile(r"^Cluster Utilization .*$", re.MULTILINE)
_ROW = re.compile(r"^(cpu|gres/gpu)((?:\|[0-9]+){5})$", re.MULTILINE)

Seconds = Dict[str, List[int]]  # by resource, in the order of _STATES


def unknown(reason: str) -> Dict[str, object]:
    return {"known": False, "reason": reason, "cpu": None, "gpu": None, "days": []}


class Utilization:
    def __init__(self, slurm: SlurmClient, zone: Zone, store: Optional[Store], reread: bool) -> None:
        self._slurm, self._zone, self._store, self._reread = slurm, zone, store, reread
        self.seconds = functools.lru_cache(maxsize=2)(self._seconds)

    def figures(self, period: Period, cluster: str) -> Dict[str, object]:
        """A failure here must not fail the bill, so it is returned as the reason why utilization is unknown."""
        try:
            days = self.seconds(period, cluster)
        except CommandError as error:
            return unknown(str(error))
        if not any(days.values()):
            return unknown("sreport has no sums for this period. slurmdbd makes them after each hour.")
        totals = {name: [one[name] for one in days.values() if name in one] for name in _RESOURCES.values()}
        return {
            "known": True,
            "reason": None,
            **{name: _row([sum(column) for column in zip(*rows)]) if rows else None for name, rows in totals.items()},
            "days": [
                {"day": str(day), "resource": name, **_row(seconds)}
                for day in sorted(days)
                for name, seconds in days[day].items()
            ],
        }

    def _seconds(self, period: Period, cluster: str) -> Dict[datetime.date, Seconds]:
        if not cluster:
            raise CommandError("The controller does not report the cluster's name.")
        if (period.until or 0) - (period.since or 0) > MAX_DAYS * DAY:
            raise CommandError(f"The period has more than the limit of {MAX_DAYS} days.")
        parts = self._parts(period)
        stored = {day: self._stored(day) for day, part in parts.items() if part == self._full_day(day)}
        days = {day: entry[1] for day, entry in stored.items() if entry and self._is_current(day, entry[0])}
        missing = [day for day in parts if day not in days]
        for day, seconds in zip(missing, self._ask(cluster, [parts[day] for day in missing]) if missing else []):
            # Keep the stored figures if PurgeUsageAfter has removed them from slurmdbd.
            days[day] = max(seconds, (stored.get(day) or (None, {}))[1], key=lambda one: sum(one.get("cpu", ())))
        self._keep({day: days[day] for day in missing if day in stored})
        return days

    def _parts(self, period: Period) -> Dict[datetime.date, Period]:
        """Split the period into days. sreport rounds to the nearest hour, and turns an empty span into an hour."""
        since, until = (_nearest_hour(instant or 0) for instant in period)
        parts = {}
        while since < until:
            day = self._zone.date(since)
            parts[day] = Period(since, min(until, self._zone.day(since)[1]))
            since = parts[day].until or until
        return parts

    def _full_day(self, day: datetime.date) -> Period:
        return Period(self._zone.midnight(day), self._zone.midnight(day + datetime.timedelta(days=1)))

    def _ask(self, cluster: str, parts: Sequence[Period]) -> List[Seconds]:
        """Query all parts through the standard input of one sreport command, which reads times as local time."""
        lines = []
        for part in parts:
            start, end = (local_time(instant or 0) for instant in part)
            lines.append(" ".join(sreport.cluster_report("Utilization", cluster, start, end, _COLUMNS)) + "\n")
        result = self._slurm.runner.attempt(COMMAND, stdin="".join(lines))
        answers = _HEADING.split(result.stdout)[1:]
        if result.rc or len(answers) != len(parts):
            raise CommandError(f"sreport did not give the cluster's utilization: {result.stderr.strip()[-300:]}")
        rows = (
            [(tres, [int(n) for n in cells[1:].split("|")]) for tres, cells in _ROW.findall(one)] for one in answers
        )
        return [{_RESOURCES[tres]: seconds for tres, seconds in day if any(seconds)} for day in rows]

    def _stored(self, day: datetime.date) -> Optional[Tuple[Optional[int], Seconds]]:
        """Return slurmdbd's rollup at the time when the day was stored, and the stored seconds."""
        head = self._store and self._store.head(_name(day))
        return (head or {}).get(str(day))

    def _is_current(self, day: datetime.date, allocated: Optional[int]) -> bool:
        head = day_head(self._store, day) if self._store else None
        return head is not None and not self._reread and head.allocated == allocated and allocated is not None

    def _keep(self, days: Mapping[datetime.date, Seconds]) -> None:
        store = self._store
        months: Dict[str, Dict[str, object]] = {}
        for day, seconds in days.items():
            head = store and day_head(store, day)
            if head:
                months.setdefault(_name(day), {})[str(day)] = [head.allocated, seconds]
        for name, new in months.items():
            before = store and store.head(name)
            if store and {**(before or {}), **new} != before:
                store.put(name, {**(before or {}), **new}, None)


def _name(day: datetime.date) -> str:
    return f"utilization-{day:%Y-%m}"


def _nearest_hour(instant: int) -> int:
    clock = time.localtime(instant + 1830)
    return instant + 1830 - clock.tm_min * 60 - clock.tm_sec


def _row(seconds: Sequence[int]) -> Dict[str, object]:
    return {
        **{f"{state}_hours": hours(amount) for state, amount in zip(_STATES, seconds)},
        "total_hours": hours(sum(seconds)),
        "allocated_share": round(seconds[0] / sum(seconds), 6),
    }
