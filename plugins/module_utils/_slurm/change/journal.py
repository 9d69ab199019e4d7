"""The record of a change in progress. The same run, or the next one after a kill, uses it to confirm or roll back."""

import os
from typing import Dict, NamedTuple, Optional, Sequence

from ..._files import remove_file, write_atomically
from ..._stored_format import Document, StoredFormat
from ..conf.includes import inlined
from ..host.files import make_folder
from ..operations.unfinished import CHANGE_JOURNAL
from .losses import NONE_AT_RISK, AtRisk

_MAX_MIB = 1024


class Journal(NamedTuple):
    """The journal exists from when a change passes its checks until it is confirmed or rolled back."""

    previous: Dict[str, Optional[str]]  # the last files that were known to be good
    approved: Dict[str, str]  # the files that passed the checks
    partition_states: Dict[str, str]  # states that an administrator set by hand, which a restart forgets
    previous_written: str = ""  # when `previous` was written; distinguishes this change from a later equal one
    stopped_controller: bool = False
    must_remain: AtRisk = NONE_AT_RISK
    seen_at: float = 0  # when `must_remain` was read from the controller
    unregistered: Sequence[str] = ()  # the nodes that were already unregistered before the change
    down: Sequence[str] = ()  # the nodes that were set down and not drained, which Slurm may put back into service
    was_linked: bool = False  # whether slurmctld and sacct reached slurmdbd before the change
    id: str = ""  # marks the files that each host keeps for a rollback, over all runs until the change is finished


NO_JOURNAL = Journal({}, {}, {})


def staged_path(folder: str) -> str:
    """Return the path of the new slurm.conf, for commands that must reach slurmdbd before the file is active."""
    return os.path.join(folder, ".hpcops-next.conf")


def _from_version_1(data: Document) -> Document:
    kept = {key: dict(data[key]) for key in ("previous", "approved", "partition_states")}
    return {**kept, "must_remain": NONE_AT_RISK.as_dict()}


def _from_version_2(data: Document) -> Document:
    return {**data, "down": list(data["must_remain"]["drains"])}


_FORMAT = StoredFormat(
    3,
    lambda data: Journal(**data)._replace(must_remain=AtRisk.from_dict(data["must_remain"])),
    "Check that Slurm is healthy, then remove the file.",
    # A journal without a version has the same keys as version 1.
    {0: dict, 1: _from_version_1, 2: _from_version_2},
)


def read_journal(folder: str) -> Optional[Journal]:
    return _FORMAT.read(os.path.join(folder, CHANGE_JOURNAL), _MAX_MIB)


def write_journal(folder: str, journal: Journal) -> None:
    make_folder(folder)
    document = {**journal._asdict(), "must_remain": journal.must_remain.as_dict()}
    _FORMAT.write(os.path.join(folder, CHANGE_JOURNAL), document, 0o600, indent=None)
    write_atomically(staged_path(folder), inlined(folder, journal.approved), 0o600)


def remove_journal(folder: str) -> None:
    remove_file(staged_path(folder))
    remove_file(os.path.join(folder, CHANGE_JOURNAL))
