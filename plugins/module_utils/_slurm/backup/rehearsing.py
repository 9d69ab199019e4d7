"""Rehearses a restore: an isolated slurmctld starts on the files, state and accounts that would result."""

import contextlib
import os
import re
import tempfile
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._errors import CommandError, InputError
from ..._hostlist import expand, fold
from ..change import saving
from ..change.losses import NONE_AT_RISK, AtRisk, at_risk, lost
from ..conf.slurm_conf import SlurmConf, read_slurm_conf
from ..host.files import read_text
from ..host.installation import installed_release
from ..host.managed_file import Texts
from ..host.state_folder import has_state, state_dir_in
from ..operations.step import StepContext
from ..situation import JobState, Situation
from ..trial.account_cache import AccountCache, read_cache
from ..trial.area import NoRehearsalError, TrialArea, rehearsal_area
from ..trial.files import Pairs
from ..trial.output import cause_of_failure
from ..trial.rehearsal import Seen, Side, frozen_controller
from ..trial.saved_state import SavedState, saved_state
from . import manifest as names
from . import state
from .files import controller_texts
from .found import controller_responds, readable_settings, state_dir_for
from .kept import kept_folder, pieces_in
from .manifest import Manifest
from .request import RestoreRequest
from .restarting import Restart, is_held, jobs_to_hold, with_partitions_down
from .server import BackupHost

# These keys of a partition are printed as slurm.conf takes them.
_PARTITION_KEY = re.compile(
    r"(Allow|Deny|Max|Min|Priority|Def(?=Mem))\w+|AllocNodes|DefaultTime|DisableRootJobs|ExclusiveUser|GraceTime|Hidden"
    r"|LLN|OverSubscribe|OverTimeLimit|PreemptMode|QoS|ReqResv|RootOnly|TRESBillingWeights"
)
_UNSET = ("", "ALL", "N/A", "NONE", "UNLIMITED", "(null)", "NO", "OFF")


class OnNodes(NamedTuple):
    running: Mapping[str, Sequence[str]] = {}  # each job's nodes
    known: Sequence[str] = ()  # also includes ended jobs that are not yet reported to the controller
    asked: Sequence[str] = ()


class Outlook(NamedTuple):
    restart: Restart = Restart()
    losses: AtRisk = NONE_AT_RISK  # what the state holds, and slurmctld drops with the resulting files
    killed: Mapping[str, Sequence[str]] = {}  # the jobs on nodes that slurmctld would not have there
    discarded: AtRisk = NONE_AT_RISK  # the waiting jobs and the reservations that were made since the backup
    held: Sequence[JobState] = ()
    failure: str = ""  # why slurmctld would not start
    skipped: str = ""  # why no rehearsal ran


def rehearse_restore(
    step: StepContext, server: BackupHost, request: RestoreRequest, manifest: Manifest, purpose: str, nodes: OnNodes
) -> Outlook:
    """The staging folder for `purpose` has the backup's state and the controller's files."""
    live = server.slurm().situation() if controller_responds(server) else None
    replaces_state = "state" in request.parts
    outlook = Outlook(_keeping(live, _doubtful_jobs(request, manifest, None, live, nodes)))
    if not installed_release(server.host.runner(), "slurmctld"):
        return outlook._replace(skipped="slurmctld is not installed yet")
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=server.staging(purpose)))
        present, saved = _present_side(server, request, scratch), _saved_side(server, manifest, purpose, scratch)
        if live and not replaces_state:
            saving.save(server.slurm(), present.state_dir, ["job_state", "node_state"], server.host.timeout)
        files = saved.files if "configuration" in request.parts else present.files
        accounts = saved.accounts if "database" in request.parts else present.accounts or saved.accounts
        source = saved if replaces_state else present._replace(state_dir=state_dir_for(server, request))
        try:
            trial = _Trial(stack.enter_context(rehearsal_area(server.host.runner())), server.host.config_dir)
            has_present = has_state(present.state_dir) and not request.is_drill
            now = live or (trial.as_saved(present, files) if has_present else None)
            # A state that is older than the backup says nothing about the time since.
            if not live and (state.next_job_id(present.state_dir) or 0) < (manifest.next_job_id or 0):
                now = None
            before, result, restart = trial.restart(source, files, accounts, _keeping(now, []))
            restart = restart._replace(doubtful_jobs=_doubtful_jobs(request, manifest, before, now, nodes))
        except (NoRehearsalError, CommandError, InputError) as error:
            return outlook._replace(skipped=str(error).rstrip("."))
    if not result.situation:
        cause = cause_of_failure(result.log)
        skipped = "" if before else f"an isolated slurmctld does not start: {cause}"
        return Outlook(restart, failure=cause if before else "", skipped=skipped)
    outlook = _compare(request, restart, before or result.situation, result.situation, nodes)
    if now and replaces_state:
        since = at_risk(now).without(at_risk(before or result.situation))
        waiting = {number: job for number, job in since.jobs.items() if not job.is_running}
        return outlook._replace(discarded=AtRisk(waiting, {}, since.reservations))
    return outlook


def restart_in_place(server: BackupHost) -> Restart:
    """Return what keeps the closed and manual partitions of the state that is in place."""
    with contextlib.suppress(NoRehearsalError, CommandError, InputError), rehearsal_area(server.host.runner()) as area:
        side = Side({"slurm.conf": read_text(server.path("slurm.conf"))}, state_dir_in(server.settings()))
        return _Trial(area, server.host.config_dir).restart(side, side.files, _cache(side.state_dir), Restart())[2]
    return Restart()


class _Trial(NamedTuple):
    area: TrialArea
    folder: str

    def as_saved(self, side: Side, other_files: Texts) -> Optional[Situation]:
        with saved_state(self.area, side.state_dir) as copy:
            return self._as_saved(side, other_files, copy)[0]

    def restart(
        self, source: Side, files: Texts, accounts: Optional[AccountCache], restart: Restart
    ) -> Tuple[Optional[Situation], Seen, Restart]:
        """Return what the state holds, what slurmctld has after a start on `files`, and what that start needs."""
        path = os.path.join(self.folder, "slurm.conf")
        with saved_state(self.area, source.state_dir) as copy:
            before, own_files = self._as_saved(source, files, copy)
            own, new = (read_slurm_conf(path, side["slurm.conf"] or "") for side in (own_files, files))
            manual = _manual_partitions(before, own, new) if before else []
            for partitions in (manual, []) if manual else ([],):
                text = with_partitions_down(path, files["slurm.conf"] or "", partitions)
                result = self._seen(Side({**files, "slurm.conf": text}, source.state_dir, accounts=accounts), copy)
                if result.situation:
                    break
        closed = {**_closed(before), **restart.closed}
        return before, result, restart._replace(manual_partitions=partitions, closed=closed)

    def _as_saved(self, side: Side, other_files: Texts, copy: SavedState) -> Tuple[Optional[Situation], Texts]:
        """The state's own files may be the reason for the restore. Also return the files that slurmctld started on."""
        for files in (side.files, other_files):
            with contextlib.suppress(InputError):
                situation = self._seen(side._replace(files=files, keeps_manual_settings=True), copy).situation
                if situation:
                    return situation, files
        return None, other_files

    def _seen(self, side: Side, copy: SavedState) -> Seen:
        """If slurmctld does not start with the accounts, they may only be outdated."""
        has_slurmdbd = re.search(r"(?im)^\s*AccountingStorageType=\S*slurmdbd", side.files["slurm.conf"] or "")
        for accounts in (side.accounts, None) if side.accounts and has_slurmdbd else (None,):
            with frozen_controller(self.area, self.folder, side._replace(accounts=accounts), copy) as controller:
                seen = Seen(controller.slurm.situation() if controller.answers() else None, controller.log)
            if seen.situation:
                break
        return seen


def _present_side(server: BackupHost, request: RestoreRequest, scratch: str) -> Side:
    """After an interrupted restore, the cluster's own state is the kept one."""
    settings, kept = readable_settings(server), kept_folder("state") if request.continues else ""
    state_dir = state_dir_in(settings) if settings else request.state_dir
    if kept:
        state_dir = tempfile.mkdtemp(dir=scratch)
        state.unpack_state(kept, pieces_in(kept), state_dir, with_scripts=False)
    return Side({"slurm.conf": read_text(server.path("slurm.conf"))}, state_dir, accounts=_cache(state_dir))


def _saved_side(server: BackupHost, manifest: Manifest, purpose: str, scratch: str) -> Side:
    folder, state_dir = server.staging(purpose), tempfile.mkdtemp(dir=scratch)
    state.unpack_state(folder, manifest.parts[names.STATE].pieces, state_dir, with_scripts=False)
    files = controller_texts(folder, manifest.parts[names.CONTROLLER], manifest.config_dir)
    return Side(files, state_dir, accounts=_cache(state_dir))


def _cache(state_dir: str) -> Optional[AccountCache]:
    return read_cache(state_dir) if os.path.isdir(state_dir) else None


def _keeping(now: Optional[Situation], doubtful_jobs: List[str]) -> Restart:
    return Restart(doubtful_jobs, at_risk(now).drains if now else {}, _closed(now))


def _doubtful_jobs(
    request: RestoreRequest, manifest: Manifest, then: Optional[Situation], now: Optional[Situation], nodes: OnNodes
) -> List[str]:
    """A job will not run twice if it is still on its nodes, or if it is known to have waited all the time."""

    def has_only_waited(number: str) -> bool:
        job, saved = now.jobs.get(number) if now else None, then.jobs.get(number) if then else None
        # The id of an array's record lists the tasks that wait.
        earlier = (saved.id, saved.restarts) if saved else (number, "0")
        return bool(job and job.state == "PENDING" and not is_held(job) and (job.id, job.restarts) == earlier)

    if request.is_drill or "state" not in request.parts:
        return []
    gone = set(manifest.running_jobs.split()).difference(nodes.known)
    return [*gone, *(number for number in manifest.waiting_jobs.split() if not has_only_waited(number))]


def _compare(request: RestoreRequest, restart: Restart, before: Situation, after: Situation, nodes: OnNodes) -> Outlook:
    known = set(nodes.known)
    # Slurm ends or requeues a running job that is no longer on its nodes.
    gone = {number: job for number, job in before.jobs.items() if job.is_running and number not in known}
    is_restored = "state" in request.parts
    expected = NONE_AT_RISK._replace(jobs=gone if is_restored else {})
    losses = lost(at_risk(before).without(expected), after)
    drains = {name: text for name, text in {**losses.drains, **restart.drains}.items() if name in after.nodes}

    def is_killed(number: str, hosts: Sequence[str]) -> bool:
        job, saved = after.jobs.get(number), before.jobs.get(number)
        # A state that stays in place may lag behind a job that has just started, or be ahead of one that is ending.
        if number in losses.jobs or (saved and not saved.is_running and not is_restored):
            return False
        return not (job and job.is_running and set(hosts) <= set(expand(job.nodes)))

    remaining = at_risk(after).without(NONE_AT_RISK._replace(jobs=gone))._replace(drains={})
    return Outlook(
        restart._replace(drains=drains, must_remain=remaining, asked_nodes=nodes.asked),
        losses._replace(drains={}),
        {number: hosts for number, hosts in nodes.running.items() if is_killed(number, hosts)},
        held=jobs_to_hold(after, restart.doubtful_jobs),
    )


def _closed(situation: Optional[Situation]) -> Dict[str, str]:
    return {name: value for name, value in situation.partitions.items() if value != "UP"} if situation else {}


def _manual_partitions(situation: Situation, own: SlurmConf, new: SlurmConf) -> List[Pairs]:
    """`own` has the files that belong to the state. A start forgets the partitions that were made with scontrol."""
    lines = []
    for name, printed in situation.partition_keys.items():
        if name not in own.partitions and name not in new.partitions:
            nodes = fold(node for node in expand(printed.get("Nodes", "").replace("(null)", "")) if node in new.nodes)
            keys = [(key, value) for key, value in printed.items() if _PARTITION_KEY.fullmatch(key)]
            lines.append([("PartitionName", name), ("Nodes", nodes), *(pair for pair in keys if pair[1] not in _UNSET)])
    return lines
