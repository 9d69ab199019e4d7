"""What an administrator should look at first."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from ...module_utils._hostlist import fold
from . import words
from .tables import OVER_BUDGET

_SEVERITIES = ("critical", "warning", "info")
_NODE_TROUBLE = (
    ("critical", ("down",), "down"),
    ("critical", ("not_responding",), "not responding"),
    ("critical", ("invalid",), "registered with less than slurm.conf says"),
    ("warning", ("failing",), "failing"),
    ("warning", ("drained", "draining"), "drained or draining"),
)
# A job that waits for one of these waits until somebody changes the job or the cluster.
_STUCK = (
    *("BadConstraints", "DependencyNeverSatisfied", "InvalidAccount", "InvalidQOS", "JobHoldMaxRequeue"),
    *("PartitionConfig", "PartitionNodeLimit", "PartitionTimeLimit", "launch failed requeued held"),
)
_NOTABLE_WASTE = 0.1
_BUDGET_NOTICE = timedelta(days=14)
_PARTS = {"slurm": "The cluster cannot be reached", "usage": "Usage is missing", "budgets": "Budgets are missing"}

# Its severity, the section that has the details, a headline and a line more.
_Finding = tuple[str, str, str, str]


def findings(cluster: Mapping[str, Any], now: int) -> list[dict[str, str]]:
    """The most severe first."""
    found: list[_Finding] = [("critical", "", _PARTS[part], error) for part, error in cluster["errors"].items()]
    found += [("warning", "", f"{host} did not answer", cause) for host, cause in cluster["silent_hosts"].items()]
    if slurm := cluster["slurm"]:
        found += [*_nodes(slurm), *_queue(slurm)]
        found += [("warning", "", "Part of the cluster is hidden", note) for note in slurm["notes"]]
    found += _budgets(cluster["budgets"], now)
    if cluster["usage"]:
        found += _usage(cluster["usage"])
    found.sort(key=lambda finding: _SEVERITIES.index(finding[0]))
    return [dict(zip(("severity", "section", "title", "detail"), finding, strict=True)) for finding in found]


def _nodes(slurm: Mapping[str, Any]) -> Iterator[_Finding]:
    nodes = slurm.get("nodes", {"by_state": {}})
    for severity, states, trouble in _NODE_TROUBLE:
        if total := sum(nodes["by_state"].get(state, 0) for state in states):
            listed = [node for node in nodes["problems"] if node["state"] in states]
            yield severity, "problems", f"{words.count(total, 'node')} {trouble}", _by_reason(listed)
    for partition in slurm.get("partitions", ()):
        if partition["state"] != "UP":
            waits = "Its jobs do not start." if partition["state"] == "DOWN" else "It takes no new jobs."
            yield "warning", "partitions", f"Partition {partition['name']} is {partition['state'].lower()}", waits


def _by_reason(nodes: list[Mapping[str, Any]]) -> str:
    reasons = Counter(node["reason"] for node in nodes)
    parts = []
    for reason, number in reasons.most_common(3):
        names = fold(node["name"] for node in nodes if node["reason"] == reason)
        which = names if len(names) <= 40 else words.count(number, "node")
        parts.append(f"{which}: {words.short(reason, 80)}" if reason else which)
    more = [words.count(len(reasons) - 3, "other reason")] if len(reasons) > 3 else []
    return "; ".join([*parts, *more])


def _queue(slurm: Mapping[str, Any]) -> Iterator[_Finding]:
    stuck = {reason: jobs for reason, jobs in slurm["queue"]["pending_by_reason"].items() if reason in _STUCK}
    if stuck:
        detail = ", ".join(f"{reason} ({jobs:,})" for reason, jobs in stuck.items())
        yield "warning", "pending", f"{words.count(sum(stuck.values()), 'pending job')} cannot start", detail
    if over := sum(jobs for reason, jobs in slurm["queue"]["pending_by_reason"].items() if reason in OVER_BUDGET):
        yield "warning", "pending", f"{words.count(over, 'job')} held by a budget", "Each needs more than is left."
    if long := slurm["truncated"].get("long_running_jobs", len(slurm["long_running_jobs"])):
        title = f"{words.count(long, 'job')} running for over {slurm['long_running_days']:g} days"
        longest = (
            f"The longest is {job['id']} of {job['user']}, at {words.duration(job['elapsed_seconds'])}."
            for job in slurm["long_running_jobs"][:1]
        )
        yield "info", "long", title, "".join(longest)


def _budgets(budgets: list[Mapping[str, Any]], now: int) -> Iterator[_Finding]:
    soon = str(date.fromtimestamp(now) + _BUDGET_NOTICE)
    spent = [budget["account"] for budget in budgets if not Decimal(budget["remaining"])]
    ending = [one for one in budgets if one["account"] not in spent and one["runs_out"] and one["runs_out"] <= soon]
    if spent:
        yield "critical", "budgets", f"{words.count(len(spent), 'budget')} used up", _some(spent)
    if ending:
        left = [
            f"{one['account']} on {one['runs_out']}, with {words.money(one['remaining'])} {one['currency']} left"
            for one in sorted(ending, key=lambda one: one["runs_out"])
        ]
        yield "warning", "budgets", f"{words.count(len(ending), 'budget')} running out", _some(left)
    if loose := [budget for budget in budgets if not budget["enforced"]]:
        detail = f"{loose[0]['account']}: {' '.join(loose[0]['problems'])}"
        yield "warning", "budgets", f"{words.count(len(loose), 'budget')} not enforced", detail


def _some(items: list[str]) -> str:
    return "; ".join(items[:5]) + (f"; and {len(items) - 5:,} more" if len(items) > 5 else "")


def _usage(usage: Mapping[str, Any]) -> Iterator[_Finding]:
    if not usage["available"]:
        yield "info", "", "No usage or cost", " ".join(usage["notes"])
        return
    yield from (("warning", "", "Usage may be incomplete", note) for note in usage["notes"])
    if usage["currency"] and usage["unpriced"]:
        kinds = sorted({row["gpu_type"] or "CPUs" for row in usage["unpriced"]})
        yield "warning", "unpriced", "Some usage has no price", f"slurm_rates lacks a price for {', '.join(kinds)}."
    lost = usage["waste"]["gpu_hours"] or 0
    if (share := words.share(lost, usage["totals"]["gpu_hours"])) >= _NOTABLE_WASTE:
        title = f"{words.percent(share)} of GPU time went to jobs that did not finish"
        yield (
            "info",
            "waste",
            title,
            f"{words.count(lost)} GPU-hours in jobs that failed, timed out or ran out of memory.",
        )
