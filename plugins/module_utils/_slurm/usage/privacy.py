"""Detects whether PrivateData hides jobs from the user, because Slurm omits those jobs silently."""

import os
import pwd
from typing import Iterator, List, Optional

from ..._errors import CommandError, CommandTimeoutError, ParseError
from ..client import SlurmClient
from ..settings import Release, parse_release
from .dbd_config import DbdConfig
from .records import JobRun, Record

# From this release on, sacctmgr shows the PrivateData of slurm.conf in place of that of slurmdbd.conf.
_UNREPORTED_FROM = Release(26, 5)
WAY_OUT = "Run this as root, or as a user with AdminLevel=Operator."


class Viewer:
    """The user who runs the query."""

    def __init__(self, slurm: SlurmClient, config: DbdConfig) -> None:
        self._slurm, self._config = slurm, config
        version = config.get("SLURMDBD_VERSION")
        self._unreported = bool(version) and parse_release(version) >= _UNREPORTED_FROM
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
        return (self._unreported or "jobs" in self._config.get("PrivateData").split(",")) and not self.is_operator()

    def misses_accounts(self) -> bool:
        return (
            not {"accounts", "users"}.isdisjoint(self._config.get("PrivateData").split(",")) and not self.is_operator()
        )

    def noting_hidden_jobs(self, records: Iterator[Record], notes: List[str]) -> Iterator[Record]:
        """Pass the records through. Once they are consumed, `notes` says whether some may be missing."""
        if not self.may_miss_jobs():
            return records
        cause = f"PrivateData in slurmdbd.conf hides them from {self.name}. {WAY_OUT}"
        if not self._unreported:
            notes.append(f"Other users' jobs are missing: {cause}")
            return records
        note = f"Other users' jobs may be missing: this Slurm does not tell whether {cause}"
        notes.append(note)
        # A coordinator always sees some jobs of other users, so seeing one proves nothing.
        return (
            records if self._level_and_accounts()[1] else _drop_note_if_others_visible(records, self.name, notes, note)
        )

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


def _drop_note_if_others_visible(records: Iterator[Record], user: str, notes: List[str], note: str) -> Iterator[Record]:
    for record in records:
        yield record
        if isinstance(record, JobRun) and record.user not in ("", user):
            notes.remove(note)
            break
    yield from records
