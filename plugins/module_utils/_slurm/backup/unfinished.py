"""A restore that is under way on a host: its journal, and what keeps the daemons from starting meanwhile."""

import contextlib
import os
from typing import List, NamedTuple, Optional, Sequence

from ..._errors import RefusedError
from ..._files import remove_file, write_atomically
from ..._runner import Runner
from ..._stored_format import StoredFormat
from ..host.files import make_folder
from ..host.services import Service
from ..operations.unfinished import RESTORE_JOURNAL

KEPT = "/var/lib/hpcops/replaced"
_DROP_IN = "/etc/systemd/system/{}.service.d/hpcops-restore.conf"
# On a state or a database that is half there, the daemon would end the jobs that it does not find.
_BARRIER = """\
# Written by restore.yml of hpcops.cluster, which removes it.
[Service]
ExecStartPre=/bin/sh -c 'echo "fatal: A restore is unfinished. Run restore.yml again." >&2; exit 1'
"""


class Journal(NamedTuple):
    kept: str  # the folder for what is replaced
    parts: List[str]  # those that are being replaced
    highest_id: int = 0  # of the jobs that what was replaced knew


_FORMAT = StoredFormat(
    1,
    lambda data: Journal(str(data["kept"]), list(data["parts"]), int(data["highest_id"])),
    "Remove it, and run restore.yml again.",
)


def read_journal(path: str = RESTORE_JOURNAL) -> Optional[Journal]:
    return _FORMAT.read(path)


def write_journal(journal: Journal) -> None:
    make_folder(os.path.dirname(RESTORE_JOURNAL))
    _FORMAT.write(RESTORE_JOURNAL, journal._asdict())


def refuse_if_unfinished() -> None:
    if read_journal():
        raise RefusedError("A restore is unfinished on this host. Run restore.yml again.")


def hold(runner: Runner, daemons: Sequence[str]) -> None:
    """Stops them. They stay stopped through a reboot, an installation and site.yml."""
    for name in daemons:
        make_folder(os.path.dirname(_DROP_IN.format(name)))
        write_atomically(_DROP_IN.format(name), _BARRIER)
    runner.run(["systemctl", "daemon-reload"])
    for name in daemons:
        if not Service(runner, name).has_stopped():
            Service(runner, name).apply("stop")


def release(runner: Runner, daemons: Sequence[str]) -> None:
    for name in daemons:
        remove_file(_DROP_IN.format(name))
        with contextlib.suppress(OSError):
            os.rmdir(os.path.dirname(_DROP_IN.format(name)))
    runner.run(["systemctl", "daemon-reload"])
    remove_file(RESTORE_JOURNAL)
