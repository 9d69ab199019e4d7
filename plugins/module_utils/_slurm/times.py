"""Durations and times in the formats of Slurm's commands."""

import datetime
import re
import time
from typing import List, Optional, Pattern

HOUR = 3600
DAY = 86400
_PRINTED_DURATION = re.compile(r"(?:[0-9]+-)?[0-9]+:[0-9]+:[0-9]+")
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S"


def duration_seconds(text: str, syntax: Pattern[str] = _PRINTED_DURATION) -> Optional[int]:
    """Parse a duration as Slurm does. Return None if it does not match `syntax`, which is [days-]HH:MM:SS by default.

    `syntax` may allow any of minutes, minutes:seconds, hours:minutes:seconds and days-hours[:minutes[:seconds]].
    """
    if not syntax.fullmatch(text):
        return None
    days, _, clock = text.rpartition("-")
    parts = clock.split(":")
    if len(parts) < 3:
        # The first number is hours if it follows days, and minutes otherwise.
        parts = [*parts, "0", "0"] if days else ["0", *parts, "0"]
    return int(days or 0) * DAY + int(parts[0]) * HOUR + int(parts[1]) * 60 + int(parts[2])


def format_duration(seconds: int) -> str:
    days, rest = divmod(seconds, DAY)
    return f"{f'{days}-' if days else ''}{rest // HOUR:02}:{rest // 60 % 60:02}:{rest % 60:02}"


def local_time(instant: int) -> str:
    return time.strftime(_TIME_FORMAT, time.localtime(instant))


def midnight(day: datetime.date) -> int:
    """Return the beginning of the day in the local time zone. The result is never 0, which stands for no time."""
    return max(1, int(time.mktime(day.timetuple())))


def utc_time(instant: int) -> str:
    return time.strftime(_TIME_FORMAT, time.gmtime(instant))


def sacct_window(since: int, until: int) -> List[str]:
    """Return sacct's options for a period. The command must run with TZ=UTC."""
    # sacct treats a start time of 0 as not set, and then uses today's midnight.
    return [f"--starttime={utc_time(max(1, since))}", f"--endtime={utc_time(max(1, until))}"]
