"""Times and durations as people write them, and the calendar by which Slurm moves a repeating reservation on."""

import calendar
import datetime
import re
import time
from typing import Optional, Tuple

from ..._errors import InputError
from ..usage.dates import year_first
from ..usage.zone import DAY, time_zone

HOUR = 3600
# What Slurm makes of Duration=UNLIMITED.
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
_MOMENT = re.compile(
    r"(?:(today|tomorrow)|([0-9]{4})[-/]([0-9]{1,2})[-/]([0-9]{1,2}))?[t ]*"
    r"(?:([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:\.[0-9]+)?)? *(z|utc|[-+][0-9]{1,2}(?::?[0-9]{2})?)?)?"
)
_TIME_HINT = (
    'Give "2031-03-01T08:00", with +01:00 or Z after it if you like, or "now", "now+2hours" or "tomorrow 08:00".'
)
_DURATION_HINT = 'Give a quoted time such as "02:00:00" or "3-00:00:00", or "90 minutes", "2 days" or UNLIMITED.'


def parse_duration(value: object, key: str) -> int:
    """In seconds. Text without a unit is read as Slurm reads it."""
    # YAML makes 7200 of 2:00:00, and 120 of 2:00.
    if isinstance(value, int) and value >= 60:
        raise InputError(f"{key} is the number {value}, which YAML also makes of a time with colons. {_DURATION_HINT}")
    text = str(value).strip().lower()
    seconds = _UNLIMITED if text in ("unlimited", "infinite") else _with_units(text) or _as_slurm_reads(text)
    if not 0 < seconds <= _LONGEST:
        raise InputError(f'{key} is "{value}", which is no duration of up to ten years. {_DURATION_HINT}')
    return seconds


def time_text(value: object, key: str) -> str:
    if isinstance(value, datetime.date):
        return value.isoformat().lower()
    if not isinstance(value, str):
        raise InputError(f"{key} is {value!r}. YAML makes a number of 22:00 without quotes. {_TIME_HINT}")
    return " ".join(value.lower().split())


def instant(text: str, key: str, now: int, zone_name: str, after: Optional[int] = None) -> int:
    """A time of day alone is the next such time after `after`, or else after now."""
    relative = re.fullmatch(r"now(?: ?\+ ?(.+))?", text)
    if relative:
        offset = relative.group(1) or "0"
        # As in Slurm, a plain number here is seconds.
        seconds = int(offset) if re.fullmatch("[0-9]{1,9}", offset) else _with_units(offset) or -1
        if 0 <= seconds <= _LONGEST:
            return now + seconds
    match = _MOMENT.fullmatch(year_first(text))
    if not text or not match:
        raise InputError(f'{key} is "{text}", which is not a time that can be read in only one way. {_TIME_HINT}')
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
        wall = calendar.timegm(datetime.datetime.combine(date, clock).timetuple()) + DAY * (word == "tomorrow")

        def instants(at: int) -> Tuple[int, ...]:
            return (at - _offset_seconds(offset),) if offset else zone.instants(at)

        found = instants(wall + DAY * (not year and not word and instants(wall)[0] <= since))
    if len(found) > 1:
        raise InputError(f'{key} is "{text}", which comes twice as the clocks go back. Add its offset, as in +01:00.')
    return found[0]


def shown(moment: int) -> str:
    """In this host's zone, as scontrol shows it."""
    return time.strftime("%Y-%m-%dT%H:%M:%S %Z", time.localtime(moment))


def iso(moment: int) -> str:
    with time_zone(None) as zone:
        return zone.text(moment)


def wall_clock(moment: int) -> int:
    """What this host's clocks show, counted as if they were in UTC."""
    return calendar.timegm(time.localtime(moment))


def length(start: int, end: int, repeat: Optional[str]) -> int:
    """Slurm keeps the time of day of both ends of a repeating reservation when the clocks change."""
    return wall_clock(end) - wall_clock(start) if repeat else end - start


def is_occurrence(moment: int, first: int, repeat: Optional[str], slack: int = 0) -> bool:
    """Whether Slurm can have moved `first` on to `moment`, and the clocks by a further `slack` seconds."""
    if not repeat or moment <= first:
        return moment == first
    return (wall_clock(moment) - wall_clock(first)) % _period(repeat) in (0, slack)


def next_window(start: int, end: int, repeat: str, earliest: int) -> Tuple[int, int]:
    """The first occurrence that starts no sooner than `earliest`."""
    if start >= earliest:
        return start, end
    period = _period(repeat)
    wall = wall_clock(start) + max(1, (earliest - start) // period - 1) * period
    days = {"WEEKDAY": range(5), "WEEKEND": range(5, 7)}.get(repeat, range(7))
    # Slurm would keep the shifted time of an occurrence in the hour that the clocks skip.
    while _at(wall) < earliest or time.gmtime(wall).tm_wday not in days or wall_clock(_at(wall)) != wall:
        wall += period
    return _at(wall), end_of(_at(wall), length(start, end, repeat), repeat)


def end_of(start: int, seconds: int, repeat: Optional[str]) -> int:
    return _at(wall_clock(start) + seconds) if repeat else start + seconds


def _at(wall: int) -> int:
    with time_zone(None) as zone:
        return zone.instants(wall)[0]


def _period(repeat: str) -> int:
    return {"HOURLY": HOUR, "WEEKLY": 7 * DAY}.get(repeat, DAY)


def _offset_seconds(text: str) -> int:
    match = re.fullmatch(r"([-+])([0-9]{1,2}?):?([0-9]{2})?", text)
    return int(f"{match.group(1)}1") * (int(match.group(2)) * HOUR + int(match.group(3) or 0) * 60) if match else 0


def _with_units(text: str) -> int:
    """Of `2h`, `90 minutes` or `1 day 12 hours`. 0 for anything else."""
    if not re.fullmatch(r"(?:[0-9]{1,9} ?[a-z]+ ?)+", text):
        return 0
    parts = [
        (int(count), next((size for name, size in _UNITS if name.startswith(unit)), 0))
        for count, unit in re.findall(r"([0-9]+) ?([a-z]+)", text)
    ]
    return sum(count * size for count, size in parts) if all(size for _, size in parts) else 0


def _as_slurm_reads(text: str) -> int:
    """Of minutes, minutes:seconds, hours:minutes:seconds or days-hours[:minutes[:seconds]]. 0 for anything else."""
    match = re.fullmatch(r"(?:([0-9]{1,9})-)?([0-9]{1,9}(?::[0-9]{1,2}){0,2})", text)
    if not match:
        return 0
    days, parts = match.group(1), [int(part) for part in match.group(2).split(":")]
    sizes = (HOUR, 60, 1) if days or len(parts) == 3 else (60, 1)
    return int(days or 0) * DAY + sum(part * size for part, size in zip(parts, sizes))
