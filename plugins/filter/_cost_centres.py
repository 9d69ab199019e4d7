"""The cost centres in slurm_accounts."""

DOCUMENTATION = r"""
name: _cost_centres
author: The hpcops.cluster maintainers
version_added: 0.3.0
short_description: Map each account to its cost centre (internal)
description:
  - Used by the role C(hpcops.cluster.report). Not part of the public interface.
options:
  _input: {description: The variable C(slurm_accounts)., type: list, elements: raw, required: true}
"""

RETURN = r"""
_value:
  description: The C(cost_centre) of each account that has one.
  type: dict
"""

from collections.abc import Callable

from ..plugin_utils._accounting.entries import cost_centres
from ..plugin_utils._filters import as_filter


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"_cost_centres": as_filter(cost_centres)}
