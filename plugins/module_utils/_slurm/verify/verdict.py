"""Compares a test job's expected GPUs with the controller's allocation and the accounting record."""

from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..nodes import Node
from ..usage.records import JobRun
from .cases import Case, gpu_count
from .jobs import SubmittedJob

PASSED, KNOWN, MISMATCH, NOT_RUN = "passed", "known", "mismatch", "not_run"

_LABELS = {
    "controller": "the controller's allocation",
    "allocated": "the job's recorded allocation",
    "requested": "the job's recorded request",
    "batch": "the batch step",
    "step": "step 0",
}
NOT_STARTED = "The job did not start in time"
NO_RECORD = "sacct has no record of the job. Check slurmdbd, and sdiag's DBD queue."


class AccountingRecord(NamedTuple):
    run: JobRun
    steps: Dict[str, int]  # GPUs by step

    def is_complete(self, case: Case) -> bool:
        steps = {"batch"} if case.step is None else {"batch", "0"}
        # On 22.05 a short job's request can reach slurmdbd seconds after its end.
        return self.run.state == "COMPLETED" and self.run.gpus_requested is not None and steps <= set(self.steps)


class Verdict(NamedTuple):
    case: Case
    result: str
    detail: str = ""
    job_id: Optional[str] = None
    expected: Mapping[str, int] = {}
    found: Mapping[str, Optional[int]] = {}

    def as_dict(self) -> Dict[str, object]:
        own = {"result": self.result, "detail": self.detail, "job_id": self.job_id}
        counts = {"expected": dict(self.expected), "found": dict(self.found)}
        return {"name": self.case.name, "options": list(self.case.options), **own, **counts}


def judge(case: Case, job: SubmittedJob, recorded: Optional[AccountingRecord], nodes: Mapping[str, Node]) -> Verdict:
    if job.state in ("PENDING", "CONFIGURING", "DEADLINE"):
        return Verdict(case, NOT_RUN, f"{NOT_STARTED} ({job.reason}).", job.id)
    if job.state in ("CANCELLED", "PREEMPTED", "SUSPENDED"):
        return Verdict(case, NOT_RUN, f"Slurm or a user stopped the job ({job.state}).", job.id)
    if job.state == "GONE":
        return Verdict(case, NOT_RUN, "The controller purged the job before it was read. Raise MinJobAge.", job.id)
    if job.state != "COMPLETED":
        detail = f"The job is {job.state} ({job.reason}). See slurmd's log on {job.batch_host}."
        return Verdict(case, MISMATCH, detail, job.id)
    if recorded is None:
        return Verdict(case, MISMATCH, NO_RECORD, job.id)
    found = {
        "controller": job.gpus,
        "allocated": recorded.run.allocated.gpus,
        "requested": recorded.run.gpus_requested,
        "batch": recorded.steps.get("batch"),
        **({} if case.step is None else {"step": recorded.steps.get("0")}),
    }
    return _compare(Verdict(case, PASSED, "", job.id, _expected(case, job, found, nodes), found), job, recorded.run)


def _compare(verdict: Verdict, job: SubmittedJob, run: JobRun) -> Verdict:
    case, expected, found = verdict.case, verdict.expected, verdict.found
    wrong = [key for key in found if found[key] != expected[key]]
    known = "requested" in wrong and found["requested"] == case.nodes * case.sockets > 0
    problems = [
        f"{_LABELS[key]} is missing" if found[key] is None else f"{_LABELS[key]} has {found[key]}, not {expected[key]}"
        for key in wrong
        if not (known and key == "requested")
    ]
    if run.allocated.cpus != job.cpus:
        problems.append(f"the record has {run.allocated.cpus} CPUs, not {job.cpus}")
    if run.state != job.state:
        problems.append(f"the record says {run.state}, not {job.state}")
    if problems:
        text = "; ".join(problems)
        return verdict._replace(result=MISMATCH, detail=f"{text[0].upper()}{text[1:]}.")
    if known:
        return verdict._replace(result=KNOWN, detail="Slurm records a per-socket request higher than it allocates.")
    return verdict


def _expected(
    case: Case, job: SubmittedJob, found: Mapping[str, Optional[int]], nodes: Mapping[str, Node]
) -> Dict[str, int]:
    asked = allocated = case.nodes * case.gpus_per_node
    batch = case.gpus_per_node
    own = [nodes[name] for name in job.nodes if name in nodes]
    if own and job.cpus >= sum(node.cpus_usable for node in own) and job.gpus == sum(map(gpu_count, own)):
        # An exclusive partition allocates entire nodes, with all their GPUs.
        allocated, batch = job.gpus, gpu_count(nodes.get(job.batch_host, own[0]))
    elif case.sockets and job.gpus and asked < job.gpus <= asked * case.sockets:
        # How many of the requested sockets get a GPU depends on which cores are close to the GPUs.
        asked = allocated = job.gpus
        batch = allocated // case.nodes
        if allocated % case.nodes and found["batch"] == batch + 1:
            batch += 1
    step = case.step_gpus or (allocated if case.sockets else asked)
    counts = {"controller": allocated, "allocated": allocated, "requested": asked, "batch": batch, "step": step}
    return {key: counts[key] for key in found}


def table(verdicts: Sequence[Verdict]) -> List[str]:
    """Format the verdicts as a table. An unexpected count is shown as found/expected."""
    rows = [["Result", "Case", "Job", "Expected", "Controller", "Allocated", "Requested", "Batch", "Step"]]
    for verdict in verdicts:
        counts = [_cell(verdict, key) for key in _LABELS]
        expected = str(verdict.expected.get("allocated", "-"))
        rows.append([verdict.result.replace("_", " "), verdict.case.name, verdict.job_id or "-", expected, *counts])
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]
    return lines + details(verdicts)


def details(verdicts: Sequence[Verdict]) -> List[str]:
    cases: Dict[str, List[str]] = {}
    for verdict in verdicts:
        if verdict.detail:
            cases.setdefault(verdict.detail, []).append(verdict.case.name)
    return [f"{'; '.join(names) if len(names) < 4 else f'{len(names)} cases'}: {text}" for text, names in cases.items()]


def _cell(verdict: Verdict, key: str) -> str:
    if key not in verdict.found:
        return "-"
    found, expected = verdict.found[key], verdict.expected[key]
    return str(found) if found == expected else f"{'none' if found is None else found}/{expected}"
