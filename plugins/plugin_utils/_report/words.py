"""Formats numbers, times and user text for readers. Times are in the active time zone."""

import math
import re
import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

from .schema.usage import PeriodBounds

# Control characters, and those that reorder or break a line of text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: object) -> str:
    """Escape characters that could move a terminal's cursor or reverse the text. A newline becomes \\n."""
    return _UNSAFE.sub(_escape, str(text))


def _escape(match: re.Match[str]) -> str:
    return match.group().encode("unicode_escape").decode()


def count(number: float, noun: str = "") -> str:
    return f"{number:,.0f}" + (f" {noun}{'' if number == 1 else 's'}" if noun else "")


def hours(number: float) -> str:
    return "<0.1" if 0 < number < 0.05 else f"{number:,.1f}"


def money(amount: str) -> str:
    return f"{Decimal(amount).quantize(Decimal('0.01'), ROUND_HALF_UP):,}"


def percent(share: float) -> str:
    """Show 0% only for exactly 0, and 100% only for exactly 1."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def memory(mib: float) -> str:
    unit = 2 if mib >= 1 << 20 else 1 if mib >= 1 << 10 else 0
    return f"{mib / 1024**unit:,.{min(unit, 1)}f} {('MiB', 'GiB', 'TiB')[unit]}"


def duration(seconds: float) -> str:
    if seconds == math.inf:
        return "unlimited"
    days, minutes = divmod(int(seconds) // 60, 1440)
    if days:
        return f"{days} d {minutes // 60} h"
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min" if minutes else f"{seconds:.0f} s"


def moment(instant: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(instant))


def zoned_moment(instant: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(instant))


def iso(instant: int) -> str:
    return datetime.fromtimestamp(instant).astimezone().isoformat()


def state(name: str) -> str:
    return name.replace("_", " ")


def period(bounds: PeriodBounds) -> str:
    """For full days, show the last included day, because readers assume that "to 1 April" includes 1 April."""
    since, until = datetime.fromisoformat(bounds["since"]), datetime.fromisoformat(bounds["until"])
    first, last = (f"{when:%Y-%m-%d %H:%M}".removesuffix(" 00:00") for when in (since, until))
    if len(last) == len("2025-03-01"):
        last = f"{until - timedelta(days=1):%Y-%m-%d}"
    return f"{first} to {last}, {bounds['timezone']}"


def some(items: Sequence[str], most: int = 5) -> str:
    return "; ".join(items[:most]) + (f"; and {len(items) - most:,} more" if len(items) > most else "")


def short(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."
