"""Charge new prices from their start date, although Slurm and the note have used the old prices until now.

A running job keeps the billing that it started with when the weights change, so it is corrected after it has ended.
"""

import functools
from fractions import Fraction
from typing import Dict, Mapping, NamedTuple, Optional, Tuple

from ..accounts.budget_note import BudgetNote
from ..client import SlurmClient
from . import minutes
from .cluster import BudgetCluster
from .moves import budgets_by_account
from .pricing import Pricing
from .records import JobRecord, read_jobs
from .weights import parse_weights, render_weights, weights_match

# A limit on CPUs has no weights, so prices are expressed in a unit that is small enough to avoid rounding.
_FINE_UNIT = Fraction(1, 10**24)


class Repricing(NamedTuple):
    money: Fraction  # the amount to add to the spending
    stale_jobs: int  # the number of running jobs that Slurm counts with earlier weights
    warnings: Tuple[str, ...] = ()


def reprice(
    slurm: SlurmClient, cluster: BudgetCluster, notes: Mapping[str, BudgetNote], pricing: Pricing
) -> Dict[str, Repricing]:
    """Return a correction for each budget that has missed a price change or has stale jobs."""
    audits = {account: minutes.audit_of(cluster, account, note) for account, note in notes.items()}
    dates = {account: _outdated_since(audit.note, pricing) for account, audit in audits.items()}
    starts = {account: _start(cluster, audits[account].note, date) for account, date in dates.items() if date}
    if not starts:
        return {}
    owners = budgets_by_account(
        {name: audits[name].before_move or [name, *cluster.sub_accounts(name)] for name in starts}
    )
    prices = _DatedPrices(pricing, {partition.name: partition.weights for partition in cluster.config.partitions})
    money, stale = dict.fromkeys(starts, Fraction(0)), dict.fromkeys(starts, 0)
    for job in read_jobs(slurm, cluster, owners, min(starts.values())):
        for account in () if job.is_runaway else owners.get(job.account, ()):
            note = notes[account]
            money[account] += prices.difference(job, job.tres.get(note.tres, 0) * note.price, starts[account])
            stale[account] += job.is_running and prices.is_stale(job)
    found = {}
    for account, start in starts.items():
        warnings = []
        if start > max(dates[account], cluster.last_reset or 0) and not notes[account].stale:
            warnings.append(
                f'The budget of account "{account}" applies the prices of {minutes.day(dates[account])} only from '
                f"{minutes.day(start)}, when the budget was set or last corrected."
            )
        found[account] = Repricing(money[account], stale[account], tuple(warnings))
    return found


def _outdated_since(note: BudgetNote, pricing: Pricing) -> int:
    """Return the time from which minutes may have been counted at outdated prices, or 0 if none were."""
    dates = [since for since, _ in pricing.changes if since > note.priced]
    return min(filter(None, [*dates, note.stale if pricing.changes else 0]), default=0)


def _start(cluster: BudgetCluster, note: BudgetNote, date: int) -> int:
    """Return when repricing starts. Spending from before the note is only a total, so it cannot be repriced."""
    return max(date, cluster.last_reset or 0, 0 if date == note.stale else note.since)


class _DatedPrices:
    def __init__(self, pricing: Pricing, live_weights: Mapping[str, Optional[str]]) -> None:
        self._pricing = pricing
        self._live_weights = live_weights
        self._unit = pricing.price if pricing.tres == "billing" else _FINE_UNIT
        self._weights = functools.lru_cache(maxsize=None)(self._read_weights)

    def difference(self, job: JobRecord, counted: Fraction, since: int) -> Fraction:
        """Return the job's real cost since `since`, minus its cost at the hourly price `counted`."""
        starts = [start for start, _ in self._pricing.changes]
        total = Fraction(0)
        for index, (start, end) in enumerate(zip(starts, [*starts[1:], job.end])):
            seconds = job.seconds(max(start, since), end)
            units = self._units(job, index) if seconds else None
            if units is not None:
                total += (units * self._unit - counted) * seconds * job.factor / 3600
        return total

    def is_stale(self, job: JobRecord) -> bool:
        units = self._units(job, len(self._pricing.changes) - 1)
        return self._pricing.tres == "billing" and units not in (None, job.tres.get("billing", 0))

    def _units(self, job: JobRecord, index: int) -> Optional[int]:
        """Return the job's billing units, or None if its partition no longer exists or had no price."""
        weights = self._weights(index, job.partition)
        return sum(weight * job.tres.get(name, 0) for name, weight in weights.items()) if weights else None

    def _read_weights(self, index: int, partition: str) -> Dict[str, int]:
        hourly = self._pricing.changes[index][1].get(partition)
        if hourly is None:
            return {}
        # Prefer the partition's live weights, which also cover hardware that the nodes do not currently report.
        live = self._live_weights.get(partition)
        weights = parse_weights(live if weights_match(live, hourly, self._unit) else render_weights(hourly, self._unit))
        return {name: int(weight) for name, weight in (weights or {}).items()}
