"""What the control node must know of a host before it plans."""

import hashlib
import os
import platform
import tempfile
import time
from typing import Any, Dict, List, Mapping, Optional, Sequence

from ..._errors import ClusterError, CommandError, InputError
from ..._files import read_bytes
from ..._known_hardware import FILE_NAME, MAX_MIB, load
from ..._runner import Runner
from . import packages
from .apt import Apt
from .files import is_foreign, read_text
from .install import read_journal
from .installation import installed_release, slurm_uid
from .keys import KEY_PATH
from .services import Service

_SLURM_DAEMONS = ("slurmctld", "slurmd", "slurmdbd")


def survey_controller(runner: Runner, folder: str) -> Dict[str, Any]:
    path = os.path.join(folder, FILE_NAME)
    known = read_text(path, MAX_MIB) or ""
    load(known, path)
    try:
        release = installed_release(runner, "slurmctld")
    except ClusterError:
        # An interrupted installation may have left it without its libraries.
        if not read_journal():
            raise
        release = None
    vendor = Apt(runner, None).vendor_of("slurmctld") if release and runner.find("dpkg-query") else ""
    return {"known_hardware": known, "release": str(release or ""), "vendor": vendor}


def survey_host(runner: Runner, options: Mapping[str, Any]) -> Dict[str, Any]:
    """`options` are those of the _slurm_host_info module."""
    clock_offset = time.time() - options["sent_at"]
    folder, roles = options["config_dir"], list(options["roles"])
    if is_foreign(read_text(os.path.join(folder, "slurmdbd.conf"))):
        roles = [role for role in roles if role != "mariadb"]
    os_family = packages.family(read_text("/etc/os-release") or "")
    daemons = [packages.DAEMONS[role] for role in roles if role in packages.DAEMONS]
    has_systemd = runner.find("systemctl")
    active = [name for name in ("munge", *_SLURM_DAEMONS) if has_systemd and Service(runner, name).is_active()]

    journal = read_journal() if options["manage_packages"] else None
    unfinished = journal.commands if journal else []
    missing, offers, problems = [], [], []
    if options["manage_packages"]:
        missing = list(dict.fromkeys([*unfinished, *packages.missing_commands(runner, os_family, roles)]))
        try:
            offers = _offers(runner, os_family, missing, options)
        except (InputError, CommandError) as error:
            problems.append(str(error))
    else:
        absent = [name for name in ("munged", "scontrol", *daemons) if not runner.find(name)]
        problems = [f"it lacks {', '.join(absent)}. Install that, or set slurm_bin_dir."] if absent else []
    if options["manage_services"] and not has_systemd:
        problems.append("it has no systemd. Set slurm_manage_services to false.")
    # A munge that has yet to load a new key is as good as stopped.
    settled = [name for name in active if name != "munge" or Service(runner, name).debt() == "none"]
    slurm_conf = os.path.join(folder, "slurm.conf")
    configured = os.path.exists(slurm_conf) and not (journal and slurm_conf in journal.absent_files)
    return {
        "family": os_family,
        "hostname": platform.node(),
        "uid": slurm_uid(),
        "clock_offset": clock_offset,
        "munge_digest": _digest(KEY_PATH),
        # Debian starts munge on a key of its own as it installs it. That key serves nobody yet.
        "munge_in_use": "munge" in active and (configured or len(active) > 1),
        "installed_release": _release(runner, [name for name in (*daemons, "scontrol") if name not in unfinished]),
        "missing_commands": missing,
        "other_packages": packages.other_packages(missing, options["packages"]),
        "offers": [offer._asdict() for offer in offers],
        "stopped": [name for name in ("munge", *daemons) if name not in settled and options["manage_services"]],
        "problems": problems,
    }


def _offers(
    runner: Runner, os_family: Optional[str], missing: Sequence[str], options: Mapping[str, Any]
) -> List[packages.Offer]:
    if missing and not os_family:
        raise InputError(f"{', '.join(missing)} cannot be installed on this system. Install them by other means.")
    commands = [name for name in packages.SLURM_COMMANDS if name in missing]
    if not commands or not os_family:
        return []
    present = next(filter(None, (runner.find(name) for name in packages.SLURM_COMMANDS if name not in missing)), None)
    manager = packages.manager_for(runner, os_family, options["repository"])
    return packages.slurm_offers(manager, commands, present, options["packages"])


def _release(runner: Runner, commands: Sequence[str]) -> str:
    """That of the first of these commands that is here."""
    command = next(filter(runner.find, commands), None)
    if not command:
        return ""
    # scontrol reads a slurm.conf before it prints its version, and looks for a controller if there is none.
    with tempfile.NamedTemporaryFile("w", buffering=1) as conf:
        conf.write("ClusterName=none\nSlurmctldHost=localhost\n")
        return packages.release_in(runner.attempt([command, "-V"], env={"SLURM_CONF": conf.name}).stdout)


def _digest(path: str) -> Optional[str]:
    return hashlib.sha256(read_bytes(path, 1)).hexdigest() if os.path.exists(path) else None
