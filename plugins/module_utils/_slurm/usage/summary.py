"""Feeds the records, or the stored spans, to every collector in one pass."""

from typing import Dict, Iterable, Iterator, List, Set, Tuple

from .collector import Collector, Query, Span
from .job_ids import JobFilter
from .ledger import USAGE_FIELDS, Ledger
from .records import Column, JobRun, Record, Source
from .registry import COLLECTORS


class Summary:
    def __init__(self, query: Query) -> None:
        self.query = query
        self.ledger = Ledger(USAGE_FIELDS, query.price_changes())
        self._jobs = JobFilter(query.job_ids)
        collectors = (collector(query, self.ledger) for collector in COLLECTORS)
        self._collectors = [collector for collector in collectors if collector.is_wanted()]
        for index, collector in enumerate(self._collectors):
            collector.others = self._collectors[:index]
        self._not_stored: Set[Collector] = set()

    def columns(self) -> List[Column]:
        return [column for collector in self._collectors for column in collector.columns()]

    def figures(self) -> List[str]:
        """Return the keys that `save` produces."""
        return ["usage", *(one.figure() for one in self._collectors if one.figure() and one not in self._not_stored)]

    def detail_figures(self) -> List[str]:
        """Return the keys of `save` that need more of a job than the store's list of runs has."""
        return [one.figure() for one in self._collectors if one.figure() and one.columns()]

    def needs_days(self) -> bool:
        return any(collector.needs_days() for collector in self._collectors)

    def add(self, records: Iterable[Record]) -> None:
        if self.query.job_ids:
            records = self._jobs.pick(records)
        if self.query.accounts is not None:
            records = self._of_accounts(records)
        # With a million jobs, even empty method calls take noticeable time.
        for_runs = [self.ledger.add, *(one.add for one in self._collectors if _overrides(one, "add"))]
        for_records = [one.add_record for one in self._collectors if _overrides(one, "add_record") and one.columns()]
        for record in records:
            for add_record in for_records:
                add_record(record)
            if isinstance(record, JobRun) and record.allocated.cpus and (record.seconds or not record.repeat):
                for add in for_runs:
                    add(record)

    def save(self) -> Dict[str, object]:
        saved = {one.figure(): one.save() for one in self._collectors if one.figure() in self.figures()}
        return {"usage": self.ledger.save(), **saved}

    def load(self, span: Span) -> None:
        self.ledger.load(span.figures["usage"], span.day, span.is_first, self.query.accounts)
        for collector in self._collectors:
            if collector.figure() in span.figures or (not collector.figure() and _overrides(collector, "load")):
                collector.load(span)
            elif collector.figure() or collector.columns():
                self._not_stored.add(collector)

    def result(self, source: Source) -> Tuple[Dict[str, object], List[str]]:
        """Return the figures, and notes on their limitations."""
        figures: Dict[str, object] = {}
        notes = [*source.notes, *self._jobs.notes()]
        for collector in self._collectors:
            own = source
            if collector in self._not_stored:
                name = collector.figure() or type(collector).__name__
                own = source._replace(lacks=source.lacks | {name, *(column.name for column in collector.columns())})
                if collector.is_billed:
                    notes.append(f"The store lacks the figure {name} for some days, which cannot be read again.")
            for key, value in collector.result(own).items():
                earlier = figures.pop(key, None)
                figures[key] = {**earlier, **value} if isinstance(earlier, dict) and isinstance(value, dict) else value
            notes += collector.notes(own)
        return {**figures, "gpus_tracked": source.gpus_tracked}, notes

    def _of_accounts(self, records: Iterable[Record]) -> Iterator[Record]:
        counts = False
        for record in records:
            counts = self.query.counts(record.account) if isinstance(record, JobRun) else counts
            if counts:
                yield record


def _overrides(collector: Collector, method: str) -> bool:
    return getattr(type(collector), method) is not getattr(Collector, method)
