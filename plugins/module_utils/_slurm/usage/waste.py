"""GPU time that bought nothing: jobs that ended badly, and jobs that left their GPUs idle."""

import heapq
import itertools
from typing import Any, Dict, List, Optional, Tuple

from ..._rates import Rates
from .amounts import Amount, hours
from .ledger import Ledger
from .records import Run, Step

STATES = ("FAILED", "TIMEOUT", "OUT_OF_MEMORY")
MAX_WORST = 20
# Slurm samples every 30 seconds by default, so it records 0 for a short job whatever that did.
_MIN_SECONDS = 300
_UNKNOWN = (
    "Slurm recorded no GPU utilization for these jobs. That needs Slurm 23.02 or later, AutoDetect=nvml or rsmi in "
    "gres.conf, and, in an export, the steps and the TRESUsageInTot column."
)


class Failures:
    def __init__(self) -> None:
        self._ledger = Ledger(["state"])

    def add(self, run: Run) -> None:
        if run.state in STATES:
            self._ledger.add(run, run.seconds)

    def as_dict(self, rates: Optional[Rates], known: bool) -> Dict[str, Any]:
        amounts = {state: Amount(rates) for state in ("", *STATES)}
        for (state,), use in self._ledger.uses(["state"]):
            for name in ("", state or ""):
                if use.gpu_type is None:
                    amounts[name].jobs += use.jobs
                else:
                    amounts[name].add(use, count_jobs=False)
        rows = {
            state: {"jobs": amount.jobs, "gpu_hours": hours(amount.gpu_seconds), "cost": amount.cost()}
            for state, amount in amounts.items()
        }
        total = rows.pop("")
        return {**total, "by_state": rows} if known else {**dict.fromkeys(total), "by_state": {}}


class _Kind:
    """The measured jobs on one type, or mix of types, of GPU."""

    def __init__(self) -> None:
        self.ever_busy = False
        self.measured = self.low = self.low_gpu_seconds = 0
        self.worst: List[Tuple[int, int, float, Run]] = []


class IdleGpus:
    """A job is judged by its busiest step, so that a batch script that only waits for srun does not count."""

    def __init__(self, threshold: int) -> None:
        self._threshold = threshold
        self._kinds: Dict[Tuple[str, ...], _Kind] = {}
        self._run: Optional[Run] = None
        self._busiest: Optional[float] = None
        self._order = itertools.count(step=-1)

    def add_run(self, run: Optional[Run]) -> None:
        if self._run is not None and self._busiest is not None:
            self._judge(self._run, self._busiest)
        self._run, self._busiest = run, None

    def add_step(self, step: Step) -> None:
        if self._run is not None and step.job == self._run.id and step.gpu_utilization is not None:
            self._busiest = max(step.gpu_utilization, self._busiest or 0.0)

    def as_dict(self) -> Dict[str, Any]:
        self.add_run(None)
        # Slurm also records 0 for GPUs that it cannot measure, such as MIG instances.
        kinds = [kind for kind in self._kinds.values() if kind.ever_busy and kind.measured]
        known = bool(kinds and self._threshold)
        worst = heapq.nlargest(MAX_WORST, (entry for kind in kinds for entry in kind.worst)) if known else []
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
        if types not in self._kinds:
            self._kinds[types] = _Kind()
        kind = self._kinds[types]
        kind.ever_busy = kind.ever_busy or utilization > 0
        # A step has no figures until it ends.
        if not types or run.repeat or run.seconds < _MIN_SECONDS or run.state in ("RUNNING", "SUSPENDED"):
            return
        kind.measured += 1
        if utilization < self._threshold:
            gpu_seconds = run.seconds * run.allocated.gpus
            kind.low += 1
            kind.low_gpu_seconds += gpu_seconds
            keep = heapq.heappush if len(kind.worst) < MAX_WORST else heapq.heappushpop
            keep(kind.worst, (gpu_seconds, next(self._order), utilization, run))
