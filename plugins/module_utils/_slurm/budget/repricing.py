"""Charging the new prices from their date, though Slurm and the note went on at the old until now.

A job also keeps the billing that it started with, whatever the weights become, so it is settled once it has ended.
"""

import functools
from fractions import Fraction
from typing import Dict, Mapping, NamedTuple, Optional, Tuple

from ..accounts.budget_note import BudgetNote
from ..client import SlurmClient
from . import minutes
from .cluster import Cluster
from .moves import owners_of
from .pricing import Pricing
from .records import Job, read_jobs
from .weights import parse_weights, render_weights, weights_match

# Where CPUs are counted there are no weights, so prices are taken in units too small to round any.
_FINE_UNIT = Fraction(1, 10**24)


class Repricing(NamedTuple):
    money: Fraction  # to add to what is spent
    stale_jobs: int  # those that still run, and that Slurm counts by earlier weights
    warnings: Tuple[str, ...] = ()


def reprice(
    slurm: SlurmClient, cluster: Cluster, notes: Mapping[str, BudgetNote], pricing: Pricing
) -> Dict[str, Repricing]:
    """For the budgets that a change of prices has passed, or that have jobs to settle."""
    audits = {account: minutes.audit_of(cluster, account, note) for account, note in notes.items()}
    dates = {account: _first_date(audit.note, pricing) for account, audit in audits.items()}
    starts = {account: _start(cluster, audits[account].note, date) for account, date in dates.items() if date}
    if not starts:
        return {}
    owners = owners_of({name: audits[name].before_move or [name, *cluster.below(name)] for name in starts})
    prices = _Prices(pricing, {partition.name: partition.weights for partition in cluster.config.partitions})
    money, stale = dict.fromkeys(starts, Fraction(0)), dict.fromkeys(starts, 0)
    for job in read_jobs(slurm, cluster, owners, min(starts.values())):
        for account in () if job.is_runaway else owners.get(job.account, ()):
            note = notes[account]
            money[account] += prices.difference(job, job.tres.get(note.tres, 0) * note.price, starts[account])
            stale[account] += job.is_running and prices.is_stale(job)
    found = {}
    for account, start in starts.items():
        warnings = []
        if start > max(dates[account], cluster.resets[0] or 0) and not notes[account].stale:
            warnings.append(
                f'The budget of account "{account}" takes the prices of {minutes.day(dates[account])} only from '
                f"{minutes.day(start)}, when it was set or last settled."
            )
        found[account] = Repricing(money[account], stale[account], tuple(warnings))
    return found


def _first_date(note: BudgetNote, pricing: Pricing) -> int:
    """From when its minutes may have been counted at other prices than those of their day. 0 for never."""
    dates = [since for since, _ in pricing.changes if since > note.priced]
    return min(filter(None, [*dates, note.stale if pricing.changes else 0]), default=0)


def _start(cluster: Cluster, note: BudgetNote, date: int) -> int:
    """What was spent before the note is a sum of money, of which neither the jobs nor their prices are known."""
    return max(date, cluster.resets[0] or 0, 0 if date == note.stale else note.since)


class _Prices:
    def __init__(self, pricing: Pricing, live_weights: Mapping[str, Optional[str]]) -> None:
        self._pricing = pricing
        self._live_weights = live_weights
        self._unit = pricing.price if pricing.tres == "billing" else _FINE_UNIT
        self._weights = functools.lru_cache(maxsize=None)(self._read_weights)

    def difference(self, job: Job, counted: Fraction, since: int) -> Fraction:
        """By how much the job cost more since then than it was counted at, which is `counted` an hour."""
        starts = [start for start, _ in self._pricing.changes]
        total = Fraction(0)
        for index, (start, end) in enumerate(zip(starts, [*starts[1:], job.end])):
            seconds = job.seconds(max(start, since), end)
            units = self._units(job, index) if seconds else None
            if units is not None:
                total += (units * self._unit - counted) * seconds * job.factor / 3600
        return total

    def is_stale(self, job: Job) -> bool:
        units = self._units(job, len(self._pricing.changes) - 1)
        return self._pricing.tres == "billing" and units not in (None, job.tres.get("billing", 0))

    def _units(self, job: Job, index: int) -> Optional[int]:
        """None in a partition that is gone, or had no price."""
        weights = self._weights(index, job.partition)
        return sum(weight * job.tres.get(name, 0) for name, weight in weights.items()) if weights else None

    def _read_weights(self, index: int, partition: str) -> Dict[str, int]:
        hourly = self._pricing.changes[index][1].get(partition)
        if hourly is None:
            return {}
        # The partition's own also cover what its nodes do not show just now.
        live = self._live_weights.get(partition)
        weights = parse_weights(live if weights_match(live, hourly, self._unit) else render_weights(hourly, self._unit))
        return {name: int(weight) for name, weight in (weights or {}).items()}
