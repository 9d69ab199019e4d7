"""Charge new prices from their start date, although Slurm and the note have used the old prices until now.

A running job keeps the billing that it started with when the weights change, so it is corrected after it has ended.
"""

from fractions import Fraction
from typing import Dict, Mapping, NamedTuple, Optional, Tuple

from ..accounts.budget_note import BudgetNote
from ..client import SlurmClient
from . import minutes
from .cluster import BudgetCluster
from .job_prices import job_prices
from .moves import budgets_by_account
from .pricing import Pricing
from .records import JobRecord, read_jobs
from .weights import parse_weights


class Repricing(NamedTuple):
    money: Fraction  # the amount to add to the spending
    stale_jobs: int  # the number of running jobs that Slurm counts with earlier weights
    warnings: Tuple[str, ...] = ()


def reprice(
    slurm: SlurmClient, cluster: BudgetCluster, notes: Mapping[str, BudgetNote], pricing: Pricing
) -> Dict[str, Repricing]:
    """Return a correction for each budget that has missed a price change or has stale jobs."""
    audits = {account: minutes.audit_of(cluster, account, note) for account, note in notes.items()}
    dates = {account: outdated_since(audit.note, pricing) for account, audit in audits.items()}
    starts = {account: _start(cluster, audits[account].note, date) for account, date in dates.items() if date}
    prices = job_prices(pricing, cluster.database.parents)
    if not (starts and prices):
        return {}
    owners = budgets_by_account(
        {name: audits[name].before_move or [name, *cluster.sub_accounts(name)] for name in starts}
    )
    weights = {partition.name: parse_weights(partition.weights) for partition in cluster.config.partitions}
    money, stale = dict.fromkeys(starts, Fraction(0)), dict.fromkeys(starts, 0)
    for job in read_jobs(slurm, cluster, owners, min(starts.values())):
        for account in () if job.is_runaway else owners.get(job.account, ()):
            note, start = notes[account], starts[account]
            counted = job.tres.get(note.tres, 0) * note.price * job.factor * job.seconds(start, job.end) / 3600
            money[account] += prices.cost(job, start, job.end) - counted
            stale[account] += job.is_running and bool(pricing.weights()) and _is_stale(job, weights.get(job.partition))
    found = {}
    for account, start in starts.items():
        warnings = []
        if start > max(dates[account], cluster.last_reset_of(notes[account]) or 0) and not notes[account].stale:
            warnings.append(
                f'The budget of account "{account}" applies the prices of {minutes.day(dates[account])} only from '
                f"{minutes.day(start)}, when the budget was set or last corrected."
            )
        found[account] = Repricing(money[account], stale[account], tuple(warnings))
    return found


def outdated_since(note: BudgetNote, pricing: Pricing) -> int:
    """Return the time from which minutes may have been counted at outdated prices, or 0 if none were."""
    dates = [since for since, _ in pricing.changes if since > note.priced]
    return min(filter(None, [*dates, note.stale if pricing.changes else 0]), default=0)


def _start(cluster: BudgetCluster, note: BudgetNote, date: int) -> int:
    """Return when repricing starts. Spending from before the note is only a total, so it cannot be repriced."""
    return max(date, cluster.last_reset_of(note) or 0, 0 if date == note.stale else note.since)


def earlier_spending(
    slurm: SlurmClient, cluster: BudgetCluster, starts: Mapping[str, int], pricing: Pricing
) -> Dict[str, Tuple[Fraction, int]]:
    """Return the cost and the CPU-minutes of the jobs of each account and its sub-accounts, since its start."""
    prices = job_prices(pricing, cluster.database.parents)
    if not starts:
        return {}
    owners = budgets_by_account({name: [name, *cluster.sub_accounts(name)] for name in starts})
    money, seconds = dict.fromkeys(starts, Fraction(0)), dict.fromkeys(starts, 0)
    for job in read_jobs(slurm, cluster, owners, min(starts.values())):
        for account in () if job.is_runaway else owners.get(job.account, ()):
            cpu_seconds = job.tres.get("cpu", 0) * job.seconds(starts[account], job.end)
            seconds[account] += cpu_seconds
            if prices:
                money[account] += prices.cost(job, starts[account], job.end)
            elif job.partition in pricing.by_partition:
                money[account] += pricing.by_partition[job.partition].cpu * cpu_seconds / 3600
    return {account: (money[account], seconds[account] // 60) for account in starts}


def _is_stale(job: JobRecord, weights: Optional[Mapping[str, Fraction]]) -> bool:
    """Return whether the job started under other weights than its partition has now."""
    units = sum(weight * job.tres.get(name, 0) for name, weight in (weights or {}).items())
    return bool(weights) and int(units) != job.tres.get("billing", 0)
