"""Bringing slurmctld onto a set of files: the new one, or the previous one again."""

import contextlib
from typing import Callable, Dict, List, Mapping

from ..._errors import ClusterError, CommandError
from ..._hostlist import fold
from ..client import SlurmClient
from ..host.managed_file import NOTHING, RECONFIGURE, RESTART_CONTROLLER, Texts
from ..host.services import Service
from . import partition_states
from .difference import Change
from .journal import Journal, remove_journal
from .losses import NONE_AT_RISK, lost
from .primary import Primary
from .results import Outcome

START = "start slurmctld"


def slurmctld_of(primary: Primary, change: Change) -> Service:
    return primary.slurmctld(change.new.conf.settings.get("slurmctldlogfile"))


def load(primary: Primary, change: Change, texts: Texts, action: str, states: Mapping[str, str]) -> None:
    """A closed partition must not open for a moment, so slurmctld first reads a slurm.conf that has `states` in it."""
    service, slurm = slurmctld_of(primary, change), primary.live_slurm()
    text = texts["slurm.conf"] or ""
    keeps_states = partition_states.kept_on_reconfigure(text)
    forgets_states = action != NOTHING and not (action == RECONFIGURE and keeps_states)
    first_text = partition_states.written_in(text, states) if forgets_states else text
    primary.folder.put({**texts, "slurm.conf": first_text}, change.plan.files)
    if action == RECONFIGURE:
        _reconfigure(slurm, service)
    elif action != NOTHING:
        _restart(slurm, service)
    primary.folder.put(texts, change.plan.files)
    # A configless slurmd hears of new files only through a reconfigure.
    must_send = change.plan.configless and change.pending and action in (START, RESTART_CONTROLLER)
    if must_send or (first_text != text and keeps_states):
        _reconfigure(slurm, service)
    partition_states.restore(slurm, states)


def restore_drains(slurm: SlurmClient, drains: Mapping[str, str], warn: Callable[[str], None]) -> None:
    """One that was down is drained too, since it may have got a job meanwhile."""
    now = slurm.situation() if drains else None
    by_reason: Dict[str, List[str]] = {}
    for node, reason in lost(NONE_AT_RISK._replace(drains=dict(drains)), now).drains.items() if now else ():
        if now and node in now.nodes:
            by_reason.setdefault(reason, []).append(node)
    for reason, nodes in by_reason.items():
        slurm.drain(nodes, reason)
        warn(f'{fold(nodes)} came back into service during the change, and is drained again: "{reason}".')


def can_go_back(change: Change) -> bool:
    return bool(change.previous["slurm.conf"]) and (
        change.previous != change.wanted or bool(change.plan.changing_elsewhere)
    )


def roll_back(
    primary: Primary, change: Change, journal: Journal, error: str, loaded: bool, warn: Callable[[str], None]
) -> Outcome:
    """`loaded` says whether slurmctld may have read the new files. Whatever fails, slurmctld is started."""
    if not can_go_back(change):
        return Outcome(f"{error} There is no earlier configuration to go back to.")
    service, slurm = slurmctld_of(primary, change), primary.live_slurm()
    files = "The previous files cannot be put back"
    try:
        primary.folder.put(change.previous, change.plan.files)
        files = "The previous files are back"
        action = RESTART_CONTROLLER
        if service.is_active() and _primary_is_up(slurm):
            kind = change.action.kind if loaded else NOTHING
            action = kind if kind in (NOTHING, RECONFIGURE) else action
        try:
            load(primary, change, change.previous, action, journal.partition_states)
        except OSError:
            # There is no room for a slurm.conf that has the partitions' states, so they follow the start.
            load(primary, change, change.previous, action, {})
            partition_states.restore(slurm, journal.partition_states)
        restore_drains(slurm, journal.must_remain.drains, warn)
    except ClusterError as second:
        return Outcome(f"{error} {files}, but THE CONTROLLER IS NOT HEALTHY: {second}", goes_back=True)
    except OSError as second:
        return Outcome(f"{error} {files}: {second}. {_start_as_it_is(slurm, service, journal)}", goes_back=True)
    with contextlib.suppress(OSError):
        remove_journal(primary.folder.path)
    return Outcome(f"{error} {files}, and the controller runs on them.", goes_back=True)


def _start_as_it_is(slurm: SlurmClient, service: Service, journal: Journal) -> str:
    try:
        if not service.is_active():
            _restart(slurm, service)
        partition_states.restore(slurm, journal.partition_states)
    except ClusterError as error:
        return f"THE CONTROLLER IS NOT HEALTHY: {error}"
    return "The controller runs on the files that are there. Mend the disk, and run again."


def _primary_is_up(slurm: SlurmClient) -> bool:
    """A backup that answers in its place is no sign of health."""
    return slurm.controllers_up()[:1] == [True]


def _restart(slurm: SlurmClient, service: Service) -> None:
    service.do("restart" if service.is_active() else "start")
    _await_files(slurm, service)


def _reconfigure(slurm: SlurmClient, service: Service) -> None:
    try:
        slurm.reconfigure()
    except CommandError as error:
        raise service.failure("did not take the new configuration", str(error)) from error
    _await_files(slurm, service)


def _await_files(slurm: SlurmClient, service: Service) -> None:
    service.wait_until_healthy(lambda: _primary_is_up(slurm))
    # scontrol compares its own slurm.conf with the one that the controller has read.
    if (slurm.settings().get("HASH_VAL") or "").startswith("Different"):
        raise service.failure("runs on another slurm.conf than the new one")
