"""Checks that the daemons use the new files and that nothing was lost, and decides whether to roll back."""

import time
from typing import Callable, Collection, Dict, List, Mapping, Sequence

from ..._errors import ClusterError
from ..._hostlist import expand
from ..._waiting import wait_until
from ..client import SlurmClient
from ..host.managed_file import NOTHING
from ..nodes import Node
from ..settings import Settings
from ..situation import JobState, Situation
from . import partition_states
from .accounting_link import broken_link
from .compare import choose_action
from .difference import Change
from .journal import NO_JOURNAL, Journal, remove_journal
from .loading import can_roll_back, restore_drains
from .losses import AtRisk, at_risk, in_words, lost
from .prediction import predict
from .primary import Primary
from .registration import await_registration, is_registered
from .results import Outcome, Problem, RejectedNode, problems_in_words

_FAILED_BY_SLURM = ("NodeDown", "PartitionDown", "InvalidAccount", "InvalidQOS", "SystemFailure")


def confirm(
    primary: Primary, change: Change, nodes: Sequence[str], problems: Sequence[Problem], warn: Callable[[str], None]
) -> Outcome:
    """Wait for `nodes` to register. `problems` are the failures that the hosts have reported."""
    journal, old = change.journal or NO_JOURNAL, change.olds[0]
    in_old_files = old.conf.nodes if old else {}
    # A node that was already broken is no reason to roll back all the other nodes.
    caused = [problem for problem in problems if not (problem.was_down and problem.node in in_old_files)]
    errors = problems_in_words(problems)
    slurm, rejected = primary.live_slurm(), {}
    try:
        failed = {problem.node for problem in problems}
        awaited = [] if caused else [name for name in nodes if name not in failed]
        missing, message = await_registration(slurm, awaited, primary.options.timeout)
        if missing:
            errors.append(message)
        # The drains were checked right after the load. Any other node that is back has been resumed on purpose.
        restore_drains(
            slurm, {name: text for name, text in journal.must_remain.drains.items() if name in journal.down}, warn
        )
        partition_states.restore(slurm, partition_states.wanted(journal.partition_states, change))
        now = slurm.situation()
        settings = slurm.settings()
        rejected, losses = (
            _rejected_by_the_change(journal, now),
            lost_by_the_change(journal, now, settings, change.resized_nodes()),
        )
        unlinked = (
            "" if caused or missing else broken_link(slurm, settings, change.plan.may_be_off, primary.options.timeout)
        )
        errors += [unlinked] if unlinked else []
        if losses:
            errors.append(f"During the change the cluster lost {in_words(losses)}. See slurmctld's log.")
        is_harmful = bool(caused or losses or set(missing).difference(journal.unregistered))
        is_harmful = is_harmful or bool(unlinked and journal.was_linked)
    except ClusterError as error:
        errors, is_harmful = [*errors, str(error)], True
    if is_harmful and can_roll_back(change):
        return _rollback_if_safe(primary, change, " ".join(errors))._replace(rejected=rejected)
    remove_journal(primary.folder.path)
    return Outcome(" ".join([*errors, "The new files stay in place."]) if errors else "")


def lost_by_the_change(journal: Journal, now: Situation, settings: Settings, resized: Collection[str] = ()) -> AtRisk:
    """Return the losses, except jobs and reservations that ended normally or that a user removed."""
    gone = lost(journal.must_remain, now)
    min_age = int((settings.get("MinJobAge") or "0").split()[0])
    may_be_purged = 0 < min_age < time.time() - journal.seen_at
    failed_nodes = set(at_risk(now).drains).difference(journal.must_remain.drains).union(resized)

    def is_harmed(job: JobState) -> bool:
        found = now.jobs.get(job.number)
        if not found:
            return not may_be_purged
        if found.state in ("NODE_FAIL", "BOOT_FAIL") or (found.has_ended and found.reason in _FAILED_BY_SLURM):
            return True
        is_requeued = found.restarts != job.restarts or (job.is_running and not found.has_ended)
        # A job may requeue itself, or be preempted. A fault requeues it only if one of its nodes fails or changes.
        return is_requeued and any(name in failed_nodes or _is_broken(now, name) for name in expand(job.nodes))

    return AtRisk(
        {number: job for number, job in gone.jobs.items() if is_harmed(job)},
        {},
        {name: found for name, found in gone.reservations.items() if found.end > time.time()},
    )


def lift_drains(slurm: SlurmClient, rejected: Mapping[str, RejectedNode], seconds: float) -> List[str]:
    """After a rollback, resume the rejected nodes, or give them their earlier drain reason. Return their names."""

    def unchanged() -> List[Node]:
        # Any other reason is from an administrator or a health check.
        return [node for node in slurm.nodes() if node.name in rejected and node.reason == rejected[node.name].reason]

    wait_until(lambda: all(map(is_registered, unchanged())), seconds)
    nodes = list(filter(is_registered, unchanged()))
    for reason in {rejected[node.name].earlier_reason for node in nodes}:
        alike = [node for node in nodes if rejected[node.name].earlier_reason == reason]
        if reason:
            slurm.drain([node.name for node in alike], reason)
        else:
            slurm.resume(alike)
    return [node.name for node in nodes]


def _rejected_by_the_change(journal: Journal, now: Situation) -> Dict[str, RejectedNode]:
    unregistered = set(journal.unregistered)
    return {
        name: RejectedNode(node.reason, journal.must_remain.drains.get(name, ""))
        for name, node in now.nodes.items()
        if node.reason and "INVALID_REG" in node.flags and name not in unregistered
    }


def _is_broken(now: Situation, name: str) -> bool:
    return name not in now.nodes or now.nodes[name].state == "down" or "INVALID_REG" in now.nodes[name].flags


def _rollback_if_safe(primary: Primary, change: Change, error: str) -> Outcome:
    """A rollback is checked like any change, because jobs may now depend on the new files."""
    old = change.olds[0]
    if old:
        action = choose_action([change.new], old, change.release, change.files)
        back = change._replace(wanted=change.previous, new=old, old_texts=[change.wanted], olds=[change.new])
        try:
            losses = None if action.kind == NOTHING else predict(primary, back._replace(action=action)).losses
        except ClusterError as rollback_error:
            return Outcome(f"{error} The new files stay in place, because a rollback is not safe. {rollback_error}")
        if losses and (losses.jobs or losses.reservations):
            return Outcome(f"{error} The new files stay in place, because a rollback would lose {in_words(losses)}.")
    return Outcome(error, goes_back=True, primary_is_back=False)
