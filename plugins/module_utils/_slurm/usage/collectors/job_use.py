"""The CPU time and memory that jobs used, as Slurm measured them in their steps."""

import re
from typing import Dict, Optional, Sequence

from ...gres import parse_count
from ..collector import Collector, Query, Span
from ..ledger import Ledger
from ..records import Column, JobRun, Record, Source, has_ended
from ..user_sums import UserSums

_CPU_TIME = re.compile(r"(?:(?:(?:([0-9]+)-)?([0-9]+):)?([0-9]+):)?([0-9]+)(?:\.([0-9]{1,3}))?")
_MEMORY = re.compile(r"(?:^|,)mem=([0-9]+(?:\.[0-9]+)?[KMGTP]?)(?:,|$)", re.IGNORECASE)


class JobUse(Collector):
    """A job counts entirely in the period in which it ends, because Slurm has only one figure for the job.

    `sums` has three CPU values: jobs, milliseconds used and seconds allocated. Three memory values follow: jobs, peak
    KiB times seconds, and requested KiB times seconds.
    """

    is_billed = False

    def __init__(self, query: Query, ledger: Ledger) -> None:
        super().__init__(query, ledger)
        self.sums = UserSums(6)
        self.lacks: Sequence[str] = ()
        self._run: Optional[JobRun] = None
        self._peak = 0

    def is_wanted(self) -> bool:
        return self.query.steps

    def columns(self) -> Sequence[Column]:
        return [
            Column("TotalCPU", json_path=("time", "total", "seconds")),
            # sacct's JSON calls TRESUsageIn "requested".
            Column("TRESUsageInTot", json_path=("tres", "requested", "total"), of_steps=True),
        ]

    def add_record(self, record: Record) -> None:
        if isinstance(record, JobRun):
            self._end_run()
            self._run = record if has_ended(record) else None
        elif self._run is not None and record.job == self._run.id:
            memory = _MEMORY.search(record.columns.get("TRESUsageInTot", ""))
            if memory:
                self._peak = max(self._peak, parse_count(memory.group(1)))

    def figure(self) -> str:
        return "job_use"

    def save(self) -> object:
        self._end_run()
        return self.sums.save()

    def load(self, span: Span) -> None:
        self.sums.load(span.figures[self.figure()], self.query.counts)

    def result(self, source: Source) -> Dict[str, object]:
        """Return nothing, because `Efficiency` reports these sums."""
        self._end_run()
        self.lacks = sorted(source.lacks & {self.figure(), "TotalCPU", "TRESUsageInTot"})
        return {}

    def _end_run(self) -> None:
        run, peak, self._run, self._peak = self._run, self._peak, None, 0
        seconds = run and run.seconds + run.seconds_outside
        if not run or not seconds:
            return
        used = _milliseconds(run.columns.get("TotalCPU", ""))
        cpu = memory = (0, 0, 0)
        # Slurm records 0 when it measured nothing. JSON rounds down to seconds, so 0 with a memory peak is measured.
        if used or (used == 0 and peak):
            cpu = 1, used or 0, seconds * run.allocated.cpus
        if peak and run.allocated.memory_mb:
            memory = 1, (peak >> 10) * seconds, (run.allocated.memory_mb << 10) * seconds
        if cpu[0] or memory[0]:
            self.sums.add(run.account, run.user, cpu + memory)


def _milliseconds(text: str) -> Optional[int]:
    """Parse 1-02:03:04, 02:03:04, 03:04.500 or a number of seconds."""
    match = _CPU_TIME.fullmatch(text)
    if not match:
        return None
    days, hours, minutes, seconds, part = match.groups()
    if minutes and not hours and not part:
        # sacct never writes this format, so a spreadsheet has removed the seconds.
        return None
    whole = ((int(days or 0) * 24 + int(hours or 0)) * 60 + int(minutes or 0)) * 60 + int(seconds)
    return whole * 1000 + int((part or "").ljust(3, "0"))
