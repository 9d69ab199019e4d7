"""The acceptance test: check the settings, run the jobs, wait for their accounting records and compare them."""

import re
import select
from typing import Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._errors import ClusterError, InputError, OptionNames, ParseError
from ..._hostlist import expand
from ..._runner import Runner
from ..._waiting import wait_until
from ..client import SlurmClient
from ..nodes import Node
from ..usage.export_json import json_records
from ..usage.live import GPUS_NOT_TRACKED, tracks_gpus
from ..usage.records import JobRun
from ..usage.sacct import NoAccountingError
from .cases import Case, choose_partition, gpu_count, plan_cases
from .jobs import RUN_SECONDS, RejectedError, SubmittedJob, SubmittedJobs
from .verdict import MISMATCH, NO_RECORD, NOT_RUN, NOT_STARTED, AccountingRecord, Verdict, details, judge, table

MAX_SECONDS = 7 * 86400
_LONGEST_PAUSE = 5


class VerifyOptions(NamedTuple):
    """The options of the slurm_verify module."""

    partition: Optional[str]
    account: Optional[str]
    qos: Optional[str]
    reservation: Optional[str]
    sbatch_options: Sequence[str]
    queue_timeout: int
    accounting_timeout: int
    bin_dir: Optional[str]


def verify(slurm: SlurmClient, options: VerifyOptions, check_mode: bool) -> Tuple[Dict[str, object], Optional[str]]:
    """Return the module's result, and a failure message if the cluster failed the test."""
    for name, seconds in (("queue_timeout", options.queue_timeout), ("accounting_timeout", options.accounting_timeout)):
        if not 1 <= seconds <= MAX_SECONDS:
            raise InputError(f"{slurm.runner.called[name]} is {seconds}. Give a number of seconds, 1 to {MAX_SECONDS}.")
    runner = slurm.runner
    partition, nodes = _read_partition(slurm, options.partition, options.reservation)
    cases = plan_cases(nodes)
    if check_mode:
        verdicts = [Verdict(case, NOT_RUN, case.skip_reason or "Check mode submits nothing.") for case in cases]
    else:
        given = {"account": options.account, "qos": options.qos, "reservation": options.reservation}
        where = [f"--{name}={value}" for name, value in given.items() if value]
        where += _this_cluster_only(runner)
        jobs = SubmittedJobs(runner, [*options.sbatch_options, f"--partition={partition}", *where], options.bin_dir)
        verdicts = _run_cases(cases, jobs, runner, options, {node.name: node for node in nodes})
    result = {
        "changed": any(verdict.job_id for verdict in verdicts),
        "partition": partition,
        "cases": [verdict.as_dict() for verdict in verdicts],
        "table": table(verdicts),
    }
    return result, None if check_mode else _failure_message(verdicts, runner.called)


def _read_partition(slurm: SlurmClient, partition: Optional[str], reservation: Optional[str]) -> Tuple[str, List[Node]]:
    settings = slurm.settings()
    if not settings.has_slurmdbd:
        raise NoAccountingError
    nodes = slurm.nodes()
    if reservation:
        reserved = set(_reserved_nodes(slurm.runner, reservation))
        nodes = [node for node in nodes if node.name in reserved]
    partition = choose_partition(slurm.partitions(), nodes, partition)
    nodes = [node for node in nodes if partition in node.partitions]
    if any(map(gpu_count, nodes)) and not tracks_gpus(settings):
        raise InputError(GPUS_NOT_TRACKED)
    return partition, nodes


def _this_cluster_only(runner: Runner) -> List[str]:
    """Return the sbatch option that stops a federation from running the jobs on another cluster.

    Outside a federation, --clusters is omitted: it makes sbatch use the controller's address as slurmdbd sees it.
    """
    member = re.search(r"^Self: +([^:\s]+):", runner.run(["scontrol", "show", "federation"]), re.MULTILINE)
    return [f"--clusters={member.group(1)}"] if member else []


def _reserved_nodes(runner: Runner, reservation: str) -> List[str]:
    lines = runner.run(["scontrol", "--oneliner", "show", "reservations"])
    match = re.search(rf"^ReservationName={re.escape(reservation)} .*? Nodes=(\S*)", lines, re.MULTILINE)
    if not match:
        raise InputError(f'There is no reservation "{reservation}". `scontrol show reservations` lists them.')
    return expand(match.group(1))


def _run_cases(
    cases: Sequence[Case], jobs: SubmittedJobs, runner: Runner, options: VerifyOptions, nodes: Mapping[str, Node]
) -> List[Verdict]:
    skipped = {case: case.skip_reason for case in cases if case.skip_reason}
    ids: Dict[Case, str] = {}
    states: Dict[str, SubmittedJob] = {}
    with jobs.cancelled_at_exit():
        for case in (case for case in cases if not case.skip_reason):
            try:
                job = jobs.submit(case, options.queue_timeout)
            except RejectedError as error:
                skipped[case] = str(error)
            else:
                ids[case], states[job.id] = job.id, job
        _wait_for_jobs(jobs, states, options.queue_timeout)
    completed = {job: case for case, job in ids.items() if states[job].state == "COMPLETED"}
    records = _wait_for_records(runner, completed, options.accounting_timeout)
    return [
        Verdict(case, NOT_RUN, skipped[case])
        if case in skipped
        else judge(case, states[ids[case]], records.get(ids[case]), nodes)
        for case in cases
    ]


def _wait_for_jobs(jobs: SubmittedJobs, states: Dict[str, SubmittedJob], queue_seconds: int) -> None:
    def ended(some: Dict[str, SubmittedJob]) -> bool:
        jobs.refresh(some)
        return all(job.ended for job in some.values())

    if not _wait(lambda: ended(states), queue_seconds):
        started = {job.id: job for job in states.values() if job.state != "PENDING"}
        jobs.cancel("--state=PENDING")
        _wait(lambda: ended(started), 2 * RUN_SECONDS)
        states.update(started)


def _wait_for_records(runner: Runner, cases: Mapping[str, Case], seconds: int) -> Dict[str, AccountingRecord]:
    records: Dict[str, AccountingRecord] = {}

    def complete() -> bool:
        records.update(_read_records(runner, list(cases)))
        return all(job in records and records[job].is_complete(case) for job, case in cases.items())

    if cases:
        _wait(complete, seconds)
    return records


def _read_records(runner: Runner, job_ids: Sequence[str]) -> Dict[str, AccountingRecord]:
    # On 22.05, --json parses a time that it has just formatted, and understands only the standard format.
    argv = ["sacct", "--local", "--json", "--jobs=" + ",".join(job_ids)]
    text = runner.run(argv, env={"SLURM_TIME_FORMAT": "standard"})
    records: Dict[str, AccountingRecord] = {}
    try:
        for _, record in json_records([text], "the output of sacct --json"):
            if isinstance(record, JobRun):
                records[record.id] = AccountingRecord(record, {})
            else:
                records[record.job].steps[record.id] = record.gpus
    except InputError as error:
        raise ParseError(f"The test jobs' records cannot be read: {error}") from error
    return records


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    return wait_until(condition, seconds, _LONGEST_PAUSE, _sleep_while_ansible_listens)


def _sleep_while_ansible_listens(seconds: float) -> None:
    # Interrupting Ansible sends no signal to a module on another host. It only closes the module's output.
    output = select.poll()
    output.register(1, select.POLLERR)
    if output.poll(1000 * seconds):
        raise ClusterError("Ansible has stopped waiting for the test.")


def _failure_message(verdicts: Sequence[Verdict], called: OptionNames) -> Optional[str]:
    wrong = [verdict for verdict in verdicts if verdict.result == MISMATCH]
    if wrong:
        late = any(verdict.detail == NO_RECORD for verdict in wrong)
        advice = f" If slurmdbd is only slow, raise {called['accounting_timeout']}." if late else ""
        return f"Mismatch in {len(wrong)} of {len(verdicts)} cases. {' '.join(details(wrong))}{advice}"
    if all(verdict.result == NOT_RUN for verdict in verdicts):
        late = any(verdict.detail.startswith(NOT_STARTED) for verdict in verdicts)
        advice = f" To wait longer, raise {called['queue_timeout']}." if late else ""
        return f"No case was run, so nothing is verified. {' '.join(details(verdicts))}{advice}"
    return None
