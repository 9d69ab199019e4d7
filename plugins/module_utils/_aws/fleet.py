"""Read AWS ParallelCluster's fleet-config.json, and derive the price of a CPU in each partition."""

import json
import os
import re
from decimal import Decimal
from fractions import Fraction
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from .._errors import InputError
from .._files import read_bytes
from .._rates import money

# ParallelCluster keeps this file next to fleet-config.json, which does not name the region.
REGION_FILE = "parallelcluster_clustermgtd.conf"


class ComputeResource(NamedTuple):
    queue: str
    name: str
    capacity_type: str
    instance_types: List[str]
    max_price: Optional[Decimal]

    @property
    def label(self) -> str:
        return f"{self.queue}/{self.name}"


def read_fleet(path: str) -> List[ComputeResource]:
    return parse_fleet(read_bytes(path, limit_mib=16), path)


def parse_fleet(data: bytes, path: str) -> List[ComputeResource]:
    try:
        queues = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. Give ParallelCluster's fleet-config.json.") from error
    resources = []
    where = "its top level"
    try:
        for queue, entries in queues.items():
            where = f'the queue "{queue}"'
            for name, entry in entries.items():
                where = f"{queue}/{name}"
                types = [instance["InstanceType"].strip() for instance in entry["Instances"]]
                if not types:
                    raise KeyError("Instances")
                cap = (
                    None if entry.get("MaxPrice") is None else money(entry["MaxPrice"], f"{path}: MaxPrice of {where}")
                )
                capacity = entry.get("CapacityType", "on-demand").strip().lower()
                resources.append(ComputeResource(queue, name, capacity, types, cap))
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not a valid fleet-config.json at {where}. The file must map each queue to its compute "
            "resources, and each compute resource must have Instances with an InstanceType."
        ) from error
    if not resources:
        raise InputError(f"{path} has no compute resources. Give ParallelCluster's fleet-config.json.")
    return resources


def read_region(fleet_path: str) -> str:
    path = os.path.join(os.path.dirname(fleet_path), REGION_FILE)
    return parse_region(read_bytes(path, limit_mib=1) if os.path.exists(path) else b"", path)


def parse_region(data: bytes, path: str) -> str:
    match = re.search(rb"^\s*region *= *([a-z0-9-]+)\s*$", data, re.MULTILINE)
    if not match:
        raise InputError(f"{path} does not name the cluster's region. Set region (slurm_budget_region).")
    return match.group(1).decode()


def unpriced_types(resources: Sequence[ComputeResource], given: Mapping[str, object]) -> List[str]:
    types = {name for resource in resources if resource.label not in given for name in resource.instance_types}
    return sorted(types - given.keys())


def parse_prices(
    given: Mapping[str, object], resources: Sequence[ComputeResource]
) -> Tuple[Dict[str, Decimal], Optional[str]]:
    """Return the prices, and their currency if given. Each price is a number or an entry from ec2_price_info."""
    labels = [resource.label for resource in resources]
    prices = {}
    currencies = set()
    for name, entry in given.items():
        if "/" in name and name not in labels:
            raise InputError(f"prices names {name}, which is not in the fleet. The fleet has {', '.join(labels)}.")
        if isinstance(entry, Mapping):
            currencies.update([str(entry["currency"])] if entry.get("currency") else [])
            entry = entry.get("hourly")
        prices[name] = money(entry, f"The price of {name}")
    if len(currencies) > 1:
        raise InputError(f"The prices are in {' and '.join(sorted(currencies))}. Use one currency.")
    return prices, min(currencies, default=None)


def cpu_prices(
    resources: Sequence[ComputeResource], prices: Mapping[str, Decimal], partitions: Mapping[str, Mapping[str, int]]
) -> Tuple[Dict[str, Fraction], List[str]]:
    """Return the price of a CPU-hour in each partition, and any warnings.

    `partitions` has Slurm's CPU count for each node. The count is lower than the vCPUs if multithreading is off, or if
    a compute resource mixes instance types of different sizes.
    """
    # Queue and resource names may both contain hyphens, so a node name cannot be split into them.
    by_prefix = {f"{each.queue}-{kind}-{each.name}".lower(): each for each in resources for kind in ("st", "dy")}
    found: Dict[str, Set[Tuple[Fraction, str]]] = {name: set() for name in partitions}
    for name, nodes in partitions.items():
        for node, cpus in nodes.items():
            resource = by_prefix.get(node.rpartition("-")[0].lower())
            if resource:
                found[name].update((Fraction(price) / cpus, source) for source, price in _offers(resource, prices))
    if not any(found.values()):
        raise InputError(
            "None of Slurm's nodes is named after the fleet's queues. Give this cluster's fleet-config.json."
        )
    warnings = [
        f"{resource.label} uses {resource.capacity_type} capacity and is priced as on-demand"
        f"{', or at its MaxPrice if that is less' if resource.max_price else ''}. Give its own price in prices."
        for resource in resources
        if resource.capacity_type != "on-demand" and resource.label not in prices
    ]
    for name, offers in found.items():
        if len(dict(offers)) > 1:
            price, source = max(offers)
            warnings.append(
                f'Partition "{name}" mixes prices. All of its nodes are charged as the most expensive, {source}, '
                f"at {float(price):.6g} a CPU-hour."
            )
    return {name: max(dict(offers), default=Fraction(0)) for name, offers in found.items()}, warnings


def _offers(resource: ComputeResource, prices: Mapping[str, Decimal]) -> List[Tuple[str, Decimal]]:
    if resource.label in prices:
        return [(resource.label, prices[resource.label])]
    cap = resource.max_price if resource.capacity_type == "spot" else None
    return [(name, min(prices[name], cap or prices[name])) for name in resource.instance_types]
