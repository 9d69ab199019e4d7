"""slurmdbd's own hourly sums, as a cheap sign that a day's records have changed.

slurmdbd sums an hour again when a record for it comes late, or a runaway job is fixed.
"""

import time
from typing import Dict, NamedTuple, Optional, Sequence

from ..._errors import CommandError, CommandTimeoutError
from ..client import SlurmClient


class Known(NamedTuple):
    since: int
    until: int
    allocated: Optional[int]


class Rollups:
    def __init__(self, slurm: SlurmClient, cluster: str) -> None:
        self._slurm, self._cluster = slurm, cluster
        self.failure = ""

    def allocated(self, since: int, until: int) -> Optional[int]:
        """The allocated seconds of all TRES, added up. None if sreport does not tell."""
        if self.failure:
            return None
        start, end = (time.strftime("%FT%H:00:00", time.gmtime(instant)) for instant in (since, until))
        argv = [
            "sreport",
            "--noheader",
            "--parsable2",
            "--tres=ALL",
            "-t",
            "seconds",
            "--local",
            "cluster",
            "Utilization",
        ]
        argv += [f"cluster={self._cluster}", f"start={start}", f"end={end}", "format=Allocated"]
        try:
            words = self._slurm.runner.run(argv, env={"TZ": "UTC"}).split()
            if not all(map(str.isdigit, words)):
                raise CommandError(f"sreport printed {' '.join(words)[:200]!r}.")
        except CommandTimeoutError:
            raise
        except CommandError as error:
            self.failure = str(error)
            return None
        return sum(map(int, words))

    def changed(self, days: Sequence[Known]) -> Dict[int, int]:
        """The new sums of those that differ, by their start. Days in a row that are unchanged take two commands."""
        changed: Dict[int, int] = {}
        first = 0
        for index, day in enumerate(days):
            if index + 1 == len(days) or days[index + 1].since != day.until:
                # For whole months, sreport takes sums that are made only once a month.
                changed.update(self._changed(days[first : first + 1]))
                changed.update(self._changed(days[first + 1 : index + 1]))
                first = index + 1
        return changed

    def _changed(self, days: Sequence[Known]) -> Dict[int, int]:
        now = self.allocated(days[0].since, days[-1].until) if days else None
        if now is None or (
            all(day.allocated is not None for day in days) and now == sum(day.allocated or 0 for day in days)
        ):
            return {}
        if len(days) == 1:
            return {days[0].since: now}
        half = len(days) // 2
        return {**self._changed(days[:half]), **self._changed(days[half:])}
