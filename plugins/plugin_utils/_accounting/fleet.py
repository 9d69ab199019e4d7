"""Decide which prices must be looked up for a ParallelCluster."""

import base64
import os
from collections.abc import Mapping
from typing import TypedDict

from ...module_utils._aws import fleet
from ...module_utils._errors import InputError


class PriceLookup(TypedDict):
    """Options of the module ec2_price_info."""

    instance_types: list[str]
    region: str | None


def price_lookup(
    path: str,
    prices: Mapping[str, object],
    region: str | None,
    fleet_file: Mapping[str, str],
    region_file: Mapping[str, str],
) -> PriceLookup:
    """`fleet_file` and `region_file` are results of the slurp module."""
    if "content" not in fleet_file:
        raise InputError(f"Cannot read {path}: {fleet_file.get('msg')}. Check slurm_budget_fleet_config.")
    types = fleet.unpriced_types(fleet.parse_fleet(base64.b64decode(fleet_file["content"]), path), prices)
    if types and not region:
        region_path = os.path.join(os.path.dirname(path), fleet.REGION_FILE)
        region = fleet.parse_region(base64.b64decode(region_file.get("content", "")), region_path)
    return {"instance_types": types, "region": region}
