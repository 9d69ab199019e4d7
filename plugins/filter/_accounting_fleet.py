"""Lists the instance types whose prices the accounting role must look up."""

DOCUMENTATION = r"""
name: _accounting_fleet
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Find the instance types and region of a ParallelCluster (internal)
description:
  - Used by the role C(hpcops.cluster.accounting). Not part of the public interface.
options:
  _input: {description: The path of C(fleet-config.json)., type: str, required: true}
  prices: {description: The prices that need no look-up., type: dict, required: true}
  region: {description: The region if it is given., type: str, required: true}
  fleet_file: {description: The result of slurp for C(fleet-config.json)., type: dict, required: true}
  region_file: {description: The result of slurp for the file that names the region., type: dict, required: true}
"""

RETURN = r"""
_value:
  description: The C(instance_types) that have no price yet, and the C(region).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._accounting.fleet import price_lookup
from ..plugin_utils._filters import as_filter


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_accounting_fleet": as_filter(price_lookup)}
