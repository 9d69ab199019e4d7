"""The acceptance test from start to end: check the settings, run the jobs, wait for their records, judge."""

import re
import select
import time
from typing import Any, Callable, Dict, List, Mapping, Optional, Sequence, Tuple

from ..._errors import ClusterError, InputError, ParseError
from ..._hostlist import expand
from ..._runner import Runner
from ..nodes import Node, read_nodes
from ..partitions import read_partitions
from ..settings import read_settings
from ..usage.export_json import json_records
from ..usage.live import GPUS_NOT_TRACKED, NoAccountingError, tracks_gpus
from ..usage.records import Run
from .cases import Case, choose_partition, gpu_count, plan_cases
from .jobs import RUN_SECONDS, Job, Jobs, RejectedError
from .verdict import MISMATCH, NOT_RUN, Recorded, Verdict, details, judge, table

MAX_SECONDS = 7 * 86400


def run_trial(options: Mapping[str, Any], runner: Runner, check_mode: bool) -> Tuple[Dict[str, Any], Optional[str]]:
    """The result, and why the cluster failed if it did."""
    for name in ("queue_timeout", "accounting_timeout"):
        if not 1 <= options[name] <= MAX_SECONDS:
            raise InputError(f"{name} is {options[name]}. Give a number of seconds, 1 to {MAX_SECONDS}.")
    partition, nodes = _survey(runner, options["partition"], options["reservation"])
    cases = plan_cases(nodes)
    if check_mode:
        verdicts = [Verdict(case, NOT_RUN, case.misfit or "Check mode submits nothing.") for case in cases]
    else:
        where = [f"--{name}={options[name]}" for name in ("account", "qos", "reservation") if options[name]]
        where += _this_cluster_only(runner)
        jobs = Jobs(runner, [*options["sbatch_options"], f"--partition={partition}", *where], options["bin_dir"])
        verdicts = _run(cases, jobs, runner, options, {node.name: node for node in nodes})
    result = {
        "changed": any(verdict.job_id for verdict in verdicts),
        "partition": partition,
        "cases": [verdict.as_dict() for verdict in verdicts],
        "table": table(verdicts),
    }
    return result, None if check_mode else _failure(verdicts)


def _survey(runner: Runner, partition: Optional[str], reservation: Optional[str]) -> Tuple[str, List[Node]]:
    settings = read_settings(runner)
    if not settings.has_slurmdbd:
        raise NoAccountingError
    nodes = read_nodes(runner)
    if reservation:
        reserved = set(_reserved_nodes(runner, reservation))
        nodes = [node for node in nodes if node.name in reserved]
    partition = choose_partition(read_partitions(runner), nodes, partition)
    nodes = [node for node in nodes if partition in node.partitions]
    if any(map(gpu_count, nodes)) and not tracks_gpus(settings):
        raise InputError(GPUS_NOT_TRACKED)
    return partition, nodes


def _this_cluster_only(runner: Runner) -> List[str]:
    """A federation runs a job on any of its clusters.

    Elsewhere sbatch gets no --clusters, with which it would use the controller's address as slurmdbd sees it.
    """
    member = re.search(r"^Self: +([^:\s]+):", runner.run(["scontrol", "show", "federation"]), re.MULTILINE)
    return [f"--clusters={member.group(1)}"] if member else []


def _reserved_nodes(runner: Runner, reservation: str) -> List[str]:
    lines = runner.run(["scontrol", "--oneliner", "show", "reservations"])
    match = re.search(rf"^ReservationName={re.escape(reservation)} .*? Nodes=(\S*)", lines, re.MULTILINE)
    if not match:
        raise InputError(f'There is no reservation "{reservation}". `scontrol show reservations` lists them.')
    return expand(match.group(1))


def _run(
    cases: Sequence[Case], jobs: Jobs, runner: Runner, options: Mapping[str, Any], nodes: Mapping[str, Node]
) -> List[Verdict]:
    unfit = {case: case.misfit for case in cases if case.misfit}
    ids: Dict[Case, str] = {}
    states: Dict[str, Job] = {}
    with jobs.cancelled_at_exit():
        for case in (case for case in cases if not case.misfit):
            try:
                job = jobs.submit(case, options["queue_timeout"])
            except RejectedError as error:
                unfit[case] = str(error)
            else:
                ids[case], states[job.id] = job.id, job
        _follow(jobs, states, options["queue_timeout"])
    completed = {job: case for case, job in ids.items() if states[job].state == "COMPLETED"}
    records = _await_records(runner, completed, options["accounting_timeout"])
    return [
        Verdict(case, NOT_RUN, unfit[case])
        if case in unfit
        else judge(case, states[ids[case]], records.get(ids[case]), nodes)
        for case in cases
    ]


def _follow(jobs: Jobs, states: Dict[str, Job], queue_seconds: int) -> None:
    def ended(some: Dict[str, Job]) -> bool:
        jobs.refresh(some)
        return all(job.ended for job in some.values())

    if not _poll(lambda: ended(states), queue_seconds):
        started = {job.id: job for job in states.values() if job.state != "PENDING"}
        jobs.cancel("--state=PENDING")
        _poll(lambda: ended(started), 2 * RUN_SECONDS)
        states.update(started)


def _await_records(runner: Runner, cases: Mapping[str, Case], seconds: int) -> Dict[str, Recorded]:
    records: Dict[str, Recorded] = {}

    def complete() -> bool:
        records.update(_read_records(runner, list(cases)))
        return all(job in records and records[job].is_complete(case) for job, case in cases.items())

    if cases:
        _poll(complete, seconds)
    return records


def _read_records(runner: Runner, job_ids: Sequence[str]) -> Dict[str, Recorded]:
    # On 22.05, --json reads back a time that it has just printed, and knows only the standard format.
    argv = ["sacct", "--local", "--json", "--jobs=" + ",".join(job_ids)]
    text = runner.run(argv, env={"SLURM_TIME_FORMAT": "standard"})
    records: Dict[str, Recorded] = {}
    try:
        for _, record in json_records([text], "the output of sacct --json"):
            if isinstance(record, Run):
                records[record.id] = Recorded(record, {})
            else:
                records[record.job].steps[record.id] = record.gpus
    except InputError as error:
        raise ParseError(f"The test jobs' records cannot be read: {error}") from error
    return records


def _poll(done: Callable[[], bool], seconds: float) -> bool:
    began = time.monotonic()
    # Interrupting Ansible sends no signal to a module on another host. Only its output is closed.
    listener = select.poll()
    listener.register(1, select.POLLERR)
    while not done():
        waited = time.monotonic() - began
        if waited >= seconds:
            return False
        if listener.poll(1000 * min(1 if waited < 60 else 5, seconds - waited)):
            raise ClusterError("Ansible has stopped waiting for the test.")
    return True


def _failure(verdicts: Sequence[Verdict]) -> Optional[str]:
    wrong = [verdict for verdict in verdicts if verdict.result == MISMATCH]
    if wrong:
        return f"Mismatch in {len(wrong)} of {len(verdicts)} cases. {' '.join(details(wrong))}"
    if all(verdict.result == NOT_RUN for verdict in verdicts):
        return f"No case was run, so nothing is verified. {' '.join(details(verdicts))}"
    return None
