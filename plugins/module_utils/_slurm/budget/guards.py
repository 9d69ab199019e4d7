"""The reasons why Slurm would not hold an account to its budget, or would do harm in holding it."""

import time
from typing import Dict, Iterator, List, NamedTuple, Set

from ..accounts.database import path_to_root, usable_qos
from .cluster import Cluster
from .config import MULTIFACTOR, BudgetConfig
from .pricing import Pricing
from .weights import share_charges, underrated_types, weights_match

GUARDS = ["enforcement", "priority", "decay", "qos", "weights", "overspent", "zero", "currency"]
MAX_TRES = "Slurm bills only a job's largest resource. Take MAX_TRES out of PriorityFlags."
_ZONES_APART = 26 * 3600


class Problem(NamedTuple):
    guard: str  # the word in `allow` that lets it pass
    message: str
    settings: List[str] = []  # noqa: RUF012


def is_safe(config: BudgetConfig) -> bool:
    return "safe" in config.enforce


def kills_jobs(config: BudgetConfig) -> bool:
    return "limits" in config.enforce and not is_safe(config)


def bills_largest(config: BudgetConfig) -> bool:
    return any(flag.startswith("max_tres") for flag in config.priority_flags)


def common_problems(config: BudgetConfig, pricing: Pricing) -> List[Problem]:
    """Those that every budget with these prices has."""
    return [*setting_problems(config), *weight_problems(config, pricing)]


def setting_problems(config: BudgetConfig) -> Iterator[Problem]:
    enforced = config.enforce
    if not {"limits", "safe"} & set(enforced):
        line = (
            f"AccountingStorageEnforce={','.join(dict.fromkeys([*enforced, 'associations', 'limits', 'qos', 'safe']))}"
        )
        message = f"Slurm enforces no limits. Set {line}; site.yml does with slurm_enforce_limits: true."
        yield Problem("enforcement", message, [line])
    if config.priority_type != MULTIFACTOR:
        line = f"PriorityType={MULTIFACTOR}"
        yield Problem("priority", f"With {config.priority_type}, Slurm counts no usage. Set {line}.", [line])
    half_life, period = config.half_life, config.reset_period
    if config.decays:
        message = (
            f"Usage halves every {half_life}, so a budget refills itself. Set PriorityDecayHalfLife=0, and "
            "PriorityUsageResetPeriod to NONE, MONTHLY, QUARTERLY or YEARLY. Both also change fair share."
        )
        kept = "NONE" if period == "NOW" else period
        yield Problem("decay", message, ["PriorityDecayHalfLife=0", f"PriorityUsageResetPeriod={kept}"])
    if period == "NOW":
        message = "Usage is wiped whenever slurmctld starts. Set PriorityUsageResetPeriod to NONE or to a period."
        yield Problem("decay", message, ["PriorityUsageResetPeriod=NONE"])


def weight_problems(config: BudgetConfig, pricing: Pricing) -> Iterator[Problem]:
    wanted = pricing.weights()
    for partition in config.partitions:
        if wanted and not weights_match(partition.weights, pricing.by_partition[partition.name], pricing.price):
            setting = f'TRESBillingWeights="{wanted[partition.name]}"'
            message = (
                f'The billing weights of partition "{partition.name}" ({partition.weights or "none"}) do not match '
                f"the prices. Set {setting} on it; site.yml does for the budgets in its inventory."
            )
            if any(abs(time.time() - change) < _ZONES_APART for change in (pricing.since, pricing.until)):
                message += " Prices change about now, so check that the control node and this host have the same date."
            yield Problem("weights", message, [f"PartitionName={partition.name} {setting}"])
    adds_up = any(
        (hourly.cpu and any(hourly.gpus.values()))
        or len(set(hourly.gpus.values())) > 1
        or len({(name, charged) for name, _, charged in share_charges(hourly)}) > 1
        for hourly in pricing.by_partition.values()
    )
    if wanted and adds_up and bills_largest(config):
        yield Problem("weights", MAX_TRES)


def reachable_qos(cluster: Cluster) -> Dict[str, Set[str]]:
    """For each account, the QOS that its jobs or those of the accounts under it can run with."""
    database = cluster.database
    everywhere = {partition.qos for partition in cluster.config.partitions if partition.qos}
    if "qos" not in cluster.config.enforce:
        everywhere.update(database.qos)
    reachable: Dict[str, Set[str]] = {}
    for key, (names, _) in usable_qos(database.associations, database.parents).items():
        for account in path_to_root(database.parents, key.account):
            reachable.setdefault(account, set(everywhere)).update(names)
    return reachable


def qos_problems(cluster: Cluster, names: Set[str], account: str, tres: str) -> Iterator[Problem]:
    for name in sorted(names & cluster.database.qos.keys()):
        values = cluster.database.qos[name]
        start = f'Jobs of account "{account}" can run with the QOS "{name}", whose'
        if f"grp_tres_mins.{tres}" in values:
            yield Problem("qos", f"{start} GrpTRESMins for {tres} replaces the budget. Set it to {tres}=-1.")
        if values.get("usage_factor") == "0":
            yield Problem("qos", f"{start} UsageFactor of 0 makes them free. Set it to 1.")


def warnings(cluster: Cluster, pricing: Pricing, qos: Set[str]) -> Iterator[str]:
    """What an administrator should know, though the budget holds."""
    if kills_jobs(cluster.config):
        yield "AccountingStorageEnforce lacks safe, so Slurm kills running jobs when a budget is used up."
    endless = ", ".join(partition.name for partition in cluster.config.partitions if not partition.limits_time)
    if endless and is_safe(cluster.config):
        yield f"In {endless}, a job without --time may run for ever, so it never fits a budget. Set DefaultTime there."
    for name in sorted(qos & cluster.database.qos.keys()):
        factor = cluster.database.qos[name].get("usage_factor", "0")
        if factor != "0":
            yield f'Jobs with the QOS "{name}" take {factor} times their cost from a budget, by its UsageFactor.'
    for partition in cluster.config.partitions:
        types = ", ".join(underrated_types(partition.weights))
        if types and pricing.tres == "billing":
            yield (
                f'In partition "{partition.name}", a job that names no GPU type is admitted at less than {types} '
                "costs, and so can overspend."
            )
