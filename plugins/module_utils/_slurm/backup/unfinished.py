"""The journal of a restore in progress, and the barrier that keeps the daemons from starting meanwhile."""

import os
from typing import List, NamedTuple, Optional, Sequence

from ..._errors import InputError, RefusedError
from ..._files import remove_file
from ..._runner import Runner
from ..._stored_format import Document, StoredFormat
from ..host.files import make_folder
from ..host.start_barrier import StartBarrier, stop_if_running
from ..operations.unfinished import RESTORE_JOURNAL

KEPT = "/var/lib/hpcops/replaced"
# With a partly restored state or database, the daemon would kill the jobs that it does not find.
_DROP_IN = """\
# Written by restore.yml of hpcops.cluster, which removes it.
[Service]
ExecStartPre=/bin/sh -c 'echo "fatal: A restore is unfinished. Run restore.yml again." >&2; exit 1'
"""
_BARRIER = StartBarrier("hpcops-restore.conf", _DROP_IN)


class Journal(NamedTuple):
    kept: str  # the folder that keeps the replaced data
    parts: List[str]  # the parts that are being replaced
    highest_id: int = 0  # the highest job id in the replaced data
    state_dir: str = ""  # the folder whose state is kept
    daemons: Sequence[str] = ()  # the daemons that the restore stops
    running: Sequence[str] = ()  # those of them that were running


def _from_version_1(data: Document) -> Document:
    """Version 1 does not say which daemons were running, so going back starts none."""
    stops_slurmdbd = not {"database", "configuration"}.isdisjoint(data["parts"])
    return {**data, "daemons": ["slurmctld", *(["slurmdbd"] if stops_slurmdbd else [])]}


_FORMAT = StoredFormat(
    2, lambda data: Journal(**data), "Remove the file, and run restore.yml again.", {1: _from_version_1}
)


def read_journal(path: str = RESTORE_JOURNAL) -> Optional[Journal]:
    return _FORMAT.read(path)


def current_journal() -> Journal:
    journal = read_journal()
    if not journal:
        raise InputError(f"{RESTORE_JOURNAL} disappeared during the restore. Run restore.yml again.")
    return journal


def record_highest_id(number: int) -> None:
    journal = current_journal()
    write_journal(journal._replace(highest_id=max(number, journal.highest_id)))


def write_journal(journal: Journal) -> None:
    make_folder(os.path.dirname(RESTORE_JOURNAL))
    _FORMAT.write(RESTORE_JOURNAL, journal._asdict())


def refuse_if_unfinished() -> None:
    if read_journal():
        raise RefusedError("A restore is unfinished on this host. Run restore.yml again, or with restore_abandon=true.")


def hold(runner: Runner, daemons: Sequence[str]) -> None:
    """Stop the daemons. They stay stopped through a reboot, a package installation and site.yml."""
    for name in daemons:
        _BARRIER.add(name)
    runner.run(["systemctl", "daemon-reload"])
    for name in daemons:
        stop_if_running(runner, name)


def unblock(runner: Runner, daemons: Sequence[str]) -> None:
    for name in daemons:
        _BARRIER.remove(name)
    runner.run(["systemctl", "daemon-reload"])


def finish(runner: Runner, daemons: Sequence[str]) -> None:
    unblock(runner, daemons)
    remove_file(RESTORE_JOURNAL)
