"""Safety checks on the factors and free states of the prices, which Slurm knows nothing about."""

from fractions import Fraction
from typing import AbstractSet, Iterator, Mapping, Optional, Set

from ..._decimal_text import decimal_text
from ..accounts.budget_note import BudgetNote
from ..accounts.database import path_to_root
from ..accounts.fields import words
from . import guards, minutes
from .cluster import Audit, BudgetCluster
from .guards import Problem
from .pricing import Pricing
from .weights import weights_checksum, weights_match

ANY_WEIGHTS = "any"
# Weights are rounded up, and Slurm's counters down, so a counter that is this far below the cheapest prices is wrong.
_LEAST_SHARE = Fraction(98, 100)


def account_factor(cluster: BudgetCluster, account: str, pricing: Pricing) -> Fraction:
    factors = pricing.factors.accounts
    above = path_to_root(cluster.database.parents, account) if factors else []
    return Fraction(next((factors[name] for name in above if name in factors), 1))


def price_problems(cluster: BudgetCluster, account: str, qos: AbstractSet[str], pricing: Pricing) -> Iterator[Problem]:
    """Yield each price that Slurm cannot enforce for this account. `qos` has the QOS that its jobs can use."""
    factors, start = pricing.factors, "Slurm cannot enforce"
    if factors.free_states:
        yield Problem(
            "prices",
            f"{start} free_states ({', '.join(sorted(factors.free_states))}), because it counts a job before its "
            "end is known. With the override, that money returns to a budget whenever the budget is set again.",
        )
    own = account_factor(cluster, account, pricing)
    for name in cluster.sub_accounts(account) if factors.accounts else ():
        if name in factors.accounts and Fraction(factors.accounts[name]) != own:
            yield Problem(
                "prices",
                f'{start} the factor of account "{name}" within the budget of account "{account}", because a budget '
                "has one price for all accounts under it. Give both the same factor, or separate budgets.",
            )
    for name in sorted(qos & factors.qos.keys() & cluster.database.qos.keys()):
        factor = Fraction(factors.qos[name])
        if _usage_factor(cluster, name) != factor:
            text = decimal_text(factor, 12, 0)
            yield Problem(
                "prices", f'{start} the factor {text} of the QOS "{name}". Give that QOS usage_factor: {text}.'
            )
        elif factor > 1 and "UsageFactorSafe" not in words(cluster.database.qos[name].get("flags", "")):
            yield Problem("prices", f'{start} a factor above 1 unless the QOS "{name}" has the flag UsageFactorSafe.')


def cheaper_qos(cluster: BudgetCluster, qos: AbstractSet[str], pricing: Pricing) -> Iterator[str]:
    """Yield a problem for each QOS in which Slurm counts less than the bill charges."""
    for name in sorted(qos & cluster.database.qos.keys() - pricing.factors.qos.keys()):
        if 0 < _usage_factor(cluster, name) < 1:
            yield (
                f'The QOS "{name}" has a UsageFactor below 1, but the bill charges its jobs in full. '
                "Give it the same factor in slurm_rates.qos."
            )


def weights_of(cluster: BudgetCluster, pricing: Pricing) -> Set[str]:
    """Return the checksums of the partitions' weights that match the prices."""
    if pricing.has_own_weights:
        return {ANY_WEIGHTS}
    partitions = cluster.config.partitions if pricing.tres == "billing" else ()
    matching = (one for one in partitions if weights_match(one.weights, pricing.by_partition[one.name], pricing.price))
    return {weights_checksum(one.weights) for one in matching}


def has_same_prices(cluster: BudgetCluster, account: str, note: BudgetNote, pricing: Pricing) -> bool:
    """Return whether the note was written under these prices."""
    price = pricing.price * account_factor(cluster, account, pricing)
    if (note.tres, note.price, note.currency.lower()) != (pricing.tres, price, pricing.currency.lower()):
        return False
    return note.tres == "cpu" or (bool(note.weights) and weights_of(cluster, pricing) >= set(note.weights))


def may_count_other_prices(cluster: BudgetCluster, audits: Mapping[str, Audit], pricing: Pricing) -> Set[str]:
    """Return the budgets for which Slurm counts, or has counted, some jobs at another price than the bill."""
    if not audits or any(guards.weight_problems(cluster.config, pricing)):
        return set(audits)
    reachable, factors = guards.reachable_qos(cluster), pricing.factors

    def is_suspect(account: str, audit: Audit) -> bool:
        qos = reachable.get(account, set()) & cluster.database.qos.keys()
        if any(_usage_factor(cluster, name) != Fraction(factors.qos.get(name, 1)) for name in qos):
            return True
        least = _least_cost(cluster, account, audit.note, pricing)
        is_too_cheap = least is not None and minutes.money_spent(audit.note, audit.minutes) < least * _LEAST_SHARE
        return is_too_cheap or any(price_problems(cluster, account, qos, pricing))

    return {account for account, audit in audits.items() if is_suspect(account, audit)}


def _least_cost(cluster: BudgetCluster, account: str, note: BudgetNote, pricing: Pricing) -> Optional[Fraction]:
    """Return the cost of the counted CPUs and GPUs at the lowest prices, if the counters have had only these prices."""
    if note.tres == "cpu" or minutes.carries_over(note) or note.edited or note.priced:
        return None
    hourly = list(pricing.by_partition.values())
    cpu = min(one.cpu for one in hourly)
    gpu = min((price for one in hourly for price in one.gpus.values()), default=Fraction(0))
    holder = note.holder(account)
    cost = (cluster.used(holder, "cpu") * cpu + cluster.used(holder, "gres/gpu") * gpu) / 60
    return cost * note.factor if note.factor else cost


def _usage_factor(cluster: BudgetCluster, qos: str) -> Fraction:
    return Fraction(cluster.database.qos[qos].get("usage_factor") or 1)
