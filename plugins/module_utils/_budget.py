"""Set budgets. This is the only module that combines Slurm with the prices from AWS."""

from fractions import Fraction
from typing import Mapping, NamedTuple, Optional, Sequence, Tuple

from ._aws import fleet
from ._aws.prices import fetch_prices
from ._errors import RefusedError
from ._rates import parse_rates
from ._slurm.budget.apply import apply
from ._slurm.budget.audit import audited
from ._slurm.budget.cluster import read_cluster
from ._slurm.budget.config import ClusterSetup, live_setup
from ._slurm.budget.limits import BudgetPlan, earlier_starts, make_plan
from ._slurm.budget.pricing import Pricing, from_cpu_prices, from_rates
from ._slurm.budget.repricing import earlier_spending, reprice
from ._slurm.budget.request import BudgetRequest, check_has_prices
from ._slurm.budget.stored import readable_notes
from ._slurm.budget.weights import parse_unit
from ._slurm.client import SlurmClient


class PriceOptions(NamedTuple):
    """The price options of the module slurm_budget, under the same names."""

    rates: Optional[Mapping[str, object]]
    fleet_config: Optional[str]
    prices: Optional[Mapping[str, object]]
    region: Optional[str]
    endpoint_url: Optional[str]
    unit: object
    timeout: int


def set_budgets(
    slurm: SlurmClient, requests: Sequence[BudgetRequest], prices: PriceOptions, check_mode: bool
) -> Tuple[BudgetPlan, Optional[Pricing]]:
    check_has_prices(requests, prices.rates or prices.fleet_config)
    settings = slurm.settings()
    if not settings.has_slurmdbd:
        raise RefusedError(
            "Slurm does not use slurmdbd here, so it cannot enforce a budget. Set up slurmdbd, with "
            "AccountingStorageType=accounting_storage/slurmdbd. site.yml does this for a host in slurm_database."
        )
    setup = live_setup(slurm, settings)
    pricing = find_pricing(requests, prices, setup)
    accounts = [request.account for request in requests]
    cluster = read_cluster(slurm, settings.get("ClusterName") or "", setup.config, accounts)
    notes = readable_notes(cluster.database, [request.account for request in requests if request.amount is not None])
    cluster = audited(slurm, cluster, notes, pricing)
    repricings = reprice(slurm, cluster, notes, pricing) if pricing else {}
    earlier = earlier_spending(slurm, cluster, earlier_starts(cluster, requests, pricing), pricing) if pricing else {}
    plan = make_plan(cluster, requests, pricing, check_mode, repricings, earlier)
    if not check_mode:
        apply(slurm, cluster, plan.changes)
    return plan, pricing


def find_pricing(requests: Sequence[BudgetRequest], prices: PriceOptions, setup: ClusterSetup) -> Optional[Pricing]:
    """Return the pricing, or None if budgets are only removed."""
    wanted = [request for request in requests if request.amount is not None]
    if not wanted:
        return None
    unit = parse_unit(prices.unit, "unit")
    if prices.fleet_config:
        return _fleet_pricing(setup, prices.fleet_config, prices, unit, wanted[0].currency)
    return from_rates(parse_rates(prices.rates), setup.gpu_types(), unit, setup.shares())


def _fleet_pricing(
    setup: ClusterSetup, path: str, options: PriceOptions, unit: Fraction, currency: Optional[str]
) -> Pricing:
    """`currency` is used if the prices do not name a currency."""
    resources = fleet.read_fleet(path)
    given = dict(options.prices or {})
    missing = fleet.unpriced_types(resources, given)
    if missing:
        fetched = fetch_prices(
            missing, options.region or fleet.read_region(path), options.endpoint_url, options.timeout
        )
        given.update((name, price.as_dict()) for name, price in fetched.items())
    prices, named_currency = fleet.parse_prices(given, resources)
    by_partition, warnings = fleet.cpu_prices(resources, prices, setup.cpus())
    return from_cpu_prices(named_currency or currency or "USD", by_partition, unit, warnings)
