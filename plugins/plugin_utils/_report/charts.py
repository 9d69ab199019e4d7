"""Amounts over time, as bars that the page lays out with CSS."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from . import words
from .schema.usage import PeriodBounds

_MAX_BARS = 100
_MAX_LABELS = 6


class Bar(NamedTuple):
    heights: Sequence[float]  # fractions of the axis height, one for each series
    label: str  # shown under the axis; empty for most bars
    tip: str


class Chart(NamedTuple):
    title: str
    total: str
    ticks: list[str]  # from the top down
    bars: list[Bar]
    series: Sequence[tuple[str, str]] = (("used", ""),)  # the CSS class and name of each series
    is_stacked: bool = True  # if False, the series are side by side
    line: tuple[float, str] | None = None  # the height and name of a horizontal reference line


class Charts(NamedTuple):
    """A panel of the page."""

    key: str
    title: str
    subtitle: str
    charts: list[Chart]
    if_empty: str


def chart_over_time(name: str, unit: str, total: str, by_day: Mapping[str, float], period: PeriodBounds) -> Chart:
    span, sums = _over_time({day: [value] for day, value in by_day.items()}, 1, period)
    top = _round_up(max(value for (value,) in sums.values()))
    bars = [
        Bar([value / top], label, f"{when}: {words.hours(value)} {unit}")
        for label, (when, (value,)) in zip(_labels(sums), sums.items(), strict=True)
    ]
    return Chart(f"{name} per {span}", f"{total} in all", [_tick(top * part) for part in (1, 0.5, 0)], bars)


def shares_over_time(
    name: str,
    total: str,
    series: Sequence[tuple[str, str]],
    by_day: Mapping[str, Sequence[float]],
    period: PeriodBounds,
) -> Chart:
    """Return a chart in which each bar is 100%, divided between the series."""
    span, sums = _over_time(by_day, len(series), period)
    bars = []
    for label, (when, values) in zip(_labels(sums), sums.items(), strict=True):
        shares = [words.share(value, sum(values)) for value in values]
        parts = [f"{words.percent(share)} {part}" for share, (_, part) in zip(shares, series, strict=True) if share]
        bars.append(Bar(shares, label, f"{when}: {', '.join(parts) or 'unknown'}"))
    return Chart(f"{name} per {span}", total, ["100%", "50%", "0"], bars, series)


def side_by_side(
    name: str, total: str, series: Sequence[tuple[str, str]], shares: Mapping[str, Sequence[float]]
) -> Chart:
    """Return a grouped bar chart. `shares` maps each label to one value for each series."""
    top = min(1, _round_up(max(map(max, shares.values()))))
    bars = []
    for label, values in shares.items():
        parts = (f"{words.percent(share)} {part}" for share, (_, part) in zip(values, series, strict=True))
        bars.append(Bar([share / top for share in values], label, f"{label}: {', '.join(parts)}"))
    return Chart(name, total, [f"{top:.0%}", f"{top / 2:.0%}", "0"], bars, series, is_stacked=False)


def _over_time(
    by_day: Mapping[str, Sequence[float]], width: int, period: PeriodBounds
) -> tuple[str, dict[str, list[float]]]:
    """Sum by day, or by month or year if there are too many days. Return the unit and the sums."""
    days = list(_days(period))
    span, length = next(pair for pair in (("day", 10), ("month", 7), ("year", 4)) if _fits(days, pair[1]))
    sums: dict[str, list[float]] = {}
    for day in days:
        own = sums.setdefault(day[:length], [0] * width)
        for at, value in enumerate(by_day.get(day, ())):
            own[at] += value
    return span, sums


def _labels(times: Collection[str]) -> list[str]:
    every = math.ceil(len(times) / _MAX_LABELS)
    return [_label(when) if index % every == every // 2 else "" for index, when in enumerate(times)]


def _days(period: PeriodBounds) -> Iterator[str]:
    """Return every day of the period, so that a day without usage appears as a gap."""
    first = datetime.fromisoformat(period["since"]).date()
    last = (datetime.fromisoformat(period["until"]) - timedelta(seconds=1)).date()
    return (str(first + timedelta(days=offset)) for offset in range(max((last - first).days, 0) + 1))


def _fits(days: list[str], length: int) -> bool:
    return length == len("2025") or len({day[:length] for day in days}) <= _MAX_BARS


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
