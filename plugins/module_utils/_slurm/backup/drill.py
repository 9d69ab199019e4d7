"""Turns a backup into a copy on spare hosts, which has no key, address or program of the original cluster."""

import platform
from typing import Dict, Mapping

from ..daemons.slurmdbd import without_outside_effects
from ..host.database import Database
from ..host.files import read_text
from ..host.managed_file import Texts
from ..trial.files import Edits, settings_text, trial_files

_MARK = "# This is a copy for a drill, written by restore.yml of hpcops.cluster.\n"
# The original's StateSaveLocation may be mounted on the spare host too.
STATE_DIR = "/var/lib/slurm/drill"
_SLURMDBD_LOG = "/var/log/slurm/slurmdbd.log"
# Triggers run programs, and a federation calls other clusters. Slurm 26.05 needs both files if it finds `clustername`.
_UNWANTED_STATE = ("trigger_state", "fed_mgr_state", "clustername")


def is_copy(path: str) -> bool:
    return (read_text(path) or "").startswith(_MARK)


def is_wanted_state(name: str) -> bool:
    return name not in _UNWANTED_STATE and not name.endswith((".key", ".jwks"))


def controller_files(config_dir: str, saved: Texts, slurmdbd_address: str) -> Dict[str, str]:
    """These are the files of a trial: every node has the loopback address, and the scheduler is off."""
    settings = {
        "slurmctldhost": f"{_own_name()}(127.0.0.1)",
        "statesavelocation": STATE_DIR,
        "slurmctldlogfile": "/var/log/slurm/slurmctld.log",
        "accountingstoragehost": slurmdbd_address,
        "mailprog": "/bin/true",
        "authinfo": "",
    }
    texts = trial_files(config_dir, saved, Edits(settings, is_frozen=True, has_accounts=bool(slurmdbd_address)))
    return {**texts, "slurm.conf": _MARK + texts["slurm.conf"]}


def slurmdbd_conf(settings: Mapping[str, str]) -> str:
    kept = {
        key: value for key, value in without_outside_effects(settings).items() if key not in ("dbdport", "authinfo")
    }
    return _MARK + settings_text({**kept, "dbdhost": _own_name(), "authtype": "auth/munge", "logfile": _SLURMDBD_LOG})


def disconnect_clusters(database: Database) -> None:
    """slurmdbd would send each change of accounts to the controllers that the dump lists."""
    database.query("UPDATE cluster_table SET control_host='', control_port=0, federation=''")


def _own_name() -> str:
    return platform.node().partition(".")[0]
