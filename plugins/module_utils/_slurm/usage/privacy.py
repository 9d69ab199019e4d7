"""slurmdbd leaves out the jobs that a user may not see, without a word."""

import os
import pwd
import re
from typing import Iterator, List, Tuple

from ..._errors import CommandError, CommandTimeoutError, ParseError
from ..client import SlurmClient
from ..settings import Release, parse_release
from .records import Record, Run

# From here on, sacctmgr shows the PrivateData of slurm.conf as if it were slurmdbd's.
_UNREPORTED_FROM = Release(26, 5)
_WAY_OUT = "Run this as root, or as a user with AdminLevel=Operator."


def noting_hidden_jobs(slurm: SlurmClient, records: Iterator[Record], notes: List[str]) -> Iterator[Record]:
    """The same records. When they are used up, `notes` says if some may be missing."""
    if os.geteuid() == 0:
        return records
    config = _slurmdbd_config(slurm)
    version = re.search(r"^SLURMDBD_VERSION *= (\S+)", config, re.MULTILINE)
    unreported = version is not None and parse_release(version.group(1)) >= _UNREPORTED_FROM
    if not unreported and not re.search(r"^PrivateData *=.*\bjobs\b", config, re.MULTILINE):
        return records
    user = pwd.getpwuid(os.geteuid()).pw_name
    level, coordinates = _privileges(slurm, user)
    if level in ("Operator", "Administrator") or re.search(rf"^SlurmUser *= {re.escape(user)}\(", config, re.MULTILINE):
        return records
    cause = f"PrivateData in slurmdbd.conf hides them from {user}. {_WAY_OUT}"
    if not unreported:
        notes.append(f"Other users' jobs are missing: {cause}")
        return records
    note = f"Other users' jobs may be missing: this Slurm does not tell whether {cause}"
    notes.append(note)
    # A coordinator sees some of them in any case.
    return records if coordinates else _until_anothers_job(records, user, notes, note)


def _slurmdbd_config(slurm: SlurmClient) -> str:
    """Empty where sacctmgr is missing or fails: sacct may answer all the same."""
    try:
        return slurm.sacctmgr("show", "config").partition("SlurmDBD configuration")[2]
    except CommandTimeoutError:
        raise
    except CommandError:
        return ""


def _privileges(slurm: SlurmClient, user: str) -> Tuple[str, str]:
    """The user's AdminLevel, and the accounts that the user coordinates. Empty where slurmdbd does not tell."""
    try:
        rows = slurm.show(["user", f"name={user}", "withcoord"], ["Admin", "Coord"])
    except CommandTimeoutError:
        raise
    except (CommandError, ParseError):
        rows = []
    level, accounts = rows[0] if rows else ("", "")
    return level, accounts


def _until_anothers_job(records: Iterator[Record], user: str, notes: List[str], note: str) -> Iterator[Record]:
    for record in records:
        yield record
        if isinstance(record, Run) and record.user not in ("", user):
            notes.remove(note)
            break
    yield from records
