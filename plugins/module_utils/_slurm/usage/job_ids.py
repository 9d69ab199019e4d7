"""Selects jobs by id."""

import re
from typing import Iterable, Iterator, List, Sequence, Set

from ..._errors import InputError
from .records import JobRun, Record

MAX_JOB_IDS = 5000


def parse_job_ids(values: Iterable[str]) -> List[str]:
    job_ids = list(dict.fromkeys(value.strip() for value in values))
    if not 0 < len(job_ids) <= MAX_JOB_IDS:
        raise InputError(f"job_ids has {len(job_ids)} ids. Give 1 to {MAX_JOB_IDS}, or leave it out for all jobs.")
    for job_id in job_ids:
        if not re.fullmatch(r"[1-9][0-9]{0,9}([_+][0-9]{1,10})?", job_id):
            raise InputError(f'"{job_id[:80]}" in job_ids is not a job id such as 123, 123_4 or 123+1.')
    return job_ids


class JobFilter:
    """The id of an array or a heterogeneous job selects all of its parts."""

    def __init__(self, job_ids: Sequence[str]) -> None:
        self._wanted = set(job_ids)
        self._found: Set[str] = set()

    def pick(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if isinstance(record, JobRun):
                names = self._wanted & {record.id, record.raw_id, re.split("[_+]", record.id)[0]}
                if not names:
                    continue
                self._found |= names
            yield record

    def notes(self) -> List[str]:
        missing = sorted(self._wanted - self._found)
        more = f" and {len(missing) - 20} more" if len(missing) > 20 else ""
        return [f"The accounting data has no job {', '.join(missing[:20])}{more}."] if missing else []
