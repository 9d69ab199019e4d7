"""Loads a period's figures from closed months, stored days and, for the remainder, the live cluster."""

import datetime
import itertools
from decimal import Decimal
from typing import Callable, Dict, List, Optional, Sequence, Tuple

from ..._errors import InputError
from .closed import Adjustment, Month, check_currency, closed_months, closed_name, rates_of
from .collector import Query, Span
from .live import Live
from .period import MAX_DAYS, ONE_DAY, Period
from .store import JsonObject, Store, checksum
from .stored_days import FiguresHead, StoredDays, day_name, figures_head, required_day_head, seconds_checksum
from .summary import Summary

_Naming = Callable[[datetime.date], str]


class History:
    def __init__(
        self, store: Store, connect: Callable[[], Tuple[Live, str]], query: Query, now: int, settled: int, reread: bool
    ) -> None:
        """Days that end after `settled` are not stored yet. Slurm is queried only for months that are open."""
        self._store, self._connect, self._query, self._zone = store, connect, query, query.zone
        self._now, self._settled, self._reread = now, settled, reread
        self.closed = closed_months(store)
        self._stored: Optional[StoredDays] = None

    def load(self, summary: Summary, period: Period) -> List[str]:
        """Load the period into `summary`. Return a note if days of open months may be missing jobs."""
        since, until = period.since or 0, period.until or 0
        first = self._zone.date(since)
        days = [first + ONE_DAY * index for index in range((self._zone.date(until - 1) - first).days + 1)]
        if len(days) > MAX_DAYS:
            raise InputError(f"The period has {len(days)} days, and the limit with a store is {MAX_DAYS}. Check since.")
        full_days = {day for day in days if since <= self._zone.midnight(day) and self._end(day) <= until}
        frozen = {day for day in full_days if Month.of(day) in self.closed}
        stored = sorted(day for day in full_days - frozen if self._end(day) <= self._settled)
        if stored:
            self._days().update(stored, self._reread)
        incomplete = [day for day in stored if required_day_head(self._store, day).incomplete]
        names: Dict[datetime.date, _Naming] = {**dict.fromkeys(stored, day_name), **dict.fromkeys(frozen, closed_name)}
        for (name, *_), group in itertools.groupby(days, lambda day: (names.get(day), day.year, (day.month - 1) // 3)):
            if name:
                self._load_days(summary, list(group), first, name)
                continue
            for day in group:
                part = Period(max(since, self._zone.midnight(day)), min(until, self._end(day)))
                live = self._connect()[0]
                summary.load(Span(day, day == first, self._days().figures(day, live.records(part, in_windows=True))))
                if (part.since or 0) < live.config.purged_until(self._now) or self._days().is_purged(day):
                    incomplete.append(day)
        return [_purge_note(sorted(incomplete))] if incomplete else []

    def notes(self) -> List[str]:
        failure = self._stored and self._stored.rollups.failure
        return [f"Records that came late to the stored days were not looked for. {failure}"] if failure else []

    def adjustments(self, month: Month, currency: str) -> List[Adjustment]:
        """Return the adjustments in the month's bill. An open month corrects the closed months directly before it."""
        if month in self.closed:
            return self.closed[month].adjustments
        earlier = list(
            itertools.takewhile(self.closed.__contains__, (month.plus(-back) for back in itertools.count(1)))
        )
        days = [day for one in earlier for day in one.days()]
        for day in (day for day in days if not self._store.head(day_name(day))):
            # Reading the day again after a purge would find no jobs, and the month would be refunded.
            self._days().restore(
                day, figures_head(self._store, closed_name(day)).witnesses, self._store.body(closed_name(day))
            )
        if days:
            self._days().update(days, self._reread)
        adjustments = []
        for one in reversed(earlier):
            own = self._adjustments_of(one)
            if own:
                check_currency(one, self.closed[one], currency)
            adjustments += own
        return adjustments

    def reread(self, month: Month) -> None:
        self._days().update(month.days(), reread=True)

    def freeze_days(self, month: Month) -> None:
        """Write the frozen copy of each day. The copies take effect only when the month's file exists."""
        for day in month.days():
            figures = self._store.body(day_name(day))
            if self._days().has_running(day):
                spans = [Span(day, True, figures), Span(day, True, self._days().running(day))]
                figures = self._days().figures(day, (), *spans)
            head = FiguresHead(
                list(figures), seconds_checksum(figures), figures_head(self._store, day_name(day)).witnesses
            )
            self._store.put(closed_name(day), head._asdict(), figures)

    def _adjustments_of(self, month: Month) -> List[Adjustment]:
        billed = [row for head in self.closed.values() for row in head.adjustments if row.month == str(month)]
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
                summary.load(Span(day, day == first, self._days().running(day)))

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
            self._stored = StoredDays(self._store, live, self._query, cluster, self._now)
        return self._stored

    def _end(self, day: datetime.date) -> int:
        return self._zone.midnight(day + ONE_DAY)


def _purge_note(incomplete: Sequence[datetime.date]) -> str:
    days = f"{len(incomplete)} days from {incomplete[0]} to {incomplete[-1]}" if incomplete[1:] else incomplete[0]
    return f"Jobs of {days} may be missing: slurmdbd purges them, and the store did not have them in time."
