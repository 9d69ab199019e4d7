"""Setting budgets: the one place where Slurm meets the prices from AWS."""

from typing import Any, List, Mapping, Optional, Sequence, Tuple

from ._aws import fleet
from ._aws.prices import fetch_prices
from ._errors import InputError, RefusedError
from ._rates import parse_rates
from ._runner import Runner
from ._slurm.budget.apply import apply
from ._slurm.budget.cluster import read_cluster
from ._slurm.budget.plan import Plan, make_plan
from ._slurm.budget.pricing import Pricing, from_cpu_prices, from_rates
from ._slurm.budget.request import Request, parse_requests
from ._slurm.budget.weights import parse_unit
from ._slurm.nodes import read_nodes
from ._slurm.partitions import read_partitions
from ._slurm.settings import read_settings


def set_budgets(runner: Runner, options: Mapping[str, Any], check_mode: bool) -> Tuple[Plan, Optional[Pricing]]:
    """`options` are those of slurm_budget."""
    requests = parse_requests(options)
    wanted = [request for request in requests if request.amount is not None]
    if wanted and not (options["rates"] or options["fleet_config"]):
        raise InputError("A budget needs prices. Give rates (slurm_rates) or fleet_config (slurm_budget_fleet_config).")
    settings = read_settings(runner)
    if not settings.has_slurmdbd:
        raise RefusedError(
            "Slurm keeps no accounts here, so it can enforce no budget. Set up slurmdbd, with "
            "AccountingStorageType=accounting_storage/slurmdbd; site.yml does for a host in slurm_database."
        )
    pricing = _pricing(runner, options, wanted) if wanted else None
    cluster = read_cluster(runner, settings, [request.account for request in requests])
    plan = make_plan(cluster, requests, pricing, check_mode)
    if not check_mode:
        apply(runner, cluster, plan.steps)
    return plan, pricing


def _pricing(runner: Runner, options: Mapping[str, Any], requests: Sequence[Request]) -> Pricing:
    unit = parse_unit(options["unit"], "unit")
    partitions: List[str] = [partition.name for partition in read_partitions(runner)]
    if options["rates"]:
        return from_rates(parse_rates(options["rates"]), partitions, read_nodes(runner), unit)
    resources = fleet.read_fleet(options["fleet_config"])
    given = dict(options["prices"] or {})
    missing = fleet.unpriced_types(resources, given)
    if missing:
        region = options["region"] or fleet.read_region(options["fleet_config"])
        fetched = fetch_prices(missing, region, options["endpoint_url"], options["timeout"])
        given.update((name, price.as_dict()) for name, price in fetched.items())
    prices, currency = fleet.parse_prices(given, resources)
    nodes = [fleet.Node(node.name, node.cpus, node.partitions) for node in read_nodes(runner)]
    by_partition, warnings = fleet.cpu_prices(resources, prices, nodes, partitions)
    return from_cpu_prices(currency or requests[0].currency or "USD", by_partition, unit, warnings)
