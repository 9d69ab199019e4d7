"""Turns a failed maintenance task into a node's drain reason."""

DOCUMENTATION = r"""
name: _failure_cause
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Summarize a failed task as a drain reason (internal)
description:
  - Used by the role C(hpcops.cluster.maintenance). Not part of the public interface.
positional: task
options:
  _input: {description: The task's result., type: dict, required: true}
  task:
    description:
      - The task, as C(ansible_failed_task) has it.
      - Its variable C(__maintenance_cause) selects the part of the result to show, and is V(message), V(output) or
        V(reboot). Without that variable, only the task's name is shown.
    type: dict
    required: true
"""

RETURN = r"""
_value:
  description: The reason for which the node stays drained.
  type: str
"""

from collections.abc import Callable, Mapping
from typing import Any


def failure_cause(result: Mapping[str, Any], task: Mapping[str, Any]) -> str:
    """Every user can read a drain reason, so for a site's own task show only the name and never the output."""
    cause = task.get("vars", {}).get("__maintenance_cause")
    if cause == "output":
        lines = (result.get("stderr", "").strip() or result.get("stdout", "").strip()).splitlines()
        return f"health check failed: {lines[-1] if lines else 'exit status ' + str(result.get('rc'))}"
    if cause == "message" and result.get("msg"):
        return str(result["msg"])
    if cause == "reboot":
        return "did not come back from its reboot within maintenance_reboot_timeout"
    return f'task "{task["name"]}" failed' if task.get("name") else "a task failed"


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_failure_cause": failure_cause}
