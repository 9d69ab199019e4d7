"""The operations that were interrupted on this host, and whose journals are still there."""

import os
from typing import Dict

from ..host.upgrade_progress import read_progress

CHANGE_JOURNAL = ".hpcops-change.json"
RESTORE_JOURNAL = "/var/lib/hpcops/restore.json"


def unfinished_operations(config_dir: str, manages_services: bool = True) -> Dict[str, str]:
    """For each such operation, a message that says how to finish it.

    A run that manages only files may be writing them for another machine, so this host's restore does not concern it.
    """
    found = {}
    if os.path.exists(os.path.join(config_dir, CHANGE_JOURNAL)):
        found["site"] = "A run of site.yml was interrupted. Run site.yml again first."
    if manages_services and os.path.exists(RESTORE_JOURNAL):
        found["restore"] = "A restore is unfinished. Run restore.yml again first."
    upgrade = read_progress(config_dir)
    if upgrade:
        found["upgrade"] = (
            f"The upgrade to Slurm {upgrade.version} is not finished. "
            f"Run upgrade.yml with upgrade_version={upgrade.version} first."
        )
    return found
