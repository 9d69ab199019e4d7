"""Internal to the maintenance role: a failed task as a node's reason."""

DOCUMENTATION = r"""
name: _failure_cause
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Put a failed task into a few words (internal)
description:
  - Used by the role C(hpcops.cluster.maintenance), and no part of the public interface.
positional: task
options:
  _input: {description: The task's result., type: dict, required: true}
  task: {description: The task's name., type: str, required: true}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.maintenance
"""

RETURN = r"""
_value:
  description: The reason for which the node stays drained.
  type: str
"""

from collections.abc import Callable, Mapping
from typing import Any

# Every user of the cluster can read a reason, so a site's own task gives only its name, and never its output.
_SITE_CHECK = "Run the site's check"
_OWN_CHECKS = (
    "Discover the hardware",
    "Check the hardware, and that slurmd has registered",
    "Record the update, and confirm that the node is still drained and empty",
)


def failure_cause(result: Mapping[str, Any], task: str) -> str:
    if task == _SITE_CHECK:
        lines = (result.get("stderr", "").strip() or result.get("stdout", "").strip()).splitlines()
        return f"health check failed: {lines[-1] if lines else 'exit status ' + str(result.get('rc'))}"
    if task in _OWN_CHECKS and result.get("msg"):
        return str(result["msg"])
    if task == "Reboot":
        return "did not come back from its reboot"
    return f'task "{task}" failed' if task else "a task failed"


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_failure_cause": failure_cause}
