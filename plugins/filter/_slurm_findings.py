"""Many hosts' findings as one message."""

DOCUMENTATION = r"""
name: _slurm_findings
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Join the hosts' findings into one message (internal)
description:
  - Used by the role C(hpcops.cluster.slurm), and no part of the public interface.
options:
  _input: {description: The hosts., type: list, elements: str, required: true}
  hostvars: {description: Ansible's variable of that name., type: dict, required: true}
  variable: {description: The registered result on each host., type: str, required: true}
  key: {description: Its list of findings., type: str, required: true}
  more: {description: Further findings by host., type: dict}
"""

EXAMPLES = r"""
- name: The role calls it
  ansible.builtin.import_role:
    name: hpcops.cluster.slurm
"""

RETURN = r"""
_value:
  description: Each finding once, after the hosts that have it. Empty if there is none.
  type: str
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..plugin_utils._planning.preflight import by_finding


def slurm_findings(
    hosts: Iterable[str],
    hostvars: Mapping[str, Mapping[str, Any]],
    variable: str,
    key: str,
    more: Mapping[str, Sequence[str]] | None = None,
) -> str:
    found = [(host, hostvars[host].get(variable, {}).get(key, ())) for host in hosts]
    return " ".join(by_finding([*found, *(more or {}).items()]))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_slurm_findings": slurm_findings}
