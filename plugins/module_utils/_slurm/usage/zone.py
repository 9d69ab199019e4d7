"""Time zones through the C library, since Python 3.6 has no zoneinfo."""

import calendar
import contextlib
import datetime
import filecmp
import functools
import glob
import os
import time
from typing import Iterator, Optional, Tuple

from ..._errors import InputError
from ..times import DAY

# Every zone changes its offset on a quarter of an hour.
_QUARTER = 900
# The name of the host's zone if its file is not one of the installed zones.
UNNAMED = "localtime"


class Zone:
    """The time zone that is active in this process. Use `time_zone` to get an instance."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._offsets = functools.lru_cache(maxsize=1 << 14)(_offsets)
        self._day = functools.lru_cache(maxsize=1 << 14)(self._find_day)

    def instants(self, wall: int) -> Tuple[int, ...]:
        """Return the timestamps of a local time, given as if it were UTC. The repeated hour has two timestamps."""
        return tuple(wall - offset for offset in self._offsets(wall // _QUARTER))

    def midnight(self, day: datetime.date) -> int:
        return self.instants(calendar.timegm(day.timetuple()))[0]

    def bounds(self, day: datetime.date) -> Tuple[int, int]:
        return self.midnight(day), self.midnight(day + datetime.timedelta(days=1))

    def day(self, instant: int) -> Tuple[str, int]:
        """Return the date of a timestamp, and the timestamp at which that day ends."""
        return self._day(instant // _QUARTER)

    def date(self, instant: int) -> datetime.date:
        return datetime.date(*time.localtime(instant)[:3])

    def text(self, instant: int) -> str:
        offset = datetime.timezone(datetime.timedelta(minutes=_offset(instant) // 60))
        return datetime.datetime.fromtimestamp(instant, offset).isoformat()

    def _find_day(self, quarter: int) -> Tuple[str, int]:
        date = self.date(quarter * _QUARTER)
        # Where the clocks go back across midnight, the next day's first midnight may have passed already.
        return date.isoformat(), max(self.midnight(date + datetime.timedelta(days=1)), (quarter + 1) * _QUARTER)


@contextlib.contextmanager
def time_zone(name: Optional[str]) -> Iterator[Zone]:
    """Activate a time zone for the duration of the block. None means the host's time zone."""
    if not name:
        yield Zone(_host_zone())
        return
    if name.upper() == "UTC":
        name = "UTC"
    elif not _is_installed(name):
        # The C library would silently treat an unknown name as UTC.
        raise InputError(
            f'timezone is "{name}", which this host does not know. '
            "Give a name such as Europe/Berlin, in its exact letter case, or install tzdata."
        )
    before = os.environ.get("TZ")
    os.environ["TZ"] = name
    time.tzset()
    try:
        yield Zone(name)
    finally:
        del os.environ["TZ"]
        if before is not None:
            os.environ["TZ"] = before
        time.tzset()


@functools.lru_cache(maxsize=1 << 12)
def parse_day(text: str) -> datetime.date:
    """Parse a date in the form 2025-03-01."""
    return datetime.date(*map(int, text.split("-")))


def is_host_abbreviation(name: str) -> bool:
    """The first release stored a name such as PST, which is not a zone, if /etc/localtime was a copy."""
    return name == time.tzname[0] and name != "UTC" and not _is_installed(name)


def _is_installed(name: str) -> bool:
    path = os.path.join(_zone_folder(), name)
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"TZif"


def _host_zone() -> str:
    setting = os.environ.get("TZ", "").lstrip(":") or "/etc/localtime"
    if not setting.startswith("/"):
        return setting
    return os.path.realpath(setting).partition("zoneinfo/")[2] or _zone_with_content(setting)


def _zone_with_content(path: str) -> str:
    """Return the name of the zone of which `path` is a copy. An abbreviation such as EST would lose summer time."""
    if not os.path.isfile(path):
        return "UTC"
    folder = _zone_folder()
    # The names of places come first, since they are the ones that users know.
    for name in sorted(glob.glob(f"{folder}/[A-Z]*/**", recursive=True)) + sorted(glob.glob(f"{folder}/[A-Z]*")):
        if os.path.isfile(name) and not os.path.islink(name) and filecmp.cmp(name, path, shallow=False):
            return os.path.relpath(name, folder)
    return UNNAMED


def _zone_folder() -> str:
    return os.environ.get("TZDIR", "/usr/share/zoneinfo")


def _offset(instant: int) -> int:
    return time.localtime(instant).tm_gmtoff


def _offsets(quarter: int) -> Tuple[int, ...]:
    wall = quarter * _QUARTER
    before, after = _offset(wall - DAY), _offset(wall + DAY)
    possible = sorted({offset for offset in (before, after) if _offset(wall - offset) == offset}, reverse=True)
    # A time that the clocks skip is read as if they had not changed yet.
    return tuple(possible) or (before,)
