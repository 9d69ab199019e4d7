"""How much of the requested resources jobs used, by account and by user."""

import operator
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..amounts import Amount, hours
from ..collector import Collector, Query, Span
from ..ledger import Ledger
from ..records import FAILED_STATES, Column, JobRun, Source, has_ended, limit_seconds
from ..user_sums import UserSums
from .idle_gpus import IdleGpus
from .job_use import JobUse

# A time limit is overlong if the job used less than 1/_OVERLONG_FACTOR of it and left _SPARE_SECONDS or more.
_OVERLONG_FACTOR, _SPARE_SECONDS = 4, 3600


class _Sums(NamedTuple):
    jobs: int
    limited_jobs: int
    overlong_jobs: int
    seconds: int  # run time of the completed jobs that had a time limit
    limit_seconds: int
    cpu_jobs: int
    cpu_used_ms: int
    cpu_seconds: int
    memory_jobs: int
    memory_used: int
    memory_requested: int
    gpu_jobs: int
    idle_gpu_jobs: int
    idle_gpu_seconds: int


_OWN_SUMS = _Sums._fields.index("cpu_jobs")


class Efficiency(Collector):
    """Counts time limits and failed jobs, and merges in the sums of `JobUse` and `IdleGpus`."""

    is_billed = False

    def __init__(self, query: Query, ledger: Ledger) -> None:
        super().__init__(query, ledger)
        self._sums = UserSums(_OWN_SUMS)
        # Days in the store's first format have their failed jobs here, and no states in the shared ledger.
        self._failed = Ledger(["account", "user"], query.price_changes())

    def columns(self) -> Sequence[Column]:
        return [Column("Timelimit", json_path=("time", "limit"))]

    def add(self, run: JobRun) -> None:
        if not has_ended(run):
            return
        sums = self._sums[run.account, run.user]
        sums[0] += 1
        limit = run.state == "COMPLETED" and limit_seconds(run.columns.get("Timelimit", ""))
        if limit:
            seconds = run.seconds + run.seconds_outside
            sums[1] += 1
            sums[2] += seconds * _OVERLONG_FACTOR < limit and limit - seconds >= _SPARE_SECONDS
            sums[3] += seconds
            sums[4] += limit

    def figure(self) -> str:
        return "efficiency"

    def save(self) -> object:
        return {"ended": self._sums.save(), "failed": self._failed.save()}

    def load(self, span: Span) -> None:
        saved = span.figures[self.figure()]
        self._sums.load(saved["ended"], self.query.counts)
        self._failed.load(saved["failed"], span.day, span.is_first, self.query.accounts)

    def result(self, source: Source) -> Dict[str, object]:
        if self.figure() in source.lacks:
            reason = "The store lacks the efficiency of some days, which cannot be read again."
            empty: Dict[str, object] = {"total": None, "by_account": [], "by_user": [], "omitted": {}}
            return {"efficiency": {"known": False, "notes": [reason], **empty}}
        use, gpus = self.other(JobUse), self.other(IdleGpus)
        parts = [self._sums, use.sums if use and use.figure() not in use.lacks else UserSums(6)]
        parts.append(gpus.by_user if gpus else UserSums(3))
        failed = self._failed.amounts(["account", "user"], self.query.rates)
        for names, used in self.ledger.uses(["account", "user"], FAILED_STATES):
            failed.setdefault(names, Amount(self.query.rates)).add(used, count_jobs=used.gpu_type is None)
        by_user: Dict[Tuple[str, str], Tuple[_Sums, Amount]] = {}
        for key in {*(key for part in parts for key in part), *((key[0] or "", key[1] or "") for key in failed)}:
            amount = failed.get((key[0] or None, key[1] or None)) or Amount(self.query.rates)
            by_user[key] = _Sums._make(value for part in parts for value in part[key]), amount
        by_account: Dict[str, List[Tuple[_Sums, Amount]]] = {}
        for (account, _), pair in by_user.items():
            by_account.setdefault(account, []).append(pair)
        accounts = {(account,): self._joined(pairs) for account, pairs in by_account.items()}
        total = self._joined(list(accounts.values()))
        has_states = "State" not in source.lacks
        # These rows are wide, and by default the result must stay within the 700 KB that AWX keeps.
        limit = -(-self.query.max_rows // 5) or None

        def rows(fields: Sequence[str], keyed: Sequence[Tuple[Tuple[str, ...], Tuple[_Sums, Amount]]]) -> List[object]:
            ordered = sorted(keyed, key=lambda item: (item[1][0].cpu_used_ms - 1000 * item[1][0].cpu_seconds, item[0]))
            return [
                {**{field: name or None for field, name in zip(fields, key)}, **_row(*pair, has_states)}
                for key, pair in ordered[:limit]
            ]

        figures = {
            "known": True,
            "notes": self._notes(total[0], use, source),
            "total": _row(*total, has_states),
            "by_account": rows(["account"], list(accounts.items())),
            "by_user": rows(["account", "user"], list(by_user.items())),
            "omitted": {
                name: max(0, len(keyed) - limit) if limit else 0
                for name, keyed in (("by_account", accounts), ("by_user", by_user))
            },
        }
        return {"efficiency": figures}

    def _joined(self, pairs: Sequence[Tuple[_Sums, Amount]]) -> Tuple[_Sums, Amount]:
        sums, failed = [0] * len(_Sums._fields), Amount(self.query.rates)
        for own, amount in pairs:
            sums = list(map(operator.add, sums, own))
            failed.include(amount)
        return _Sums._make(sums), failed

    def _notes(self, total: _Sums, use: Optional[JobUse], source: Source) -> List[str]:
        notes = []
        if use is None:
            notes.append("CPU time and memory are unknown, since steps are not read.")
        elif use.figure() in use.lacks:
            notes.append("CPU time and memory are unknown: the store lacks them for days that cannot be read again.")
        elif use.lacks:
            notes.append(f"For CPU time and memory, export the steps too, with {' and '.join(use.lacks)}.")
        elif total.jobs and not total.cpu_jobs and not total.memory_jobs:
            notes.append("Slurm measured no CPU time or memory. That needs a JobAcctGatherType in slurm.conf.")
        elif min(total.cpu_jobs, total.memory_jobs) < total.jobs:
            notes.append(
                f"Of {total.jobs:,} jobs, Slurm measured the CPU time of {total.cpu_jobs:,} and the memory of "
                f"{total.memory_jobs:,}. The others are left out of those shares."
            )
        if source.lacks & {"Timelimit", "State"}:
            notes.append("For time limits and failed jobs, export the columns Timelimit and State.")
        return notes


def _row(sums: _Sums, failed: Amount, has_states: bool) -> Dict[str, object]:
    def share(part: float, whole: int) -> Optional[float]:
        return round(part / whole, 6) if whole else None

    return {
        "jobs": sums.jobs,
        "cpu_jobs": sums.cpu_jobs,
        "cpu_hours_used": round(sums.cpu_used_ms / 3_600_000, 6) if sums.cpu_jobs else None,
        "cpu_hours_allocated": hours(sums.cpu_seconds) if sums.cpu_jobs else None,
        "cpu_efficiency": share(sums.cpu_used_ms / 1000, sums.cpu_seconds),
        "memory_jobs": sums.memory_jobs,
        "memory_efficiency": share(sums.memory_used, sums.memory_requested),
        "idle_gpu_jobs": sums.idle_gpu_jobs if sums.gpu_jobs else None,
        "idle_gpu_hours": hours(sums.idle_gpu_seconds) if sums.gpu_jobs else None,
        "time_limit_used": share(sums.seconds, sums.limit_seconds),
        "overlong_limit_jobs": sums.overlong_jobs if sums.limited_jobs else None,
        "failed_jobs": failed.jobs if has_states else None,
        "failed_cost": failed.cost() if has_states and failed.is_priced() else None,
    }
