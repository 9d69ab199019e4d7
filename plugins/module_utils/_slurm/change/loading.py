"""Makes slurmctld load the new files, or the previous files in a rollback."""

import contextlib
from typing import Callable, Dict, List, Mapping

from ..._errors import ClusterError, CommandError
from ..._hostlist import fold
from ..client import SlurmClient
from ..host.managed_file import NOTHING, RECONFIGURE, RESTART_CONTROLLER, Texts
from ..host.services import Service
from ..settings import Release
from . import partition_states
from .difference import Change
from .journal import Journal, remove_journal
from .losses import NONE_AT_RISK, lost
from .primary import Primary
from .removed_nodes import drain_lines
from .results import Outcome

START = "start slurmctld"
# While it is LOADING, slurmctld may have read the new files, and may have lost a drain.
NOT_LOADED, LOADING, LOADED = "not loaded", "loading", "loaded"
# 23.11.0 to 23.11.4 ignore the flag, and Ubuntu 24.04 ships 23.11.4.
_MAY_IGNORE_KEEP_PART_STATE = Release(23, 11)


def slurmctld_of(primary: Primary, change: Change) -> Service:
    return primary.slurmctld(change.new.conf.settings.get("slurmctldlogfile"))


def load(
    primary: Primary, change: Change, texts: Texts, action: str, states: Mapping[str, str], drains: Mapping[str, str]
) -> None:
    """slurmctld first loads a slurm.conf with `states` and `drains`, so that no job starts where it must not."""
    service, slurm = slurmctld_of(primary, change), primary.live_slurm()
    text = texts["slurm.conf"] or ""
    keeps_states = partition_states.kept_on_reconfigure(text) and change.release != _MAY_IGNORE_KEEP_PART_STATE
    forgets_states = action != NOTHING and not (action == RECONFIGURE and keeps_states)
    first_text = (partition_states.written_in(text, states) if forgets_states else text) + drain_lines(drains)
    primary.folder.put({**texts, "slurm.conf": first_text}, change.plan.files)
    if action == RECONFIGURE:
        _reconfigure(slurm, service)
    elif action != NOTHING:
        _restart(slurm, service)
    # A configless slurmd receives new files only through a reconfigure.
    must_send = change.plan.configless and change.pending and action in (START, RESTART_CONTROLLER)
    if must_send and not keeps_states:
        _reconfigure(slurm, service)
    primary.folder.put(texts, change.plan.files)
    if keeps_states and (must_send or first_text != text):
        _reconfigure(slurm, service)
    partition_states.restore(slurm, states)


def restore_drains(slurm: SlurmClient, drains: Mapping[str, str], warn: Callable[[str], None]) -> None:
    """Drain the nodes that lost their drain. A node that was down is drained too, since it may now have a job."""
    now = slurm.situation() if drains else None
    by_reason: Dict[str, List[str]] = {}
    for node, reason in lost(NONE_AT_RISK._replace(drains=dict(drains)), now).drains.items() if now else ():
        if now and node in now.nodes:
            by_reason.setdefault(reason, []).append(node)
    for reason, nodes in by_reason.items():
        slurm.drain(nodes, reason)
        warn(f'{fold(nodes)} came back into service during the change, and is drained again: "{reason}".')


def can_roll_back(change: Change) -> bool:
    return bool(change.previous["slurm.conf"]) and (
        change.previous != change.wanted or bool(change.plan.changing_elsewhere)
    )


def roll_back(
    primary: Primary, change: Change, journal: Journal, error: str, progress: str, warn: Callable[[str], None]
) -> Outcome:
    """`progress` says how far the change has come. slurmctld is started even if the rollback fails."""
    if not can_roll_back(change):
        return Outcome(f"{error} There is no earlier configuration to roll back to.")
    service, slurm = slurmctld_of(primary, change), primary.live_slurm()
    files = "The previous files cannot be restored"
    try:
        primary.folder.put(change.previous, change.plan.files)
        files = "The previous files are back"
        action, drains = RESTART_CONTROLLER, journal.must_remain.drains
        if service.is_active() and slurm.primary_is_up():
            drains = _without_resumed(slurm, journal) if progress != LOADING else drains
            kind = change.action.kind if progress != NOT_LOADED else NOTHING
            action = kind if kind in (NOTHING, RECONFIGURE) else action
        try:
            load(primary, change, change.previous, action, journal.partition_states, {})
        except OSError:
            # The slurm.conf with the partition states cannot be written, so set the states after the start.
            load(primary, change, change.previous, action, {}, {})
            partition_states.restore(slurm, journal.partition_states)
        restore_drains(slurm, drains, warn)
    except ClusterError as failure:
        return Outcome(f"{error} {files}, but THE CONTROLLER IS NOT HEALTHY: {failure}", goes_back=True)
    except OSError as failure:
        return Outcome(f"{error} {files}: {failure}. {_ensure_started(slurm, service, journal)}", goes_back=True)
    with contextlib.suppress(OSError):
        remove_journal(primary.folder.path)
    return Outcome(f"{error} {files}, and the controller runs on them.", goes_back=True)


def _without_resumed(slurm: SlurmClient, journal: Journal) -> Dict[str, str]:
    """Return the drains to restore. A node that an administrator has resumed during the change stays in service."""
    now = slurm.situation()
    resumed = lost(journal.must_remain, now).drains.keys() & now.nodes.keys() - set(journal.down)
    return {name: reason for name, reason in journal.must_remain.drains.items() if name not in resumed}


def _ensure_started(slurm: SlurmClient, service: Service, journal: Journal) -> str:
    try:
        if not service.is_active():
            _restart(slurm, service)
        partition_states.restore(slurm, journal.partition_states)
    except ClusterError as error:
        return f"THE CONTROLLER IS NOT HEALTHY: {error}"
    return "The controller runs with the files that are now on disk. Fix the disk, and run again."


def _restart(slurm: SlurmClient, service: Service) -> None:
    service.do("restart" if service.is_active() else "start")
    _await_files(slurm, service)


def _reconfigure(slurm: SlurmClient, service: Service) -> None:
    try:
        slurm.reconfigure()
    except CommandError as error:
        raise service.failure("did not accept the new configuration", str(error)) from error
    _await_files(slurm, service)


def _await_files(slurm: SlurmClient, service: Service) -> None:
    service.wait_until_healthy(slurm.primary_is_up)
    # scontrol compares its own slurm.conf with the one that the controller has read.
    if (slurm.settings().get("HASH_VAL") or "").startswith("Different"):
        raise service.failure("is not using the new slurm.conf")
