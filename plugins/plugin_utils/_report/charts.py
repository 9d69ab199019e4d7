"""Amounts over time, as bars that the page lays out with CSS."""

import math
from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from typing import NamedTuple

from . import words
from .schema import PeriodBounds

_MOST_BARS = 100
_MOST_LABELS = 6


class Bar(NamedTuple):
    height: float  # a share of the axis
    label: str  # under the axis; empty for most
    tip: str


class Chart(NamedTuple):
    title: str
    total: str
    ticks: list[str]  # from the top down
    bars: list[Bar]


class Charts(NamedTuple):
    """A panel of the page."""

    key: str
    title: str
    subtitle: str
    charts: list[Chart]
    if_empty: str


def chart_over_time(name: str, unit: str, total: str, by_day: Mapping[str, float], period: PeriodBounds) -> Chart:
    """A bar for each day, or for each month or year where the days are too many."""
    days = list(_days(period))
    span, length = next(pair for pair in (("day", 10), ("month", 7), ("year", 4)) if _fits(days, pair[1]))
    sums: dict[str, float] = {}
    for day in days:
        sums[day[:length]] = sums.get(day[:length], 0) + by_day.get(day, 0)
    top = _round_up(max(sums.values()))
    every = math.ceil(len(sums) / _MOST_LABELS)
    bars = [
        Bar(value / top, _label(when) if index % every == every // 2 else "", f"{when}: {words.hours(value)} {unit}")
        for index, (when, value) in enumerate(sums.items())
    ]
    return Chart(f"{name} per {span}", f"{total} in all", [_tick(top * part) for part in (1, 0.5, 0)], bars)


def _days(period: PeriodBounds) -> Iterator[str]:
    """Every day of the period, so that one without usage is a gap."""
    first = datetime.fromisoformat(period["since"]).date()
    last = (datetime.fromisoformat(period["until"]) - timedelta(seconds=1)).date()
    return (str(first + timedelta(days=offset)) for offset in range(max((last - first).days, 0) + 1))


def _fits(days: list[str], length: int) -> bool:
    return length == len("2025") or len({day[:length] for day in days}) <= _MOST_BARS


def _label(name: str) -> str:
    if len(name) == len("2025"):
        return name
    day = date.fromisoformat(f"{name}-01"[:10])
    return f"{day.day} {day:%b}" if len(name) == len("2025-03-01") else f"{day:%b %Y}"


def _round_up(value: float) -> float:
    scale = 10.0 ** math.floor(math.log10(value or 1))
    return next(step * scale for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * scale >= value)


def _tick(value: float) -> str:
    size, suffix = next((pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if value >= pair[0]), (1, ""))
    return f"{value / size:.3g}{suffix}"
