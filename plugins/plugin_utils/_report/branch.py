"""Removes other accounts' data from a report that is limited by report_accounts."""

import re
from collections.abc import Collection, Sequence

from ...module_utils._slurm.facts.reasons import understand
from .lookups import usage_of
from .schema.document import ClusterReport
from .schema.facts import Facts

_NAMED_ACCOUNT = re.compile(r'account "([^"]*)"')
_HIDDEN_CAUSE = "The cause involves an account outside this report. The report for all accounts has it."


def limit(cluster: ClusterReport, accounts: Sequence[str]) -> None:
    """Usage is already limited. Nodes, partitions, utilization and queue counts belong to no account, and are kept."""
    usage, slurm = usage_of(cluster), cluster["slurm"]
    # Only the usage result has the account tree. Without it, sub-accounts of the given accounts are removed too.
    branch = set((usage.get("current_branch") or ()) if usage else (name.strip().lower() for name in accounts))
    if not branch or (not usage and "root" in branch):
        return
    _limit_budgets(cluster, branch)
    if slurm:
        _limit_jobs(slurm, branch)
        _limit_shares_and_reservations(slurm, branch)


def _limit_budgets(cluster: ClusterReport, branch: Collection[str]) -> None:
    def limited(text: str) -> str:
        return text if all(name in branch for name in _NAMED_ACCOUNT.findall(text)) else _HIDDEN_CAUSE

    cluster["budgets"] = [budget for budget in cluster["budgets"] if budget["account"] in branch]
    for budget in cluster["budgets"]:
        budget["problems"] = list(map(limited, budget["problems"]))
        budget["notes"] = list(map(limited, budget.get("notes", [])))
    cluster["budget_notes"] = [note for note in cluster["budget_notes"] if note["account"] in (*branch, None)]
    for note in cluster["budget_notes"]:
        note["text"] = limited(note["text"])


def _limit_jobs(slurm: Facts, branch: Collection[str]) -> None:
    for name in ("running_jobs", "long_running_jobs", "suspended_jobs", "other_jobs"):
        slurm[name] = [job for job in slurm[name] if job["account"] in branch]
    slurm["pending_jobs"] = [job for job in slurm["pending_jobs"] if job["account"] in branch]
    for job in slurm["pending_jobs"]:
        if job["limit"] and job["limit"]["set_on"] == "account" and job["limit"]["owner"] not in branch:
            job["limit"], job["explanation"] = None, understand(job["reason"]).meaning
    # A user's row counts jobs of all accounts, so it cannot be limited.
    slurm["users"] = []


def _limit_shares_and_reservations(slurm: Facts, branch: Collection[str]) -> None:
    if "fair_share" in slurm:
        slurm["fair_share"] = [row for row in slurm["fair_share"] if row["account"] in branch]
        for row in slurm["fair_share"]:
            row["parent"] = row["parent"] if row["parent"] in branch else None
    for reservation in slurm.get("reservations", ()):
        reservation["accounts"] = [name for name in reservation["accounts"] if name.lstrip("-") in branch]
        reservation["users"], reservation["groups"] = [], []
