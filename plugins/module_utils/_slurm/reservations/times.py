"""Parse times and durations, and compute the occurrences of a repeating reservation as Slurm does."""

import calendar
import datetime
import re
import time
from typing import Optional, Tuple

from ..._dates import year_first
from ..._errors import InputError
from ..times import DAY, HOUR, duration_seconds
from ..usage.zone import time_zone

# Slurm treats Duration=UNLIMITED as one year.
_UNLIMITED = 365 * DAY
_LONGEST = 3650 * DAY
_UNITS = (
    ("seconds", 1),
    ("secs", 1),
    ("minutes", 60),
    ("mins", 60),
    ("hours", HOUR),
    ("days", DAY),
    ("weeks", 7 * DAY),
)
_SLURM_DURATION = re.compile(r"(?:[0-9]{1,9}-)?[0-9]{1,9}(?::[0-9]{1,2}){0,2}")
_MOMENT = re.compile(
    r"(?:(today|tomorrow)|([0-9]{4})[-/]([0-9]{1,2})[-/]([0-9]{1,2}))?[t ]*"
    r"(?:([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:\.[0-9]+)?)? *(z|utc|[-+][0-9]{1,2}(?::?[0-9]{2})?)?)?"
)
_TIME_HINT = 'Give "2031-03-01T08:00", optionally followed by +01:00 or Z, or "now", "now+2hours" or "tomorrow 08:00".'
_DURATION_HINT = 'Give a quoted time such as "02:00:00" or "3-00:00:00", or "90 minutes", "2 days" or UNLIMITED.'


def parse_duration(value: object, key: str) -> int:
    """Return the duration in seconds. Text without a unit is read as Slurm reads it."""
    # YAML reads 2:00:00 as 7200, and 2:00 as 120.
    if isinstance(value, int) and value >= 60:
        raise InputError(f"{key} is the number {value}, which may be an unquoted time in YAML. {_DURATION_HINT}")
    text = str(value).strip().lower()
    seconds = (
        _UNLIMITED
        if text in ("unlimited", "infinite")
        else _parse_with_units(text) or duration_seconds(text, _SLURM_DURATION)
    )
    if not seconds or seconds > _LONGEST:
        raise InputError(f'{key} is "{value}", which is not a duration of up to ten years. {_DURATION_HINT}')
    return seconds


def time_text(value: object, key: str) -> str:
    if isinstance(value, datetime.date):
        return value.isoformat().lower()
    if not isinstance(value, str):
        raise InputError(f"{key} is {value!r}. YAML reads 22:00 without quotes as a number. {_TIME_HINT}")
    return " ".join(value.lower().split())


def instant(text: str, key: str, now: int, zone_name: str, after: Optional[int] = None) -> int:
    """Parse a time. A time of day without a date means its next occurrence after `after`, or by default after now."""
    relative = re.fullmatch(r"now(?: ?\+ ?(.+))?", text)
    if relative:
        offset = relative.group(1) or "0"
        # As in Slurm, a plain number here is seconds.
        seconds = int(offset) if re.fullmatch("[0-9]{1,9}", offset) else _parse_with_units(offset) or -1
        if 0 <= seconds <= _LONGEST:
            return now + seconds
    match = _MOMENT.fullmatch(year_first(text))
    if not text or not match:
        raise InputError(f'{key} is "{text}", which is not a valid, unambiguous time. {_TIME_HINT}')
    word, year, month, day, hour, minute, second, offset = match.groups()
    if year and not 1971 <= int(year) <= 2100:
        raise InputError(f'{key} is "{text}". Give a year from 1971 to 2100.')
    since = now if after is None or word else after
    with time_zone(zone_name) as zone:
        try:
            date = datetime.date(int(year), int(month), int(day)) if year else zone.date(since)
            clock = datetime.time(int(hour or 0), int(minute or 0), int(second or 0))
        except ValueError as error:
            raise InputError(f'{key} is "{text}": {error}.') from error
        wall = calendar.timegm(datetime.datetime.combine(date, clock).timetuple())

        def instants(at: int) -> Tuple[int, ...]:
            return (at - _offset_seconds(offset),) if offset else zone.instants(at)

        if word == "tomorrow" or (not year and not word and instants(wall)[0] <= since):
            wall += DAY
        found = instants(wall)
    if len(found) > 1:
        raise InputError(
            f'{key} is "{text}", which occurs twice when the clocks go back. Add an offset such as +01:00.'
        )
    return found[0]


def shown(moment: int) -> str:
    """Format a time in this host's time zone, as scontrol does."""
    return time.strftime("%Y-%m-%dT%H:%M:%S %Z", time.localtime(moment))


def iso(moment: int) -> str:
    with time_zone(None) as zone:
        return zone.text(moment)


def wall_clock(moment: int) -> int:
    """Return this host's local time as a timestamp, as if the local time were UTC."""
    return calendar.timegm(time.localtime(moment))


def length(start: int, end: int, repeat: Optional[str]) -> int:
    """Slurm keeps the time of day of both ends of a repeating reservation when the clocks change."""
    return wall_clock(end) - wall_clock(start) if repeat else end - start


def is_occurrence(moment: int, first: int, repeat: Optional[str], slack: int = 0) -> bool:
    """Return whether `moment` is an occurrence of `first`, either exactly or `slack` seconds late."""
    if not repeat or moment <= first:
        return moment == first
    return (wall_clock(moment) - wall_clock(first)) % _period(repeat) in (0, slack)


def next_window(start: int, end: int, repeat: str, earliest: int) -> Tuple[int, int]:
    """Return the first occurrence that starts at or after `earliest`."""
    if start >= earliest:
        return start, end
    period = _period(repeat)
    wall = wall_clock(start) + max(1, (earliest - start) // period - 1) * period
    days = {"WEEKDAY": range(5), "WEEKEND": range(5, 7)}.get(repeat, range(7))
    # Skip an occurrence in the hour lost to daylight saving time, because Slurm would keep the shifted time.
    while (
        _from_wall_clock(wall) < earliest
        or time.gmtime(wall).tm_wday not in days
        or wall_clock(_from_wall_clock(wall)) != wall
    ):
        wall += period
    return _from_wall_clock(wall), end_of(_from_wall_clock(wall), length(start, end, repeat), repeat)


def end_of(start: int, seconds: int, repeat: Optional[str]) -> int:
    return _from_wall_clock(wall_clock(start) + seconds) if repeat else start + seconds


def _from_wall_clock(wall: int) -> int:
    with time_zone(None) as zone:
        return zone.instants(wall)[0]


def _period(repeat: str) -> int:
    return {"HOURLY": HOUR, "WEEKLY": 7 * DAY}.get(repeat, DAY)


def _offset_seconds(text: str) -> int:
    match = re.fullmatch(r"([-+])([0-9]{1,2}?):?([0-9]{2})?", text)
    return int(f"{match.group(1)}1") * (int(match.group(2)) * HOUR + int(match.group(3) or 0) * 60) if match else 0


def _parse_with_units(text: str) -> int:
    """Parse `2h`, `90 minutes` or `1 day 12 hours` to seconds. Return 0 for anything else."""
    if not re.fullmatch(r"(?:[0-9]{1,9} ?[a-z]+ ?)+", text):
        return 0
    parts = [
        (int(count), next((size for name, size in _UNITS if name.startswith(unit)), 0))
        for count, unit in re.findall(r"([0-9]+) ?([a-z]+)", text)
    ]
    return sum(count * size for count, size in parts) if all(size for _, size in parts) else 0
