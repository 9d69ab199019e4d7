"""The operations that were interrupted on this host, and whose journals are still there."""

import os
from typing import Optional

from ..host.upgrade_progress import read_progress

CHANGE_JOURNAL = ".hpcops-change.json"
RESTORE_JOURNAL = "/var/lib/hpcops/restore.json"


def how_to_finish(operation: str, config_dir: str, manages_services: bool) -> Optional[str]:
    """A message for the administrator if this operation is unfinished, or else None.

    A run that manages only files may be writing them for another machine, so this host's restore does not concern it.
    """
    if operation == "site" and os.path.exists(os.path.join(config_dir, CHANGE_JOURNAL)):
        return "A run of site.yml was interrupted. Run site.yml again first."
    if operation == "restore" and manages_services and os.path.exists(RESTORE_JOURNAL):
        return "A restore is unfinished. Run restore.yml again first, or give it up with restore_abandon=true."
    upgrade = read_progress(config_dir) if operation == "upgrade" else None
    if upgrade:
        return (
            f"The upgrade to Slurm {upgrade.version} is not finished. "
            f"Run upgrade.yml with upgrade_version={upgrade.version} first."
        )
    return None
