"""The nodes that the health check has drained, and whether it still runs."""

import os
import re
from typing import Dict, Iterable, Optional

from .._hostlist import natural_key
from .nodes import Node
from .settings import Settings

# The standalone health check program repeats these constants.
PROGRAM = "hpcops-health-check"
OWNER = "health check"
# Where the program's wrapper looks for Python. slurmd gives it no PATH, and EL8 may have only platform-python.
PYTHONS = (
    *("/usr/bin/python3", "/usr/libexec/platform-python", "/usr/local/bin/python3"),
    *("/usr/bin/python3.[6-9]", "/usr/bin/python3.[1-9][0-9]"),
)
# The health check's reason has no brackets, and comes before our other reasons. Slurm may append a remark.
_REASON = re.compile(rf"([^\[\]]*) \[{OWNER}\](?:; | : |\Z)")


def fault_of(node: Node) -> Optional[str]:
    """Return the fault that the node is drained for. DRAIN is checked because 24.11 keeps a resumed node's reason."""
    found = _REASON.match(node.reason or "") if "DRAIN" in node.flags else None
    return found.group(1) if found else None


def is_enabled(settings: Settings) -> bool:
    has_interval = not (settings.get("HealthCheckInterval") or "0").startswith("0")
    return has_interval and os.path.basename(settings.get("HealthCheckProgram") or "") == PROGRAM


def summarise_health(nodes: Iterable[Node], settings: Settings) -> Dict[str, object]:
    drained = sorted(filter(fault_of, nodes), key=lambda node: natural_key(node.name))
    return {
        "enabled": is_enabled(settings),
        "drained": len(drained),
        "nodes": [{"name": node.name, "fault": fault_of(node), "time": node.reason_time} for node in drained],
    }
