"""Uses slurmdbd's hourly rollups as a cheap way to detect that a day's records have changed.

slurmdbd repeats an hour's rollup when a record arrives late or a runaway job is fixed.
"""

from typing import Dict, NamedTuple, Optional, Sequence

from ..._errors import CommandError, CommandTimeoutError
from .. import sreport
from ..client import SlurmClient
from ..times import HOUR, utc_time


class DayRollup(NamedTuple):
    since: int
    until: int
    allocated: Optional[int]


class Rollups:
    def __init__(self, slurm: SlurmClient, cluster: str) -> None:
        self._slurm, self._cluster = slurm, cluster
        self.failure = ""

    def allocated(self, since: int, until: int) -> Optional[int]:
        """Return the allocated seconds, summed over all TRES, or None if sreport fails."""
        if self.failure:
            return None
        # Where midnight is not on a full hour, the sum includes the whole hour at each edge.
        start, end = utc_time(since - since % HOUR), utc_time(until + -until % HOUR)
        report = sreport.cluster_report("Utilization", self._cluster, start, end, "Allocated")
        try:
            words = self._slurm.runner.run([*sreport.command("ALL"), *report], env={"TZ": "UTC"}).split()
            if not all(map(str.isdigit, words)):
                raise CommandError(f"sreport printed {' '.join(words)[:200]!r}.")
        except CommandTimeoutError:
            raise
        except CommandError as error:
            self.failure = str(error)
            return None
        return sum(map(int, words))

    def changed(self, days: Sequence[DayRollup]) -> Dict[int, int]:
        """Return the new sums of changed days, by start time. Consecutive unchanged days take only two commands."""
        changed: Dict[int, int] = {}
        first = 0
        for index, day in enumerate(days):
            if index + 1 == len(days) or days[index + 1].since != day.until or day.until % HOUR:
                # The first day is queried separately, because for a full month sreport uses the monthly rollup.
                changed.update(self._changed(days[first : first + 1]))
                changed.update(self._changed(days[first + 1 : index + 1]))
                first = index + 1
        return changed

    def _changed(self, days: Sequence[DayRollup]) -> Dict[int, int]:
        now = self.allocated(days[0].since, days[-1].until) if days else None
        if now is None or (
            all(day.allocated is not None for day in days) and now == sum(day.allocated or 0 for day in days)
        ):
            return {}
        if len(days) == 1:
            return {days[0].since: now}
        half = len(days) // 2
        return {**self._changed(days[:half]), **self._changed(days[half:])}
