"""What the control node must know of a host before it plans."""

import hashlib
import os
import platform
import pwd
import time
from typing import Any, Dict, Mapping, Optional

from ..._files import read_bytes
from ..._known_hardware import FILE_NAME, MAX_MIB, load
from ..._runner import Runner
from ..change.files import is_foreign, read_text
from ..change.installation import installed_release
from ..change.services import Service
from . import packages
from .munge import KEY_PATH

_SLURM_DAEMONS = ("slurmctld", "slurmd", "slurmdbd")


def survey_controller(runner: Runner, folder: str) -> Dict[str, Any]:
    path = os.path.join(folder, FILE_NAME)
    known = read_text(path, MAX_MIB) or ""
    load(known, path)
    return {"known_hardware": known, "release": str(installed_release(runner, "slurmctld") or "")}


def survey_host(runner: Runner, options: Mapping[str, Any]) -> Dict[str, Any]:
    """`options` are those of the _slurm_host_info module."""
    clock_offset = time.time() - options["sent_at"]
    folder, roles = options["config_dir"], list(options["roles"])
    if is_foreign(read_text(os.path.join(folder, "slurmdbd.conf"))):
        roles = [role for role in roles if role != "mariadb"]
    os_family = packages.family(read_text("/etc/os-release") or "")
    needed = ["munge", *(packages.DAEMONS[role] for role in roles if role in packages.DAEMONS)]
    has_systemd = runner.find("systemctl")
    active = [name for name in ("munge", *_SLURM_DAEMONS) if has_systemd and Service(runner, name).is_active()]

    missing = packages.missing(runner, os_family, roles, options["packages"], options["has_repository"])
    problems = missing.problems
    if not options["manage_packages"]:
        absent = [name for name in ("munged", "scontrol", *needed[1:]) if not runner.find(name)]
        problems = [f"it lacks {', '.join(absent)}. Install that, or set slurm_bin_dir."] if absent else []
    if options["manage_services"] and not has_systemd:
        problems.append("it has no systemd. Set slurm_manage_services to false.")
    # A munge that has yet to load a new key is as good as stopped.
    settled = [name for name in active if name != "munge" or Service(runner, name).debt() == "none"]
    configured = os.path.exists(os.path.join(folder, "slurm.conf"))
    return {
        "family": os_family,
        "hostname": platform.node(),
        "uid": _uid(),
        "clock_offset": clock_offset,
        "munge_digest": _digest(KEY_PATH),
        # Debian starts munge on a key of its own as it installs it. That key serves nobody yet.
        "munge_in_use": "munge" in active and (configured or len(active) > 1),
        "missing_packages": missing.packages if options["manage_packages"] else [],
        "stopped": [name for name in needed if name not in settled and options["manage_services"]],
        "files": sorted(name for name in os.listdir(folder) if name.endswith(".conf")) if os.path.isdir(folder) else [],
        "problems": problems,
    }


def _uid() -> Optional[int]:
    try:
        return pwd.getpwnam("slurm").pw_uid
    except KeyError:
        return None


def _digest(path: str) -> Optional[str]:
    return hashlib.sha256(read_bytes(path, 1)).hexdigest() if os.path.exists(path) else None
