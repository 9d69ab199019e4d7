"""report.prom, for node_exporter's textfile collector."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from ...module_utils._slurm.nodes import PROBLEMS
from .document import Document
from .tables import Row

_HELP = {
    "report_timestamp_seconds": "When the report was made.",
    "up": "Whether the cluster's controller answered.",
    "nodes": "Nodes by state, each node once.",
    "node_problem": "1 for a node that is down, drained or failing.",
    "cpus": "CPUs that are allocated, free, or unavailable on nodes out of service.",
    "gpus": "GPUs that are allocated, free, or unavailable on nodes out of service.",
    "partition_up": "Whether the partition takes and starts jobs.",
    "partition_cpus": "A partition's CPUs. A node in two partitions counts in both.",
    "partition_gpus": "A partition's GPUs. A node in two partitions counts in both.",
    "jobs": "Jobs by state, with each task of an array.",
    "pending_jobs": "Pending jobs by Slurm's reason.",
    "long_running_jobs": "Jobs that have run for longer than the report's threshold.",
    "user_cpus": "CPUs that a user's jobs hold.",
    "user_gpus": "GPUs that a user's jobs hold.",
    "usage_start_timestamp_seconds": "The start of the period that usage is counted in.",
    "usage_cpu_seconds": "An account's CPU time in the period.",
    "usage_gpu_seconds": "An account's GPU time in the period.",
    "usage_cost": "An account's cost in the period.",
    "budget_amount": "An account's budget.",
    "budget_spent": "What Slurm has counted against the budget.",
    "budget_remaining": "What Slurm still lets the account spend.",
    "moab_up": "Whether Moab answered.",
    "moab_idle_nodes": "Moab's nodes that are idle and not reserved.",
}
_USES = ("allocated", "free", "unavailable")

_Sample = tuple[str, Mapping[str, Any], Any]


def render(document: Document) -> str:
    lines: dict[str, list[str]] = {name: [] for name in _HELP}
    for name, labels, value in _samples(document):
        pairs = ",".join(f'{key}="{_escaped(text)}"' for key, text in labels.items())
        lines[name].append(f"hpcops_{name}{'{' + pairs + '}' if pairs else ''} {value}\n")
    return "".join(
        f"# HELP hpcops_{name} {_HELP[name]}\n# TYPE hpcops_{name} gauge\n{''.join(samples)}"
        for name, samples in lines.items()
        if samples
    )


def _samples(document: Document) -> Iterator[_Sample]:
    yield "report_timestamp_seconds", {}, document["time"]
    for cluster in document["clusters"]:
        slurm, usage = cluster["slurm"], cluster["usage"]
        samples: list[_Sample] = [("up", {}, int(cluster["reachable"]))]
        samples += _hardware(slurm) if slurm and "nodes" in slurm else ()
        samples += _queue(slurm) if slurm else ()
        samples += _usage(usage) if usage and usage["available"] else ()
        samples += (
            (f"budget_{key}", {"account": budget["account"], "currency": budget["currency"]}, budget[key])
            for budget in cluster["budgets"]
            for key in ("amount", "spent", "remaining")
        )
        yield from ((name, {"cluster": cluster["name"], **labels}, value) for name, labels, value in samples)
    for server in document["moab"]:
        yield "moab_up", {"host": server["host"]}, int(not server["error"])
        if not server["error"]:
            yield "moab_idle_nodes", {"host": server["host"]}, len(server["idle"])


def _hardware(slurm: Row) -> Iterator[_Sample]:
    # A series that is 0, not absent, lets an alert clear.
    for state, nodes in {
        **dict.fromkeys(("allocated", "mixed", "idle", *PROBLEMS), 0),
        **slurm["nodes"]["by_state"],
    }.items():
        yield "nodes", {"state": state}, nodes
    for node in slurm["nodes"]["problems"]:
        yield "node_problem", {"node": node["name"], "state": node["state"], "reason": node["reason"]}, 1
    yield from (("cpus", {"state": use}, slurm["cpus"][use]) for use in _USES)
    for name, gpus in slurm["gpus"]["by_type"].items():
        yield from (("gpus", {"type": name, "state": use}, gpus[use]) for use in _USES)
    for partition in slurm.get("partitions", ()):
        labels = {"partition": partition["name"]}
        yield "partition_up", labels, int(partition["state"] == "UP")
        for key in ("cpus", "gpus"):
            yield from ((f"partition_{key}", {**labels, "state": use}, partition[key][use]) for use in _USES)


def _queue(slurm: Row) -> Iterator[_Sample]:
    yield from (("jobs", {"state": state}, jobs) for state, jobs in slurm["queue"]["by_state"].items())
    yield from (("pending_jobs", {"reason": why}, jobs) for why, jobs in slurm["queue"]["pending_by_reason"].items())
    yield "long_running_jobs", {}, slurm["truncated"].get("long_running_jobs", len(slurm["long_running_jobs"]))
    for user in slurm["users"]:
        known = (key for key in ("cpus", "gpus") if user[key] is not None)
        yield from ((f"user_{key}", {"user": user["name"]}, user[key]) for key in known)


def _usage(usage: Row) -> Iterator[_Sample]:
    yield "usage_start_timestamp_seconds", {}, int(datetime.fromisoformat(usage["period"]["since"]).timestamp())
    for account in usage["accounts"]:
        labels = {"account": account["account"]}
        yield "usage_cpu_seconds", labels, round(account["cpu_hours"] * 3600)
        for gpu_type, hours in account["gpu_hours_by_type"].items():
            yield "usage_gpu_seconds", {**labels, "type": gpu_type}, round(hours * 3600)
        if usage["currency"]:
            yield "usage_cost", {**labels, "currency": usage["currency"]}, account["cost"]


def _escaped(value: Any) -> str:
    return str(value or "").replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
