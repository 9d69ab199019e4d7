"""The role slurm's one step on the control node."""

DOCUMENTATION = r"""
name: _slurm_plan
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Work out a cluster's configuration (internal)
description:
  - Used by the role C(hpcops.cluster.slurm), and no part of the public interface.
options:
  _input:
    description: The cluster's C(slurm_*) variables.
    type: dict
    required: true
  hostvars: {description: Ansible's variable of that name., type: dict, required: true}
  groups: {description: Ansible's variable of that name., type: dict, required: true}
  limit: {description: The play's hosts., type: list, elements: str, required: true}
  controller: {description: The survey of the primary controller., type: dict, required: true}
  munge_key: {description: The supplied munge key in base64., type: str, default: ""}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.slurm
"""

RETURN = r"""
_value:
  description: The files, the hardware to remember, warnings, and what each later step needs; or only C(error).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..module_utils._errors import ClusterError
from ..plugin_utils._hostvars import reading_many_hosts
from ..plugin_utils._planning.planner import plan


def slurm_plan(variables: Any, **context: Any) -> dict[str, Any]:
    """A refusal is returned, since Ansible buries a filter's error under the template that called it."""
    try:
        with reading_many_hosts():
            return plan(variables, **context)
    except ClusterError as error:
        return {"error": str(error)}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_slurm_plan": slurm_plan}
