"""Picking jobs by id, and listing the GPUs of each and of its steps."""

import re
from typing import Any, Dict, Iterable, Iterator, List, Sequence, Set

from ..._errors import InputError
from .records import Record, Run, Step

MAX_JOB_IDS = 5000
MAX_STEPS = 100


def parse_job_ids(values: Iterable[str]) -> List[str]:
    job_ids = list(dict.fromkeys(value.strip() for value in values))
    if not 0 < len(job_ids) <= MAX_JOB_IDS:
        raise InputError(f"job_ids has {len(job_ids)} ids. Give 1 to {MAX_JOB_IDS}, or leave it out for all jobs.")
    for job_id in job_ids:
        if not re.fullmatch(r"[1-9][0-9]{0,9}([_+][0-9]{1,10})?", job_id):
            raise InputError(f'"{job_id[:80]}" in job_ids is not a job id such as 123, 123_4 or 123+1.')
    return job_ids


class JobList:
    """An array's or a heterogeneous job's own id picks all of its parts."""

    def __init__(self, job_ids: Sequence[str]) -> None:
        self._wanted = set(job_ids)
        self._found: Set[str] = set()
        self._latest: Dict[str, Dict[str, Any]] = {}
        self.rows: List[Dict[str, Any]] = []

    def pick(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if isinstance(record, Run):
                names = self._wanted & {record.id, record.raw_id, re.split("[_+]", record.id)[0]}
                if not names:
                    continue
                self._found |= names
                self._add_run(record)
            elif record.job in self._latest:
                self._add_step(record)
            yield record

    def notes(self) -> List[str]:
        missing = sorted(self._wanted - self._found)
        more = f" and {len(missing) - 20} more" if len(missing) > 20 else ""
        return [f"The accounting data has no job {', '.join(missing[:20])}{more}."] if missing else []

    def _add_run(self, run: Run) -> None:
        if run.repeat and run.id in self._latest:
            return
        self._latest[run.id] = {
            "id": run.id,
            "state": run.state or None,
            "gpus_requested": run.gpus_requested,
            "gpus_allocated": run.allocated.gpus,
            "gpus_by_type": dict(run.allocated.gpu_types),
            "steps": [],
            "steps_omitted": 0,
        }
        self.rows.append(self._latest[run.id])

    def _add_step(self, step: Step) -> None:
        job = self._latest[step.job]
        if (step.id != "batch" and not step.id[:1].isdigit()) or any(step.id == seen["id"] for seen in job["steps"]):
            return
        if len(job["steps"]) < MAX_STEPS:
            job["steps"].append({"id": step.id, "gpus_allocated": step.gpus})
        else:
            job["steps_omitted"] += 1
