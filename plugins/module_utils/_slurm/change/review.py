"""The checks that a change must pass on the primary, and what they ask the live cluster."""

import contextlib
import os
from typing import Callable, Dict, Iterator, List, Optional, Sequence

from ..._errors import CommandError, RefusedError
from ..._hostlist import expand, fold
from ..client import SlurmClient
from ..conf.removed import removed_settings
from ..host.managed_file import NOTHING, RECONFIGURE, texts_of
from . import guards
from .allow import parse_allow
from .compare import Parsed
from .difference import Change
from .plan import Accounts
from .primary import Primary


def review(primary: Primary, change: Change, check_mode: bool, warn: Callable[[str], None]) -> str:
    """Raises with the reasons not to go on. Returns a sentence on what checked the files."""
    files = change.plan.primary_files
    _refuse([] if primary.options.adopt else primary.folder.adoption_refusals(files, change.current))
    removed = removed_settings({**change.new.conf.settings, **change.new.cgroup}, change.release)
    _refuse([setting.message for setting in removed if setting.fatal])
    for setting in removed:
        warn(setting.message)
    if not primary.release:
        return "Slurm is not installed here, so only our own checks ran."
    checked_by = primary.try_files(files, change.new.conf.settings, check_mode)
    guard(primary, change, change.plan.accounts)
    return checked_by


def guard(primary: Primary, change: Change, to_come: Accounts) -> None:
    """Refuse what would lose jobs. `to_come` is what slurmdbd is yet to be given before the change is live."""
    if change.action.kind == NOTHING:
        return
    allowed, manage_services = parse_allow(change.plan.allow), primary.options.manage_services
    refusals = _unknown_qos(primary, change, to_come.qos) if manage_services else []
    work = _workload(primary, change)
    if work:
        refusals += guards.job_losses(work, [old for old in change.olds if old], change.new, change.release, allowed)
        if guards.starts_enforcing(work, change.new) and not allowed.covers("enforcement"):
            cluster = f"cluster={change.new.conf.settings['clustername']}"
            stored = _stored(primary, change, ["assoc", cluster], ["User", "Account"])
            refusals += guards.without_account(work, [*to_come.users, *stored])
        if manage_services and not allowed.covers("partial"):
            refusals += _left_out(change)
    _refuse(refusals)


@contextlib.contextmanager
def reaching_controller(primary: Primary, change: Change) -> Iterator[Optional[SlurmClient]]:
    """A client that reaches the live controller, or None if it does not answer."""
    known = [texts for texts, old in zip(change.old_texts, change.olds) if old]
    for texts in known or ([change.wanted] if change.current["slurm.conf"] else []):
        with primary.slurm_on(texts["slurm.conf"] or "") as slurm:
            if any(slurm.controllers_up()):
                yield slurm
                return
    yield None


def _workload(primary: Primary, change: Change) -> Optional[guards.Workload]:
    with reaching_controller(primary, change) as slurm:
        if slurm:
            return guards.live_workload(slurm.settings(), slurm.nodes(), slurm.jobs())
    old = change.olds[0]
    # A run that stopped the controller for this very change had asked it first.
    if not old or (change.journal and change.journal.approved == texts_of(change.plan.primary_files)):
        return None
    state = os.path.join(old.conf.settings.get("statesavelocation", "/var/spool"), "job_state")
    return guards.presumed_workload(old) if primary.options.manage_services and os.path.exists(state) else None


def _unknown_qos(primary: Primary, change: Change, declared: Sequence[str]) -> List[str]:
    def named(parsed: Optional[Parsed]) -> Dict[str, str]:
        partitions = parsed.conf.partitions if parsed else {}
        return {
            partition.keys["qos"].lower(): name for name, partition in partitions.items() if "qos" in partition.keys
        }

    known = {"normal", *map(str.lower, declared), *named(change.olds[0])}
    unsure = {qos: partition for qos, partition in named(change.new).items() if qos not in known}
    stored = _stored(primary, change, ["qos"], ["Name"]) if unsure else []
    return [
        f'Partition "{partition}" names the QOS {qos}, which slurmdbd does not list, and slurmctld would die of '
        "it. Add it to slurm_qos."
        for qos, partition in unsure.items()
        if qos not in stored
    ]


def _stored(primary: Primary, change: Change, what: Sequence[str], columns: Sequence[str]) -> List[str]:
    """Rows of slurmdbd, with a colon between the columns. A slurmdbd that is not there yet has none."""
    with primary.slurm_on(change.plan.slurm_conf) as slurm, contextlib.suppress(CommandError):
        return [":".join(row) for row in slurm.show(what, columns)]
    return []


def _left_out(change: Change) -> List[str]:
    left_out, action = change.plan.left_out, change.action
    # A configless slurmd gets the files from the reconfigure itself.
    nodes = [] if action.kind == RECONFIGURE and change.plan.configless else expand(left_out.nodes)
    missed = [*left_out.controllers, *action.needs.intersection(nodes)]
    if not missed:
        return []
    return [
        f"This change needs the daemons of {fold(missed)}, which --limit leaves out: "
        f'{"; ".join(action.reasons)}. Include them, or add "partial" to slurm_allow.'
    ]


def _refuse(refusals: Sequence[str]) -> None:
    if refusals:
        raise RefusedError("Nothing was changed. " + " ".join(refusals))
