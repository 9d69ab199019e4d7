"""Collects the facts about a host's software that the control node needs for planning."""

import os
import platform
import tempfile
import time
from typing import List, Optional, Sequence

from ..._errors import ClusterError, CommandError, InputError
from ..._module import how_to_become
from ..._runner import Runner
from ..daemons.registry import DAEMONS, daemons_of
from ..settings import Release
from . import keys, packages
from .files import lacks_header, read_text
from .install import read_journal
from .installation import installed_release, slurm_uid
from .observed import Installation, Offer
from .options import HostOptions
from .package_manager import WantedSoftware
from .services import Service


def survey_installation(runner: Runner, host: HostOptions, wanted: WantedSoftware, sent_at: float) -> Installation:
    """`sent_at` is the control node's time."""
    if os.geteuid():
        raise InputError(f"Managing packages or services needs root. {how_to_become()}")
    clock_offset = time.time() - sent_at
    mariadb = wanted.mariadb and not lacks_header(read_text(os.path.join(host.config_dir, "slurmdbd.conf")))
    os_family = packages.this_family()
    daemons = [daemon.name for daemon in daemons_of(host.roles)]
    has_systemd = runner.find("systemctl")
    active = [name for name in (keys.SERVICE, *DAEMONS) if has_systemd and Service(runner, name).is_active()]

    journal = read_journal() if host.manage_packages else None
    unfinished = journal.commands if journal else []
    missing, offers, problems = [], [], []
    if host.manage_packages:
        missing = packages.missing_commands(runner, os_family, host.roles, mariadb)
        if (host.jwt_keys or "rest" in host.roles) and packages.lacks_jwt_plugin(runner, os_family):
            missing.append(packages.JWT_PLUGIN)
        missing = list(dict.fromkeys([*unfinished, *missing]))
        try:
            offers = _offers(runner, os_family, missing, wanted)
        except (InputError, CommandError) as error:
            problems.append(str(error))
    else:
        absent = [name for name in (keys.PROGRAM, "scontrol", *daemons) if not runner.find(name)]
        problems = (
            [f"it lacks {', '.join(absent)}. Install the missing programs, or set slurm_bin_dir."] if absent else []
        )
    if host.manage_services and not has_systemd:
        problems.append("it has no systemd. Set slurm_manage_services to false.")
    # A munge service that has not loaded its new key counts as stopped.
    ready = [name for name in active if name != keys.SERVICE or Service(runner, name).pending_action() == "none"]
    slurm_conf = os.path.join(host.config_dir, "slurm.conf")
    configured = os.path.exists(slurm_conf) and not (journal and slurm_conf in journal.absent_files)
    key = keys.current_key()
    return Installation(
        family=os_family,
        hostname=platform.node(),
        uid=slurm_uid(),
        clock_offset=clock_offset,
        key_digest=None if key is None else keys.digest(key),
        # Debian's package generates a key and starts munge during installation. Nothing uses that key yet.
        key_in_use=keys.SERVICE in active and (configured or len(active) > 1),
        release=_release(runner, [name for name in (*daemons, "scontrol") if name not in unfinished]),
        missing_commands=missing,
        other_packages=packages.other_packages(missing, wanted.package_names),
        offers=offers,
        adds_repository=os_family == "RedHat" and bool(wanted.repository and wanted.repository.baseurl),
        stopped=[name for name in (keys.SERVICE, *daemons) if name not in ready and host.manage_services],
        problems=problems,
    )


def slurmctld_release(runner: Runner, is_upgrading: bool) -> Optional[Release]:
    try:
        return installed_release(runner, "slurmctld")
    except ClusterError:
        # An interrupted installation or upgrade may have left slurmctld without its libraries.
        if not read_journal() and not is_upgrading:
            raise
        return None


def _offers(runner: Runner, os_family: Optional[str], missing: Sequence[str], wanted: WantedSoftware) -> List[Offer]:
    if missing and not os_family:
        raise InputError(f"{', '.join(missing)} cannot be installed on this system. Install them by other means.")
    commands = [name for name in (*packages.SLURM_COMMANDS, packages.JWT_PLUGIN) if name in missing]
    if not commands or not os_family:
        return []
    present = next(filter(None, (runner.find(name) for name in packages.SLURM_COMMANDS if name not in missing)), None)
    manager = packages.manager_for(runner, os_family, wanted.repository)
    return packages.slurm_offers(manager, commands, present, wanted.package_names)


def _release(runner: Runner, commands: Sequence[str]) -> str:
    """Return the release of the first of these commands that is installed."""
    command = next(filter(runner.find, commands), None)
    if not command:
        return ""
    # scontrol reads a slurm.conf before it prints its version, and looks for a controller if there is none.
    with tempfile.NamedTemporaryFile("w", buffering=1) as conf:
        conf.write("ClusterName=none\nSlurmctldHost=localhost\n")
        return packages.release_in(runner.attempt([command, "-V"], env={"SLURM_CONF": conf.name}).stdout)
