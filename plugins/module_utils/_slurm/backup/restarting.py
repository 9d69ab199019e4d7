"""Starts the daemons after a restore. No job starts until the holds, drains and closed partitions are in place."""

import os
import re
import time
from typing import Collection, Dict, List, Mapping, NamedTuple, Sequence

from ..._errors import ClusterError, CommandError
from ..._files import remove_file, write_atomically
from ..._hostlist import expand
from ..._runner import in_batches
from ..._waiting import wait_until
from ..change import partition_states
from ..change.accounting_link import broken_link
from ..change.confirmation import lost_by_the_change
from ..change.journal import NO_JOURNAL
from ..change.loading import restore_drains
from ..change.losses import NONE_AT_RISK, AtRisk, at_risk, in_words
from ..client import SlurmClient
from ..conf.lines import read_lines
from ..conf.slurm_conf import read_slurm_conf
from ..host.files import make_folder, read_text
from ..host.services import Service
from ..operations.step import StepContext
from ..situation import JobState, Situation, read_each_task
from ..trial.files import Pairs, as_text
from . import unfinished
from .server import BackupHost, alone
from .taking import spent_of_budgets

_JOBS_PER_COMMAND = 1000
_KEEPS_PARTITIONS = re.compile("KeepPart(State|Info),?", re.IGNORECASE)


class Restart(NamedTuple):
    """What slurmctld needs besides its files and its state."""

    doubtful_jobs: Sequence[str] = ()  # the jobs that have run or ended since the backup, or may have
    drains: Mapping[str, str] = {}
    closed: Mapping[str, str] = {}  # the state of each partition that is not UP
    manual_partitions: Sequence[Pairs] = ()  # those made with scontrol, as lines of slurm.conf
    must_remain: AtRisk = NONE_AT_RISK
    asked_nodes: Sequence[str] = ()  # a doubtful job that seems to run on these nodes has ended


class Started(NamedTuple):
    jobs: List[str]  # all that slurmctld lists
    unfinished_jobs: int
    held: List[JobState]
    next_job_id: int
    spent: Dict[str, str]
    problems: List[str]
    held_while_running: Sequence[str] = ()  # the numbers of the held jobs that still run


def with_partitions_down(path: str, text: str, manual_partitions: Sequence[Pairs]) -> str:
    """Included files are inlined, because they may have partitions too."""
    lines = [*(line.pairs for line in read_lines(path, text).lines), *manual_partitions]
    return as_text(filter(None, map(_with_partition_down, lines)))


def _with_partition_down(pairs: Pairs) -> Pairs:
    if pairs[0][0].lower() == "partitionname":
        return [*(pair for pair in pairs if pair[0].lower() != "state"), ("State", "DOWN")]
    # With KeepPartState or KeepPartInfo, slurmctld takes the partitions' saved states at any start, and not the file's.
    edited = (
        (key, _KEEPS_PARTITIONS.sub("", value).strip(",")) if _is_flags(key) else (key, value) for key, value in pairs
    )
    return [(key, value) for key, value in edited if value or not _is_flags(key)]


def _is_flags(key: str) -> bool:
    return key.lower() == "reconfigflags"


def jobs_to_hold(situation: Situation, doubtful: Collection[str]) -> List[JobState]:
    """A hold does not stop a running job. It takes effect if Slurm finds the job gone and requeues it."""
    jobs = (situation.jobs.get(number) for number in doubtful)
    return [job for job in jobs if job and (job.state == "COMPLETING" or not job.has_ended) and not is_held(job)]


def is_held(job: JobState) -> bool:
    return "held" in job.reason.lower()


@alone()
def start_daemon(step: StepContext, server: BackupHost, daemon: str) -> None:
    """Start slurmdbd, or a backup controller."""
    _start(server, daemon)
    step.changes.append(f"start {daemon}")


@alone()
def start_primary(step: StepContext, server: BackupHost, restart: Restart, has_slurmdbd: bool) -> Started:
    """The restore counts as finished just before the partitions open, since going back would then lose new jobs."""
    slurm, path = server.slurm(), server.path("slurm.conf")
    # Without slurmdbd, slurmctld would start with its cached accounts.
    argv = ["sacctmgr", "--noheader", "show", "cluster"]
    if has_slurmdbd and not wait_until(lambda: slurm.runner.attempt(argv).rc == 0, server.host.timeout):
        raise CommandError(
            f"slurmdbd does not answer, so slurmctld was not started. {slurm.runner.attempt(argv).error()}"
        )
    text, started_at = read_text(path) or "", time.time()
    make_folder(unfinished.current_journal().kept)
    write_atomically(_real_text_path(), text, 0o600)
    try:
        write_atomically(path, with_partitions_down(path, text, restart.manual_partitions))
        _start(server, "slurmctld")
        doubtful = jobs_to_hold(_situation(slurm, restart), restart.doubtful_jobs) if restart.doubtful_jobs else []
        _requeue_ended(slurm, doubtful, restart.asked_nodes, server.host.timeout)
        held = _hold(slurm, doubtful)
        restore_drains(slurm, restart.drains, lambda _: None)
    except ClusterError:
        unfinished.hold(server.host.runner(), ["slurmctld"])
        raise
    finally:
        put_back_slurm_conf(server)
    step.changes.append("start slurmctld")
    unfinished.finish(server.host.runner(), unfinished.current_journal().daemons)
    _open_partitions(server, text, restart)

    now, settings = _situation(slurm, restart), slurm.settings()
    journal = NO_JOURNAL._replace(must_remain=restart.must_remain, seen_at=started_at)
    losses = lost_by_the_change(journal, now, settings)
    problems = [f"The cluster has lost {in_words(losses)}. See slurmctld's log."] if losses else []
    problems += filter(None, [broken_link(slurm, settings, (), server.host.timeout) if has_slurmdbd else ""])
    next_id = int(settings.get("NEXT_JOB_ID") or 0)
    running = [job.number for job in held if job.number in now.jobs and now.jobs[job.number].is_running]
    return Started(list(now.jobs), len(at_risk(now).jobs), held, next_id, spent_of_budgets(slurm), problems, running)


def put_back_slurm_conf(server: BackupHost) -> None:
    """After a power failure, slurm.conf may still be the one with which slurmctld starts."""
    text = read_text(_real_text_path()) if unfinished.read_journal() else None
    if text is not None:
        write_atomically(server.path("slurm.conf"), text)
        remove_file(_real_text_path())


def _situation(slurm: SlurmClient, restart: Restart) -> Situation:
    """squeue merges a requeued task into the waiting tasks of its array, so such a task is looked up by itself."""
    situation = slurm.situation()
    unlisted = set(restart.doubtful_jobs).difference(situation.jobs)
    if not (unlisted and any("[" in job.id for job in situation.jobs.values())):
        return situation
    tasks = {job.number: job for job in read_each_task(slurm.runner) if job.number in unlisted}
    return situation._replace(jobs={**situation.jobs, **tasks})


def _real_text_path() -> str:
    return os.path.join(unfinished.current_journal().kept, "slurm.conf")


def _start(server: BackupHost, daemon: str) -> None:
    settings = server.settings("slurmdbd.conf" if daemon == "slurmdbd" else "slurm.conf")
    service = Service(server.host.runner(), daemon, settings.get("logfile") or settings.get("slurmctldlogfile"))
    unfinished.unblock(server.host.runner(), [daemon])
    service.apply("start")
    if daemon == "slurmctld":
        service.wait_until_healthy(lambda: any(server.slurm().controllers_up()))


def _requeue_ended(slurm: SlurmClient, jobs: Sequence[JobState], asked_nodes: Sequence[str], timeout: int) -> None:
    """Slurm would notice only at a node's next registration. It refuses for a job that allows no requeue."""
    asked = set(asked_nodes)
    # A requeue of one component requeues the whole heterogeneous job, whose other components may still run.
    ended = [job for job in jobs if job.is_running and "+" not in job.id and asked.issuperset(expand(job.nodes))]
    # The number of an array's last task names all its tasks, so the id is used.
    _for_jobs(slurm, "requeue", [job.id for job in ended])
    # While a requeued job is completing, a hold would overwrite the record of the run that has ended.
    numbers, argv = {job.number for job in ended}, ["squeue", "--all", "--noheader", "--states=CG", "--format=%A"]
    wait_until(lambda: not numbers or numbers.isdisjoint(slurm.runner.attempt(argv).stdout.split()), timeout)


def _for_jobs(slurm: SlurmClient, verb: str, ids: Sequence[str]) -> str:
    """Return the errors. The command fails if one of the jobs has just ended."""
    batches = in_batches(ids, _JOBS_PER_COMMAND)
    return "".join(slurm.runner.attempt(["scontrol", verb, ",".join(batch)]).stderr for batch in batches)


def _hold(slurm: SlurmClient, jobs: List[JobState]) -> List[JobState]:
    """The owner knows whether a job has run, and may release this kind of hold."""
    errors = _for_jobs(slurm, "uhold", [job.number for job in jobs])
    # Slurm does not hold a job of scrontab, which is meant to run again.
    recurring = set(re.findall(r"scrontab.* job (\d+)", errors))
    jobs = [job for job in jobs if job.number not in recurring]
    numbers = [job.number for job in jobs]
    free = {job.number for job in (slurm.job_requests() if jobs else ()) if job.is_pending and int(job.priority)}
    if not free.isdisjoint(numbers):
        raise CommandError(
            f"slurmctld did not hold {len(free.intersection(numbers)):,} jobs that might run twice. {errors}"
        )
    return jobs


def _open_partitions(server: BackupHost, text: str, restart: Restart) -> None:
    slurm, declared = server.slurm(), read_slurm_conf(server.path("slurm.conf")).partition_states
    states = {**{pairs[0][1]: "UP" for pairs in restart.manual_partitions}, **declared, **restart.closed}
    # Until slurmctld reads the real file, it logs that the nodes have another one. That is better than losing a
    # partition, or opening a closed one.
    is_harmless = partition_states.kept_on_reconfigure(text) or states == declared
    try:
        if is_harmless and not restart.manual_partitions:
            slurm.reconfigure()
            Service(server.host.runner(), "slurmctld").wait_until_healthy(slurm.primary_is_up)
    finally:
        partition_states.restore(slurm, states)
