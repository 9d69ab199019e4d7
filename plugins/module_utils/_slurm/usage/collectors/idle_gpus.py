"""The jobs that left their GPUs idle."""

import heapq
import itertools
from typing import Dict, List, Optional, Sequence, Tuple

from ..amounts import hours
from ..collector import Collector, Query
from ..ledger import Ledger
from ..records import Column, Record, Run, Source

_MAX_WORST = 20
# Slurm samples every 30 seconds by default, so it records 0 for a short job whatever that did.
_MIN_SECONDS = 300
_UNKNOWN = (
    "Slurm recorded no GPU utilization for these jobs. That needs Slurm 23.02 or later, AutoDetect=nvml or rsmi in "
    "gres.conf, and, in an export, the steps and the TRESUsageInTot column."
)


class _GpuType:
    """The measured jobs on one type, or mix of types, of GPU."""

    def __init__(self) -> None:
        self.ever_busy = False
        self.measured = self.low = self.low_gpu_seconds = 0
        self.worst: List[Tuple[int, int, float, Run]] = []


class IdleGpus(Collector):
    """A job is judged by its busiest step, so that a batch script that only waits for srun does not count."""

    def __init__(self, query: Query, ledger: Ledger) -> None:
        super().__init__(query, ledger)
        self._threshold = query.low_gpu_utilization
        self._by_type: Dict[Tuple[str, ...], _GpuType] = {}
        self._run: Optional[Run] = None
        self._busiest: Optional[float] = None
        self._order = itertools.count(step=-1)

    def columns(self) -> Sequence[Column]:
        if self.query.job_ids:
            # The steps of these few jobs are read in any case.
            return [Column("TRESUsageInTot", of_steps=True)]
        return [Column("TRESUsageInTot", of_steps=True, tres="gres/gpuutil")] if self._threshold else []

    def add_record(self, record: Record) -> None:
        if isinstance(record, Run):
            if self._run is not None and self._busiest is not None:
                self._judge(self._run, self._busiest)
            self._run, self._busiest = record, None
        elif self._run is not None and record.job == self._run.id and record.gpu_utilization is not None:
            self._busiest = max(record.gpu_utilization, self._busiest or 0.0)

    def result(self, source: Source) -> Dict[str, object]:
        if self._run is not None and self._busiest is not None:
            self._judge(self._run, self._busiest)
        return {"waste": {"low_utilization": self._figures()}}

    def _figures(self) -> Dict[str, object]:
        # Slurm also records 0 for GPUs that it cannot measure, such as MIG instances.
        kinds = [kind for kind in self._by_type.values() if kind.ever_busy and kind.measured]
        known = bool(kinds and self._threshold)
        worst = heapq.nlargest(_MAX_WORST, (entry for kind in kinds for entry in kind.worst)) if known else []
        return {
            "known": known,
            "reason": None if known else _UNKNOWN if self._threshold else "low_gpu_utilization is 0.",
            "threshold": self._threshold,
            "measured_jobs": sum(kind.measured for kind in kinds) if known else None,
            "jobs": sum(kind.low for kind in kinds) if known else None,
            "gpu_hours": hours(sum(kind.low_gpu_seconds for kind in kinds)) if known else None,
            "worst": [
                {
                    "id": run.id,
                    "account": run.account or None,
                    "user": run.user or None,
                    "gpus": run.allocated.gpus,
                    "gpu_hours": hours(gpu_seconds),
                    "utilization": round(utilization, 1),
                }
                for gpu_seconds, _, utilization, run in worst
            ],
        }

    def _judge(self, run: Run, utilization: float) -> None:
        types = tuple(gpu_type for gpu_type, _ in run.allocated.gpu_types)
        if types not in self._by_type:
            self._by_type[types] = _GpuType()
        kind = self._by_type[types]
        kind.ever_busy = kind.ever_busy or utilization > 0
        # A step has no figures until it ends.
        if not types or run.repeat or run.seconds < _MIN_SECONDS or run.state in ("RUNNING", "SUSPENDED"):
            return
        kind.measured += 1
        if utilization < self._threshold:
            gpu_seconds = run.seconds * run.allocated.gpus
            kind.low += 1
            kind.low_gpu_seconds += gpu_seconds
            keep = heapq.heappush if len(kind.worst) < _MAX_WORST else heapq.heappushpop
            keep(kind.worst, (gpu_seconds, next(self._order), utilization, run))
