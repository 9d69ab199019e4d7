"""The GPUs of each job that was asked for by id, and of its steps."""

from typing import Dict, List, Sequence

from ..collector import Collector, Query
from ..ledger import Ledger
from ..records import Column, JobRun, Record, Source, Step

_MAX_STEPS = 100


class _Entry:
    def __init__(self, run: JobRun) -> None:
        self._run = run
        self._step_gpus: Dict[str, int] = {}
        self._steps_omitted = 0

    def add_step(self, step: Step) -> None:
        if (step.id != "batch" and not step.id[:1].isdigit()) or step.id in self._step_gpus:
            return
        if len(self._step_gpus) < _MAX_STEPS:
            self._step_gpus[step.id] = step.gpus
        else:
            self._steps_omitted += 1

    def as_dict(self) -> Dict[str, object]:
        return {
            "id": self._run.id,
            "state": self._run.state or None,
            "gpus_requested": self._run.gpus_requested,
            "gpus_allocated": self._run.allocated.gpus,
            "gpus_by_type": dict(self._run.allocated.gpu_types),
            "steps": [{"id": step, "gpus_allocated": gpus} for step, gpus in self._step_gpus.items()],
            "steps_omitted": self._steps_omitted,
        }


class JobList(Collector):
    def __init__(self, query: Query, ledger: Ledger) -> None:
        super().__init__(query, ledger)
        self._latest: Dict[str, _Entry] = {}
        self._entries: List[_Entry] = []

    def is_wanted(self) -> bool:
        return bool(self.query.job_ids)

    def columns(self) -> Sequence[Column]:
        return [Column("AllocTRES", of_steps=True), Column("ReqTRES"), Column("JobIDRaw")]

    def add_record(self, record: Record) -> None:
        if isinstance(record, JobRun):
            if not (record.repeat and record.id in self._latest):
                self._latest[record.id] = _Entry(record)
                self._entries.append(self._latest[record.id])
        elif record.job in self._latest:
            self._latest[record.job].add_step(record)

    def result(self, source: Source) -> Dict[str, object]:
        jobs = [entry.as_dict() for entry in self._entries[: self.query.max_rows or None]]
        return {"jobs": jobs, "omitted": {"jobs": len(self._entries) - len(jobs)}}
