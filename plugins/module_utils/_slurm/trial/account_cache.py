"""slurmctld's cache of the accounts, QOS and TRES. With it, an isolated slurmctld enforces them without slurmdbd."""

from typing import Mapping, Optional

from ..client import SlurmClient
from ..host.state_folder import open_state_files, state_file_status
from ..times import local_time

AccountCache = Mapping[str, bytes]  # files of the state folder, by name

# From 24.11, slurmctld uses the cache only if it finds the cluster's id in `clustername`.
_FILES = ("assoc_mgr_state", "last_tres", "clustername")
# slurmdbd commits a change before slurmctld hears of it, and their clocks may differ.
_MARGIN_SECONDS = 5


def read_cache(state_dir: str) -> Optional[AccountCache]:
    """Return None if slurmctld has not written its cache yet."""
    with open_state_files(state_dir, lambda name: name in _FILES) as files:
        return {name: file.read() for name, file in files.items()} if len(files) == len(_FILES) else None


def is_current(slurm: SlurmClient, state_dir: str) -> bool:
    """slurmctld writes its cache every 5 minutes. slurmdbd's log shows whether anything has changed since."""
    _, written = state_file_status(state_dir, _FILES).get("assoc_mgr_state", (0, 0.0))
    since = local_time(int(written) - _MARGIN_SECONDS) if written else ""
    # slurmctld modifies its cluster's record each time it connects.
    return bool(since) and all(
        row == ["Modify Clusters"] for row in slurm.show(["transaction", f"start={since}"], ["Action"])
    )
