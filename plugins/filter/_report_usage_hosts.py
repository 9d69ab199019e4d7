"""Which hosts the role report asks for usage."""

DOCUMENTATION = r"""
name: _report_usage_hosts
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Pick one host for each cluster that answered (internal)
description:
  - Used by the role C(hpcops.cluster.report). Not part of the public interface.
options:
  _input:
    description: The play's hosts.
    type: list
    elements: str
    required: true
  hostvars: {description: Ansible's variable of that name., type: dict, required: true}
"""

RETURN = r"""
_value:
  description: The first host of each cluster that returned facts.
  type: list
  elements: str
"""

from collections.abc import Callable, Mapping

from ..plugin_utils._report.sources import clusters_of


def usage_hosts(hosts: list[str], hostvars: Mapping[str, Mapping[str, object]]) -> list[str]:
    return [cluster.host for cluster in clusters_of(hosts, hostvars) if cluster.slurm.data is not None]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"_report_usage_hosts": usage_hosts}
