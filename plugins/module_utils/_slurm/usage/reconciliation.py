"""Compares the CPU time that is billed for each day with slurmdbd's own sum for that day."""

import datetime
import re
from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._errors import CommandError, ParseError
from .. import sreport
from ..client import SlurmClient
from ..gres import parse_tres
from ..times import HOUR, local_time
from .amounts import hours
from .day_sums import DaySum
from .records import JobRun
from .utilization import Seconds
from .zone import Zone

# The controller and slurmdbd may differ by a second for a job that is requeued or suspended.
_TOLERANCE_SECONDS, _TOLERANCE_SHARE = 60, 0.0001
_ACCOUNT_HEADING = re.compile(r"^.*Cluster/Account/User Utilization .*$", re.MULTILINE)
_ROOT_ROW = re.compile(r"^root\|\|([0-9]+)$", re.MULTILINE)


class DayComparison(NamedTuple):
    """All figures are CPU-seconds, and `slurm` is the sum of the others. The order is the stored order."""

    day: str
    billed: int
    slurm: int
    idle_reservation: int = 0
    explained: int = 0
    unexplained: int = 0


class Reconciliation(NamedTuple):
    days: Sequence[DayComparison] = ()
    failure: str = ""  # why some days could not be compared

    def unexplained(self) -> List[DayComparison]:
        return [day for day in self.days if day.unexplained]

    def as_dict(self, max_rows: int) -> Dict[str, object]:
        reason = self.failure or (None if self.days else "The period has no complete day to compare.")
        total = DayComparison("", *(sum(getattr(day, name) for day in self.days) for name in DayComparison._fields[1:]))
        listed = sorted(self.days, key=lambda day: (bool(day.unexplained), day.day))[-max_rows:]
        return {
            "known": not reason,
            "reason": reason,
            **_hours(total),
            "unexplained_days": len(self.unexplained()),
            "days": [{"day": day.day, **_hours(day)} for day in sorted(listed)],
        }


class _Reservation(NamedTuple):
    id: str
    start: int
    end: int
    cpus: int


class Reconciler:
    def __init__(self, slurm: SlurmClient, zone: Zone, cluster: str) -> None:
        self._slurm, self._zone, self._cluster = slurm, zone, cluster

    def compare(
        self,
        billed: Mapping[datetime.date, DaySum],
        summed: Mapping[datetime.date, Seconds],
        runaways: Iterable[JobRun],
    ) -> List[DayComparison]:
        """`summed` is the cluster's utilization. Slurm is asked for more only if a day differs from that."""
        cpus = {day: summed.get(day, {}).get("cpu") or [0] for day in billed}
        slurm = {day: seconds[0] for day, seconds in cpus.items()}
        # If midnight is not on a full hour, slurmdbd's hours may straddle it.
        margins = {day: sum(cpus[day]) // 23 if self._zone.midnight(day) % HOUR else 0 for day in billed}
        for day, one in billed.items():
            margins[day] += _TOLERANCE_SECONDS + int(one.billed * _TOLERANCE_SHARE)
        lowest = {day: one.billed - one.may_lack - sum(one.reserved.values()) for day, one in billed.items()}
        too_low = [day for day in billed if 0 < slurm[day] < lowest[day] - margins[day]]
        # The cluster's sum stops at its number of CPUs, which OverSubscribe exceeds. The accounts' sum does not,
        # but it takes seconds with thousands of accounts, so it is not read for a day that has no sum at all.
        for day, seconds in zip(too_low, self._account_sums(too_low) if too_low else ()):
            slurm[day] = max(slurm[day], min(seconds, billed[day].billed))
        too_high = [day for day in billed if slurm[day] > billed[day].billed + margins[day]]
        reservations = self._reservations(min(too_high), max(too_high)) if too_high else []
        runaways = list(runaways)
        compared = []
        for day, one in sorted(billed.items()):
            bounds, difference = self._zone.bounds(day), slurm[day] - one.billed
            idle = min(max(0, difference), _idle_seconds(reservations, one, bounds))
            lost = sum(run.allocated.cpus * _overlap(run.start or 0, bounds[1], bounds) for run in runaways)
            over = slurm[day] - (one.billed + idle + one.may_add + lost)
            under = slurm[day] - lowest[day]
            unexplained = over if over > margins[day] else under if under < -margins[day] else 0
            compared.append(
                DayComparison(str(day), one.billed, slurm[day], idle, difference - idle - unexplained, unexplained)
            )
        return compared

    def _account_sums(self, days: Sequence[datetime.date]) -> List[int]:
        lines = []
        for start, end in (map(local_time, self._zone.bounds(day)) for day in days):
            report = sreport.cluster_report("AccountUtilizationByUser", self._cluster, start, end, "Account,Login,Used")
            lines.append(" ".join(report) + "\n")
        result = self._slurm.runner.attempt(sreport.command("cpu", with_header=True), stdin="".join(lines))
        answers = _ACCOUNT_HEADING.split(result.stdout)[1:]
        if result.rc or len(answers) != len(days):
            raise CommandError(f"sreport did not give the accounts' usage: {result.stderr.strip()[-300:]}")
        return [sum(map(int, _ROOT_ROW.findall(answer))) for answer in answers]

    def _reservations(self, first: datetime.date, last: datetime.date) -> List[_Reservation]:
        """Return the reservations whose whole time slurmdbd counts as allocated. Each edit adds a record."""
        since, until = local_time(self._zone.bounds(first)[0]), local_time(self._zone.bounds(last)[1])
        what = ["reservation", f"cluster={self._cluster}", f"start={since}", f"end={until}"]
        try:
            return [
                _Reservation(number, int(start), int(end), int(parse_tres(tres).get("cpu", 0)))
                for number, start, end, flags, tres in self._slurm.show(what, ["ID", "Start", "End", "Flags", "TRES"])
                if {"MAINT", "IGNORE_JOBS"}.isdisjoint(flags.split(","))
            ]
        except (ValueError, ParseError) as error:
            raise CommandError(f"Cannot parse the output of `sacctmgr show reservation`: {error}") from error


def statement_note(found: Reconciliation) -> Optional[str]:
    """Days for which Slurm has no sum yet are no sign of a wrong bill, so only a closing mentions those."""
    if any(day.slurm for day in found.unexplained()):
        return "The usage differs from Slurm's own sums, for no known reason. The amounts may be wrong."
    return None


def difference_text(days: Sequence[DayComparison]) -> str:
    sentences = []
    for own, text, advice in (
        (
            [day for day in days if day.unexplained > 0],
            "Slurm's sums have {} CPU-hours that no job record explains",
            "Jobs may have been archived or deleted: load them with `sacctmgr archive load`.",
        ),
        (
            [day for day in days if day.unexplained < 0],
            "The jobs have {} CPU-hours that Slurm's sums lack",
            "slurmdbd sums once an hour, so try again later. After edits in SQL, run `sacctmgr rollup FIRST_DAY`.",
        ),
    ):
        if own:
            when = f"on {len(own)} days from {own[0].day} to {own[-1].day}" if own[1:] else f"on {own[0].day}"
            total = abs(sum(day.unexplained for day in own)) / HOUR
            sentences.append(f"{text.format(f'{total:,.2f}')}, {when}. {advice}")
    return " ".join(sentences)


def _idle_seconds(reservations: Sequence[_Reservation], billed: DaySum, bounds: Tuple[int, int]) -> int:
    reserved: Dict[str, int] = {}
    for one in reservations:
        reserved[one.id] = reserved.get(one.id, 0) + one.cpus * _overlap(one.start, one.end, bounds)
    return sum(max(0, seconds - billed.reserved.get(number, 0)) for number, seconds in reserved.items())


def _overlap(start: int, end: int, bounds: Tuple[int, int]) -> int:
    return max(0, min(end, bounds[1]) - max(start, bounds[0]))


def _hours(day: DayComparison) -> Dict[str, float]:
    return {f"{name}_hours": hours(getattr(day, name)) for name in DayComparison._fields[1:]}
