"""A step of the role accounting on the control node."""

DOCUMENTATION = r"""
name: _accounting_plan
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Sort accounts, QOS and budgets into tasks (internal)
description:
  - Used by the role C(hpcops.cluster.accounting), and no part of the public interface.
options:
  _input: {description: The cluster's variables by name., type: dict, required: true}
  check_mode: {description: Whether the play is in check mode., type: bool, default: false}
  only: {description: One budget to set in place of those that are declared., type: dict}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.accounting
"""

RETURN = r"""
_value:
  description: The options of each task.
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._accounting.tasks import accounting_plan
from ..plugin_utils._filters import as_filter


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_accounting_plan": as_filter(accounting_plan)}
