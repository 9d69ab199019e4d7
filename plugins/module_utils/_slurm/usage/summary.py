"""One pass over the records, for every collector."""

from typing import Dict, Iterable, List, Tuple

from .collector import Collector, Query
from .job_ids import JobFilter
from .ledger import Ledger
from .records import Column, Record, Run, Source
from .registry import COLLECTORS


class Summary:
    def __init__(self, query: Query) -> None:
        self._job_ids = query.job_ids
        self._ledger = Ledger(["account", "user", *query.group_by])
        collectors = (collector(query, self._ledger) for collector in COLLECTORS)
        self._collectors = [collector for collector in collectors if collector.is_wanted()]

    def columns(self) -> List[Column]:
        return [column for collector in self._collectors for column in collector.columns()]

    def read(self, source: Source) -> Tuple[Dict[str, object], List[str]]:
        """The figures, and the notes on what limits them."""
        jobs = JobFilter(self._job_ids)
        self._add(jobs.pick(source.records) if self._job_ids else source.records)
        figures: Dict[str, object] = {}
        notes = [*source.notes, *jobs.notes()]
        for collector in self._collectors:
            for key, value in collector.result(source).items():
                earlier = figures.pop(key, None)
                figures[key] = {**earlier, **value} if isinstance(earlier, dict) and isinstance(value, dict) else value
            notes += collector.notes(source)
        return {**figures, "gpus_tracked": source.gpus_tracked}, notes

    def _add(self, records: Iterable[Record]) -> None:
        # At a million jobs, even a call that does nothing counts.
        for_runs = [one.add for one in self._collectors if type(one).add is not Collector.add]
        for_records = [one.add_record for one in self._collectors if type(one).add_record is not Collector.add_record]
        for record in records:
            for add_record in for_records:
                add_record(record)
            if isinstance(record, Run) and record.allocated.cpus and (record.seconds or not record.repeat):
                self._ledger.add(record, record.seconds)
                for add in for_runs:
                    add(record)
