"""Taking the other accounts out of a report that is limited by report_accounts."""

from collections.abc import Sequence

from .lookups import usage_of
from .schema import Cluster


def limit(cluster: Cluster, accounts: Sequence[str]) -> None:
    """Usage is limited already. Nodes, partitions and the queue's counts are of no account, and stay."""
    usage, slurm = usage_of(cluster), cluster["slurm"]
    # Only usage knows the tree. Without it, the accounts under those given are left out too.
    branch = usage.get("branch") if usage else [name.strip().lower() for name in accounts]
    if not branch or (not usage and "root" in branch):
        return
    cluster["budgets"] = [budget for budget in cluster["budgets"] if budget["account"] in branch]
    if slurm:
        slurm["running_jobs"] = [job for job in slurm["running_jobs"] if job["account"] in branch]
        slurm["long_running_jobs"] = [job for job in slurm["long_running_jobs"] if job["account"] in branch]
        # A user's row has the jobs of all accounts.
        slurm["users"] = []
        if "running_jobs" in slurm["truncated"] or "long_running_jobs" in slurm["truncated"]:
            slurm["notes"].append("Running jobs of these accounts may be missing. Raise report_max_jobs.")
        for name in ("running_jobs", "long_running_jobs", "users"):
            slurm["truncated"].pop(name, None)
