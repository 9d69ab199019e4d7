"""Safety checks: the reasons why Slurm would not enforce a budget, or would cause harm by enforcing it."""

import time
from typing import Collection, Dict, Iterable, Iterator, List, NamedTuple, Set

from ..accounts.database import path_to_root, usable_qos
from .cluster import BudgetCluster
from .config import MULTIFACTOR, BudgetConfig
from .pricing import Pricing
from .weights import share_charges, underrated_types, weights_match

GUARDS = ["enforcement", "priority", "decay", "qos", "weights", "prices", "overtime", "overspent", "zero", "currency"]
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


def common_problems(config: BudgetConfig, pricing: Pricing, is_grant: bool = False) -> List[Problem]:
    """Return the problems that affect every budget, or every grant, with these prices."""
    return [*setting_problems(config, is_grant), *weight_problems(config, pricing)]


def overtime(config: BudgetConfig) -> Dict[str, str]:
    """Return the partitions in which a job may run past its time limit. With `safe`, no budget then stops the job."""
    limits = {one.name: one.overtime or config.overtime for one in config.partitions if is_safe(config)}
    return {name: limit for name, limit in limits.items() if limit != "0"}


def overtime_text(partitions: Iterable[str]) -> str:
    return (
        f"OverTimeLimit lets jobs in {', '.join(partitions)} run past their time limit, and so past a budget. "
        "Set OverTimeLimit=0."
    )


def setting_problems(config: BudgetConfig, is_grant: bool = False) -> Iterator[Problem]:
    enforced = config.enforce
    endless = [name for name, limit in overtime(config).items() if limit == "UNLIMITED"]
    if endless:
        yield Problem("overtime", overtime_text(endless), ["OverTimeLimit=0"])
    if not {"limits", "safe"} & set(enforced) or (is_grant and not {"qos", "safe"} <= set(enforced)):
        line = (
            f"AccountingStorageEnforce={','.join(dict.fromkeys([*enforced, 'associations', 'limits', 'qos', 'safe']))}"
        )
        cause = "A grant needs Slurm to enforce qos and safe" if is_grant else "Slurm enforces no limits"
        message = f"{cause}. Set {line}, or run site.yml with slurm_enforce_limits: true."
        yield Problem("enforcement", message, [line])
    if config.priority_type != MULTIFACTOR:
        line = f"PriorityType={MULTIFACTOR}"
        yield Problem("priority", f"With {config.priority_type}, Slurm counts no usage. Set {line}.", [line])
    half_life, period = config.half_life, config.reset_period
    if is_grant and period != "NONE":
        message = f"PriorityUsageResetPeriod={period} also wipes a grant's usage, in spite of NoDecay. Set it to NONE."
        yield Problem("decay", message, ["PriorityUsageResetPeriod=NONE"])
    if is_grant:
        return
    if config.decays:
        message = (
            f"Usage halves every {half_life}, so a budget refills itself. Set PriorityDecayHalfLife=0, and "
            "PriorityUsageResetPeriod to NONE, MONTHLY, QUARTERLY or YEARLY. Both also change fair share. "
            "To keep the decay, make the budget a grant: give it from or until."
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
        sum(map(bool, (hourly.cpu, hourly.memory, any(hourly.gpus.values())))) > 1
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


def grant_qos(cluster: BudgetCluster, name: str) -> Set[str]:
    """Return the QOS that apply to the jobs of a grant."""
    return {name, *(partition.qos for partition in cluster.config.partitions if partition.qos)}


def qos_problems(
    cluster: BudgetCluster, names: Set[str], account: str, tres: str, priced: Collection[str] = ()
) -> Iterator[Problem]:
    """`priced` has the QOS that have a factor in the prices."""
    for name in sorted(names & cluster.database.qos.keys() - {cluster.database.grant_qos(account)}):
        values = cluster.database.qos[name]
        start = f'Jobs of account "{account}" can run with the QOS "{name}", whose'
        if f"grp_tres_mins.{tres}" in values:
            yield Problem("qos", f"{start} GrpTRESMins for {tres} replaces the budget. Set it to {tres}=-1.")
        if values.get("usage_factor") == "0" and name not in priced:
            yield Problem("qos", f"{start} UsageFactor of 0 makes them free. Set UsageFactor to 1.")


def warnings(cluster: BudgetCluster, pricing: Pricing, qos: Set[str]) -> Iterator[str]:
    """Yield warnings that do not prevent the budget from being enforced."""
    if kills_jobs(cluster.config):
        yield "AccountingStorageEnforce lacks safe, so Slurm kills running jobs when a budget is used up."
    unlimited = ", ".join(partition.name for partition in cluster.config.partitions if not partition.limits_time)
    if unlimited and is_safe(cluster.config):
        yield f"Set DefaultTime in {unlimited}. A job without --time is unlimited there, so it never fits a budget."
    if overtime(cluster.config):
        yield overtime_text(overtime(cluster.config))
    for name in sorted(qos & cluster.database.qos.keys() - pricing.factors.qos.keys()):
        factor = cluster.database.qos[name].get("usage_factor", "0")
        if factor != "0":
            yield (
                f'The QOS "{name}" has a UsageFactor, so Slurm counts {factor} times the cost of its jobs. '
                "Give it the same factor in slurm_rates.qos, or a budget is right only when it has just been set."
            )
    if pricing.tres == "billing":
        yield from underrated_gpus(cluster.config)


def underrated_gpus(config: BudgetConfig) -> Iterator[str]:
    for partition in config.partitions:
        types = ", ".join(underrated_types(partition.weights))
        if types:
            yield (
                f'In partition "{partition.name}", a job that requests no GPU type is admitted at a lower price than '
                f"that of {types}, so the job can exceed the budget."
            )
