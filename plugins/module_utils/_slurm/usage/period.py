"""Parses the usage period from dates, times and keywords."""

import calendar
import datetime
import re
from typing import List, NamedTuple, Optional, Tuple

from ..._errors import InputError
from ..times import DAY
from .zone import Zone

MAX_DAYS = 7500  # for figures that are read or stored day by day
ONE_DAY = datetime.timedelta(days=1)
_UNIT_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": DAY, "week": 7 * DAY}
_UNIT_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_AGO = re.compile(r"now-([0-9]{1,9})-?(second|minute|hour|day|week)s?")
_SPAN = re.compile(r"(this|last)-(day|week|month|quarter|year)")
_MONTH = re.compile(r"([0-9]{4})-([0-9]{1,2})")
_TIME = re.compile(
    r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})"
    r"(?:(?:T| +)([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:\.[0-9]+)?)? ?(Z|UTC|[-+][0-9]{2}(?::?[0-5][0-9])?)?)?",
    re.IGNORECASE,
)
_EPOCH = re.compile(r"[0-9]{9,10}")


class Period(NamedTuple):
    """The time from `since` up to, but not including, `until`. None means no bound."""

    since: Optional[int] = None
    until: Optional[int] = None


def parse_period(since: Optional[str], until: Optional[str], zone: Zone, now: int) -> Period:
    """A keyword or a month means its start. As `since` with no `until`, it means its entire span."""
    start, end = _span("since", since, zone, now) if since else (None, None)
    if until:
        end = _span("until", until, zone, now)[0]
    if start is not None and end is not None and end <= start:
        raise InputError(
            f"The period is empty: since is {zone.text(start)} and until is {zone.text(end)}. "
            "until is the first moment that does not count, so give the day or month after the last one, "
            "or leave it out to count all of a span such as last-month."
        )
    return Period(start, end)


def period_before(period: Period, zone: Zone, now: int) -> Period:
    """Return the preceding period of equal length. If `period` is in progress, cut it to the same elapsed time."""
    since, until = period.since or 0, min(period.until or now, 1 << 35)
    first, after = zone.date(since), zone.date(until)
    start = since - (until - since)
    if (since, until) == (zone.midnight(first), zone.midnight(after)):
        if first.day == after.day == 1:
            year, month = divmod(2 * (first.year * 12 + first.month) - (after.year * 12 + after.month) - 1, 12)
            start = zone.midnight(datetime.date(year, month + 1, 1)) if year >= 1970 else 0
        elif start > DAY:
            start = zone.midnight(first - (after - first))
    return Period(max(start, 0), since if until <= now else min(since, max(start, 0) + now - since))


def complete_days(period: Period, zone: Zone) -> List[datetime.date]:
    """Return the days that lie entirely in a period with both bounds, or none if those are more than MAX_DAYS."""
    first = zone.date(period.since - 1) + ONE_DAY if period.since else datetime.date.max
    count = (zone.date(period.until or 0) - first).days
    return [first + ONE_DAY * index for index in range(count if count <= MAX_DAYS else 0)]


def parse_time(text: str, zone: Zone) -> Tuple[int, ...]:
    """Return the timestamps that a year-first date or time, or an epoch number, can mean. Empty if invalid."""
    if _EPOCH.fullmatch(text):
        return (int(text),)
    match = _TIME.fullmatch(text)
    if not match:
        return ()
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    if not (1970 <= year < 3000 and 1 <= month <= 12 and hour < 24 and minute < 60 and second < 60):
        return ()
    if not 1 <= day <= (28 if day <= 28 else calendar.monthrange(year, month)[1]):
        return ()
    wall = calendar.timegm((year, month, day, hour, minute, second))
    offset = match.group(7)
    if not offset:
        return zone.instants(wall)
    digits = re.sub("[^0-9]", "", offset).ljust(4, "0")
    return (wall - (-1 if offset[0] == "-" else 1) * (int(digits[:2]) * 3600 + int(digits[2:]) * 60),)


def _span(option: str, text: str, zone: Zone, now: int) -> Tuple[int, Optional[int]]:
    word = re.sub("[ _-]+", "-", text.strip().lower())
    word = {"today": "this-day", "yesterday": "last-day", "now": "now-0seconds"}.get(word, word)
    ago, span, month = _AGO.fullmatch(word), _SPAN.fullmatch(word), _MONTH.fullmatch(word)
    if ago:
        return max(0, now - int(ago.group(1)) * _UNIT_SECONDS[ago.group(2)]), None
    if span:
        first, after = _calendar_span(zone.date(now), span.group(2), back=int(span.group(1) == "last"))
        return zone.midnight(first), zone.midnight(after)
    instants = parse_time(f"{word}-01" if month else text.strip(), zone)
    if not instants:
        raise InputError(
            f'{option} is "{text[:80]}", which is not a time. Give 2025-03, 2025-03-01, 2025-03-01T08:00, now, '
            "now-7days, today, yesterday, or this- or last- with week, month, quarter or year."
        )
    return instants[0], zone.midnight(_calendar_span(zone.date(instants[0]), "month", back=0)[1]) if month else None


def _calendar_span(today: datetime.date, unit: str, back: int) -> Tuple[datetime.date, datetime.date]:
    if unit in _UNIT_MONTHS:
        length = _UNIT_MONTHS[unit]
        index = ((today.year * 12 + today.month - 1) // length - back) * length
        first, after = (datetime.date(months // 12, months % 12 + 1, 1) for months in (index, index + length))
        return first, after
    days = 7 if unit == "week" else 1
    first = today - datetime.timedelta(days=today.weekday() % days + back * days)
    return first, first + datetime.timedelta(days=days)
