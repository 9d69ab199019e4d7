"""Safety checks: the reasons why Slurm would not enforce a budget, or would cause harm by enforcing it."""

import time
from typing import Dict, Iterator, List, NamedTuple, Set

from ..accounts.database import path_to_root, usable_qos
from .cluster import BudgetCluster
from .config import MULTIFACTOR, BudgetConfig
from .pricing import Pricing
from .weights import share_charges, underrated_types, weights_match

GUARDS = ["enforcement", "priority", "decay", "qos", "weights", "overspent", "zero", "currency"]
MAX_TRES = "Slurm bills only a job's largest resource. Remove MAX_TRES from PriorityFlags."
_MAX_TIME_ZONE_GAP = 26 * 3600


class Problem(NamedTuple):
    guard: str  # the value of `allow` that overrides this check
    message: str
    settings: List[str] = []  # noqa: RUF012


def is_safe(config: BudgetConfig) -> bool:
    return "safe" in config.enforce


def kills_jobs(config: BudgetConfig) -> bool:
    return "limits" in config.enforce and not is_safe(config)


def bills_largest(config: BudgetConfig) -> bool:
    return any(flag.startswith("max_tres") for flag in config.priority_flags)


def common_problems(config: BudgetConfig, pricing: Pricing) -> List[Problem]:
    """Return the problems that affect every budget with these prices."""
    return [*setting_problems(config), *weight_problems(config, pricing)]


def setting_problems(config: BudgetConfig) -> Iterator[Problem]:
    enforced = config.enforce
    if not {"limits", "safe"} & set(enforced):
        line = (
            f"AccountingStorageEnforce={','.join(dict.fromkeys([*enforced, 'associations', 'limits', 'qos', 'safe']))}"
        )
        message = f"Slurm enforces no limits. Set {line}, or run site.yml with slurm_enforce_limits: true."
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
                f"the prices. Set {setting} on the partition. site.yml does this for the budgets in its inventory."
            )
            if any(abs(time.time() - change) < _MAX_TIME_ZONE_GAP for change in (pricing.since, pricing.until)):
                message += (
                    " A price change is due about now. Check that the control node and this host agree on the date."
                )
            yield Problem("weights", message, [f"PartitionName={partition.name} {setting}"])
    adds_up = any(
        (hourly.cpu and any(hourly.gpus.values()))
        or len(set(hourly.gpus.values())) > 1
        or len({(name, charged) for name, _, charged in share_charges(hourly)}) > 1
        for hourly in pricing.by_partition.values()
    )
    if wanted and adds_up and bills_largest(config):
        yield Problem("weights", MAX_TRES)


def reachable_qos(cluster: BudgetCluster) -> Dict[str, Set[str]]:
    """Return, for each account, the QOS that jobs of the account or its sub-accounts can use."""
    database = cluster.database
    everywhere = {partition.qos for partition in cluster.config.partitions if partition.qos}
    if "qos" not in cluster.config.enforce:
        everywhere.update(database.qos)
    reachable: Dict[str, Set[str]] = {}
    for key, (names, _) in usable_qos(database.associations, database.parents).items():
        for account in path_to_root(database.parents, key.account):
            reachable.setdefault(account, set(everywhere)).update(names)
    return reachable


def qos_problems(cluster: BudgetCluster, names: Set[str], account: str, tres: str) -> Iterator[Problem]:
    for name in sorted(names & cluster.database.qos.keys()):
        values = cluster.database.qos[name]
        start = f'Jobs of account "{account}" can run with the QOS "{name}", whose'
        if f"grp_tres_mins.{tres}" in values:
            yield Problem("qos", f"{start} GrpTRESMins for {tres} replaces the budget. Set it to {tres}=-1.")
        if values.get("usage_factor") == "0":
            yield Problem("qos", f"{start} UsageFactor of 0 makes them free. Set UsageFactor to 1.")


def warnings(cluster: BudgetCluster, pricing: Pricing, qos: Set[str]) -> Iterator[str]:
    """Yield warnings that do not prevent the budget from being enforced."""
    if kills_jobs(cluster.config):
        yield "AccountingStorageEnforce lacks safe, so Slurm kills running jobs when a budget is used up."
    unlimited = ", ".join(partition.name for partition in cluster.config.partitions if not partition.limits_time)
    if unlimited and is_safe(cluster.config):
        yield f"Set DefaultTime in {unlimited}. A job without --time is unlimited there, so it never fits a budget."
    for name in sorted(qos & cluster.database.qos.keys()):
        factor = cluster.database.qos[name].get("usage_factor", "0")
        if factor != "0":
            yield f'The QOS "{name}" has a UsageFactor, so a budget is charged {factor} times the cost of its jobs.'
    for partition in cluster.config.partitions:
        types = ", ".join(underrated_types(partition.weights))
        if types and pricing.tres == "billing":
            yield (
                f'In partition "{partition.name}", a job that requests no GPU type is admitted at a lower price than '
                f"that of {types}, so the job can exceed the budget."
            )
