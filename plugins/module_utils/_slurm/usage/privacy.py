"""slurmdbd leaves out the jobs that a user may not see, without a word."""

import os
import pwd
import re
from typing import Iterator, List

from ..._errors import CommandMissingError
from ..._runner import Runner
from ..settings import Release, parse_release
from .records import Record, Run

# From here on, sacctmgr shows the PrivateData of slurm.conf as if it were slurmdbd's.
_UNTOLD_FROM = Release(26, 5)
_WAY_OUT = "Run this as root, or as a user with AdminLevel=Operator."


def noting_hidden_jobs(runner: Runner, records: Iterator[Record], notes: List[str]) -> Iterator[Record]:
    """The same records. When they are used up, `notes` says if some may be missing."""
    if os.geteuid() == 0:
        return records
    try:
        config = runner.attempt(["sacctmgr", "show", "config"]).stdout.partition("SlurmDBD configuration")[2]
    except CommandMissingError:
        return records
    version = re.search(r"^SLURMDBD_VERSION *= (\S+)", config, re.MULTILINE)
    untold = version is not None and parse_release(version.group(1)) >= _UNTOLD_FROM
    if not untold and not re.search(r"^PrivateData *=.*\bjobs\b", config, re.MULTILINE):
        return records
    user = pwd.getpwuid(os.geteuid()).pw_name
    row = runner.attempt(["sacctmgr", "-nP", "show", "user", f"name={user}", "withcoord", "format=Admin,Coord"]).stdout
    level, _, coordinates = row.strip().partition("|")
    if level in ("Operator", "Administrator") or re.search(rf"^SlurmUser *= {re.escape(user)}\(", config, re.MULTILINE):
        return records
    cause = f"PrivateData in slurmdbd.conf hides them from {user}. {_WAY_OUT}"
    if not untold:
        notes.append(f"Other users' jobs are missing: {cause}")
        return records
    note = f"Other users' jobs may be missing: this Slurm does not tell whether {cause}"
    notes.append(note)
    # A coordinator sees some of them in any case.
    return records if coordinates else _until_anothers_job(records, user, notes, note)


def _until_anothers_job(records: Iterator[Record], user: str, notes: List[str], note: str) -> Iterator[Record]:
    for record in records:
        yield record
        if isinstance(record, Run) and record.user not in ("", user):
            notes.remove(note)
            break
    yield from records
