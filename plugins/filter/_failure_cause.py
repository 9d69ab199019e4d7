"""Internal to the maintenance role: a failed task as a node's reason."""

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
