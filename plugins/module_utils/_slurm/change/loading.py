"""Bringing slurmctld onto a set of files: the new one, or the previous one again."""

from typing import Mapping

from ..._errors import ClusterError, CommandError
from ..client import SlurmClient
from ..host.managed_file import NOTHING, RECONFIGURE, RESTART_CONTROLLER, Texts
from ..host.services import Service
from . import partition_states
from .difference import Change
from .journal import remove_journal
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
        service.do("restart" if service.is_active() else "start")
        service.wait_until_healthy(lambda: _primary_is_up(slurm))
    primary.folder.put(texts, change.plan.files)
    # A configless slurmd hears of new files only through a reconfigure.
    must_send = change.plan.configless and change.pending and action in (START, RESTART_CONTROLLER)
    if must_send or (first_text != text and keeps_states):
        _reconfigure(slurm, service)
    partition_states.restore(slurm, states)


def roll_back(
    primary: Primary, change: Change, error: ClusterError, states: Mapping[str, str], loaded: bool
) -> Outcome:
    """`loaded` says whether slurmctld may have read the new files."""
    if not change.previous["slurm.conf"] or change.previous == change.wanted:
        return Outcome(f"{error} There is no earlier configuration to go back to.")
    primary.folder.put(change.previous, change.plan.files)
    is_up = slurmctld_of(primary, change).is_active() and _primary_is_up(primary.live_slurm())
    try:
        action = (RECONFIGURE if loaded else NOTHING) if is_up else RESTART_CONTROLLER
        load(primary, change, change.previous, action, states)
        remove_journal(primary.folder.path)
        outcome = "The previous files are back, and the controller runs on them."
    except ClusterError as second:
        outcome = f"The previous files are back, but THE CONTROLLER IS NOT HEALTHY: {second}"
    return Outcome(f"{error} {outcome}", {name: text for name, text in change.previous.items() if text is not None})


def _primary_is_up(slurm: SlurmClient) -> bool:
    """A backup that answers in its place is no sign of health."""
    return slurm.controllers_up()[:1] == [True]


def _reconfigure(slurm: SlurmClient, service: Service) -> None:
    try:
        slurm.reconfigure()
    except CommandError as error:
        raise service.failure("did not take the new configuration", str(error)) from error
    service.wait_until_healthy(lambda: _primary_is_up(slurm))
