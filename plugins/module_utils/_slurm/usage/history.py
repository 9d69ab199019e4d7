"""Loads a period's figures from closed months, stored days and, for the remainder, the live cluster."""

import datetime
import itertools
from decimal import Decimal
from typing import AbstractSet, Callable, Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ..._errors import InputError
from .adjustments import Adjustment
from .closed import Month, closed_months, closed_name, rates_of
from .collector import Query, Span
from .day_files import FiguresHead, day_name, figures_head, required_day_head, seconds_checksum
from .day_runs import Reduction, load_runs, save_runs
from .day_sums import DaySum
from .live import Live
from .period import MAX_DAYS, ONE_DAY, Period
from .records import JobRun, Record
from .store import JsonObject, Store, checksum
from .stored_days import StoredDays
from .summary import Summary

_Naming = Callable[[datetime.date], str]


class StoreOptions(NamedTuple):
    store: Store
    settled: int  # only days that end by this time are stored
    reread: bool = False
    accepted: AbstractSet[str] = frozenset()  # the ids of the reductions that the administrator has accepted


class History:
    def __init__(self, options: StoreOptions, connect: Callable[[], Tuple[Live, str]], query: Query, now: int) -> None:
        """Slurm is queried only for months that are open."""
        self._options, self._store, self._connect = options, options.store, connect
        self._query, self._zone, self._now = query, query.zone, now
        self.closed = closed_months(options.store)
        self._stored: Optional[StoredDays] = None
        self._closing: Optional[Month] = None

    def load(self, summary: Summary, period: Period) -> List[str]:
        """Load the period into `summary`. Return a note if days of open months may be missing jobs."""
        names = self._file_names(period)
        first = min(names, default=datetime.date.min)
        stored = [day for day, name in names.items() if name is day_name]
        if stored:
            self._days().update(stored, set(stored) if self._options.reread else ())
        incomplete = [day for day in stored if required_day_head(self._store, day).incomplete]
        for (name, *_), group in itertools.groupby(names, lambda day: (names[day], day.year, (day.month - 1) // 3)):
            if name:
                self._load_days(summary, list(group), first, name)
                continue
            for day in group:
                live, part = self._connect()[0], self._part_of(period, day)
                summary.load(Span(day, day == first, self._days().figures(day, live.records(part, in_windows=True))))
                if (part.since or 0) < live.config.purged_until(self._now) or self._days().is_purged(day):
                    incomplete.append(day)
        return [_purge_note(sorted(incomplete))] if incomplete else []

    def day_sums(self, period: Period) -> Dict[datetime.date, DaySum]:
        """Return the CPU time of the stored days of open months. Call this after `load`."""
        return {day: self._days().day_sum(day) for day, name in self._file_names(period).items() if name is day_name}

    def records(self, period: Period, unlisted: List[datetime.date]) -> Iterator[Record]:
        """Yield the runs behind `load`, day by day. Days that were stored without their runs go into `unlisted`."""
        for day, name in self._file_names(period).items():
            if not name:
                yield from self._connect()[0].records(self._part_of(period, day), in_windows=True)
            elif self._store.has_runs(name(day)):
                yield from self._runs(day, name)
            elif self._store.body(name(day))["usage"]:
                unlisted.append(day)

    def rollup_failure(self) -> str:
        return self._stored.rollups.failure if self._stored else ""

    def reductions(self) -> List[Reduction]:
        """Return the reductions in the days that this run has looked at, unless a closing has reported them."""
        heads = (required_day_head(self._store, day) for day in (self._stored.updated() if self._stored else ()))
        reported = {number for head in self.closed.values() for number in head.reductions}
        return list(dict.fromkeys(one for head in heads for one in head.reductions if one.id not in reported))

    def corrections(self, month: Month, currency: str) -> List[Adjustment]:
        """Return the corrections in an open month's bill: it follows the last closed month, or is being closed."""
        if month != self._closing and month != max(self.closed, default=month).plus(1):
            return []
        earlier = sorted(one for one in self.closed if one < month)
        self._update_closed(earlier, self._options.reread)
        found = ((one, self.closed[one].currency) for one in earlier)
        return [
            row._replace(currency="" if own == currency else own)
            for one, own in found
            for row in self._adjustments_of(one)
        ]

    def begin_closing(self, month: Month) -> None:
        """Read the month again, and every closed month before it."""
        self._closing = month
        self._update_closed([one for one in self.closed if one < month], reread=True)
        self._days().update(month.days(), reread=month.days())

    def freeze_days(self, month: Month) -> None:
        """Write the frozen copy of each day. The copies take effect only when the month's file exists."""
        for day in month.days():
            figures, runs = self._store.body(day_name(day)), self._store.runs(day_name(day))
            if self._days().has_running(day):
                figures = self._days().figures(day, self._days().running(day), Span(day, True, figures))
                runs = runs and save_runs(self._runs(day, day_name), self._zone.midnight(day))
            head = FiguresHead(
                list(figures), seconds_checksum(figures), figures_head(self._store, day_name(day)).witnesses
            )
            self._store.put(closed_name(day), head._asdict(), figures, runs)

    def _file_names(self, period: Period) -> Dict[datetime.date, Optional[_Naming]]:
        """Return each day of the period with the kind of file that has it, or None if Slurm must be asked."""
        since, until = period.since or 0, period.until or 0
        first = self._zone.date(since)
        count = (self._zone.date(until - 1) - first).days + 1
        if count > MAX_DAYS:
            raise InputError(f"The period has {count} days, and the limit with a store is {MAX_DAYS}. Check since.")
        names: Dict[datetime.date, Optional[_Naming]] = {}
        for day in (first + ONE_DAY * index for index in range(count)):
            if self._zone.midnight(day) < since or until < self._end(day):
                names[day] = None
            elif Month.of(day) in self.closed:
                names[day] = closed_name
            else:
                names[day] = day_name if self._end(day) <= self._options.settled else None
        return names

    def _part_of(self, period: Period, day: datetime.date) -> Period:
        return Period(max(period.since or 0, self._zone.midnight(day)), min(period.until or 0, self._end(day)))

    def _runs(self, day: datetime.date, name: _Naming) -> Iterator[JobRun]:
        saved = self._store.runs(name(day))
        yield from load_runs(saved) if saved else ()
        if name is day_name:
            yield from (run for run in self._days().running(day) if isinstance(run, JobRun))

    def _update_closed(self, months: Sequence[Month], reread: bool) -> None:
        days = [day for month in months for day in month.days()]
        for day in (day for day in days if not self._store.head(day_name(day))):
            # Reading the day again after a purge would find no jobs, and the month would be refunded.
            self._days().restore(day, figures_head(self._store, closed_name(day)).witnesses, closed_name(day))
        if days:
            unseen = (month for month in months if reread and month.first() not in self._days().updated())
            self._days().update(days, {day for month in unseen for day in self._days().differing(month.days())})

    def _adjustments_of(self, month: Month) -> List[Adjustment]:
        billed = [row for head in self.closed.values() for row in head.adjustments]
        billed = [row for row in billed if row.month == str(month) and not row.reason]
        if not billed and all(self._is_unchanged(day) for day in month.days()):
            return []
        rates = rates_of([month], None, self.closed)
        sums: Dict[str, List[Decimal]] = {}

        def add(account: str, sign: int, *values: object) -> None:
            before = sums.get(account, [Decimal(0)] * 3)
            sums[account] = [total + sign * Decimal(str(value)) for total, value in zip(before, values)]

        for sign, name in ((1, day_name), (-1, closed_name)):
            summary = Summary(self._query._replace(group_by=[], rates=rates, accounts=None))
            self._load_days(summary, month.days(), month.first(), name)
            for (account,), amount in summary.ledger.amounts(["account"], rates).items():
                row = amount.as_dict()
                add(account or "", sign, amount.money(2), row["cpu_hours"], row["gpu_hours"])
        for row_billed in billed:
            add(row_billed.account, -1, row_billed.charge, row_billed.cpu_hours, row_billed.gpu_hours)
        return [
            Adjustment(str(month), account, f"{charge:f}", float(cpu_hours), float(gpu_hours))
            for account, (charge, cpu_hours, gpu_hours) in sorted(sums.items())
            if charge
        ]

    def _is_unchanged(self, day: datetime.date) -> bool:
        now, then = (figures_head(self._store, name(day)).seconds for name in (day_name, closed_name))
        return now == then and not self._days().has_running(day)

    def _load_days(self, summary: Summary, days: Sequence[datetime.date], first: datetime.date, name: _Naming) -> None:
        """Load consecutive days that all belong to one quarter."""
        changes = {change.day for change in summary.query.price_changes()}
        months = [list(group) for _, group in itertools.groupby(days, Month.of)]
        is_month_or_quarter = days[0].day == (days[-1] + ONE_DAY).day == 1 and len(months) in (1, 3)
        if is_month_or_quarter and not summary.needs_days() and changes.isdisjoint(days[1:]):
            summary.load(Span(days[0], days[0] == first, self._sum(months, name)))
        elif months[1:]:
            for month in months:
                self._load_days(summary, month, first, name)
            return
        else:
            for day in days:
                figures_head(self._store, name(day))
                summary.load(Span(day, day == first, self._store.body(name(day))))
        for day in days if name is day_name else ():
            if self._days().has_running(day):
                summary.load(Span(day, day == first, self._days().figures(day, self._days().running(day))))

    def _sum(self, months: Sequence[Sequence[datetime.date]], name: _Naming) -> JsonObject:
        """Return the summed figures of a month or a quarter, from the cache file if that is current."""
        first = months[0][0]
        names = [name(day) for month in months for day in month]
        summary = Summary(self._query._replace(group_by=[], rates=None, accounts=None))
        heads = [figures_head(self._store, one) for one in names]
        figures = [figure for figure in summary.figures() if all(figure in head.figures for head in heads)]
        head = {"days": checksum(" ".join(map(self._store.body_checksum, names)).encode()), "figures": figures}
        cache_name = f"sum-{names[0][: -len('-01')]}"
        if len(months) > 1:
            cache_name += "-quarter"
        if self._store.head(cache_name) == head:
            return self._store.body(cache_name)
        # The monthly sums are cached first, so that no more than two sums are in memory at once.
        for month in months if months[1:] else ():
            self._sum([month], name)
        for days in months if months[1:] else [[day] for day in months[0]]:
            summary.load(Span(days[0], days[0] == first, self._part(days, name)))
        saved = summary.save()
        self._store.put(cache_name, head, saved)
        return saved

    def _part(self, days: Sequence[datetime.date], name: _Naming) -> JsonObject:
        return self._sum([days], name) if days[1:] else self._store.body(name(days[0]))

    def _days(self) -> StoredDays:
        if self._stored is None:
            live, cluster = self._connect()
            self._stored = StoredDays(self._store, live, self._query, cluster, self._now, self._options.accepted)
        return self._stored

    def _end(self, day: datetime.date) -> int:
        return self._zone.midnight(day + ONE_DAY)


def _purge_note(incomplete: Sequence[datetime.date]) -> str:
    days = f"{len(incomplete)} days from {incomplete[0]} to {incomplete[-1]}" if incomplete[1:] else incomplete[0]
    return f"Jobs of {days} may be missing: slurmdbd purges them, and the store did not have them in time."
