"""What slurmdbd.conf says about queries and purging."""

import calendar
import re
import time
from typing import Optional

from .._errors import CommandError, CommandTimeoutError
from .client import SlurmClient
from .times import DAY, HOUR, duration_seconds


class DbdConfig:
    """The output of `sacctmgr show config`. If that command fails, all keys are empty, since sacct may still work."""

    def __init__(self, slurm: SlurmClient) -> None:
        try:
            text = slurm.sacctmgr("show", "config")
        except CommandTimeoutError:
            raise
        except CommandError:
            text = ""
        self._text = text.partition("SlurmDBD configuration")[2]

    def get(self, key: str) -> str:
        match = re.search(rf"^{key} *= *(.*)$", self._text, re.MULTILINE)
        return match.group(1).strip() if match else ""

    def longest_query(self) -> Optional[int]:
        """Return MaxQueryTimeRange in seconds."""
        return duration_seconds(self.get("MaxQueryTimeRange"))

    def purged_until(self, now: int) -> int:
        """Return the time before which PurgeJobAfter may have removed jobs, or 0."""
        match = re.match(r"([0-9]+) (hour|day|month)", self.get("PurgeJobAfter"))
        if not match:
            return 0
        count, unit = int(match.group(1)), match.group(2)
        if unit != "month":
            return now - count * (DAY if unit == "day" else HOUR)
        # slurmdbd purges whole months.
        year, month = divmod(time.gmtime(now).tm_year * 12 + time.gmtime(now).tm_mon - 1 - count, 12)
        return calendar.timegm((year, month + 1, 1, 0, 0, 0)) if year >= 1970 else 0
