"""Detects whether PrivateData hides jobs from the user, because Slurm omits those jobs silently."""

import os
import pwd
from typing import List, Optional

from .._errors import CommandError, CommandTimeoutError, ParseError
from .client import SlurmClient
from .dbd_config import DbdConfig
from .settings import Release, parse_release

# From this release on, sacctmgr shows the PrivateData of slurm.conf in place of that of slurmdbd.conf.
_UNREPORTED_FROM = Release(26, 5)
WAY_OUT = "Run this as root, or as a user with AdminLevel=Operator."


class Viewer:
    """The user who runs the query."""

    def __init__(self, slurm: SlurmClient, config: DbdConfig) -> None:
        self._slurm, self._config = slurm, config
        version = config.get("SLURMDBD_VERSION")
        self.is_privacy_unreported = bool(version) and parse_release(version) >= _UNREPORTED_FROM
        self._privileges: Optional[List[str]] = None

    @property
    def name(self) -> str:
        return pwd.getpwuid(os.geteuid()).pw_name

    def is_operator(self) -> bool:
        if os.geteuid() == 0 or self._config.get("SlurmUser").startswith(f"{self.name}("):
            return True
        return self._level_and_accounts()[0] in ("Operator", "Administrator")

    def may_miss_jobs(self) -> bool:
        """Return whether slurmdbd may hide jobs from this user."""
        return (
            self.is_privacy_unreported or "jobs" in self._config.get("PrivateData").split(",")
        ) and not self.is_operator()

    def misses_accounts(self) -> bool:
        return (
            not {"accounts", "users"}.isdisjoint(self._config.get("PrivateData").split(",")) and not self.is_operator()
        )

    def is_coordinator(self) -> bool:
        return bool(self._level_and_accounts()[1])

    def _level_and_accounts(self) -> List[str]:
        """Return the AdminLevel and the accounts that the user coordinates. Both are empty if unavailable."""
        if self._privileges is None:
            try:
                rows = self._slurm.show(["user", f"name={self.name}", "withcoord"], ["Admin", "Coord"])
            except CommandTimeoutError:
                raise
            except (CommandError, ParseError):
                rows = []
            self._privileges = rows[0] if rows else ["", ""]
        return self._privileges
