"""Which of the inventory's hosts have which role in the cluster. Every playbook that writes reads the groups here."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from ..module_utils._errors import InputError, RefusedError
from ..module_utils._hostlist import fold

RETIRED = "slurm_retired"
Groups = Mapping[str, Sequence[str]]


class ClusterLayout:
    """The hosts by inventory name, without the retired ones. A group is read only when it is needed."""

    def __init__(self, groups: Groups) -> None:
        self._groups = groups

    @cached_property
    def primary(self) -> str:
        if not self._groups.get("slurm_controller"):
            raise InputError("The group slurm_controller is empty. Put the host that runs slurmctld in it.")
        return str(self._groups["slurm_controller"][0])

    @cached_property
    def retired(self) -> frozenset[str]:
        return frozenset(map(str, self._groups.get(RETIRED, ())))

    @cached_property
    def controllers(self) -> list[str]:
        """The primary controller comes first."""
        self.check_retired()
        return list(dict.fromkeys([self.primary, *self.members("slurm_controller")]))

    @cached_property
    def databases(self) -> list[str]:
        """The hosts that run slurmdbd. The primary slurmdbd comes first."""
        self.check_retired()
        return self.members("slurm_database")

    @cached_property
    def servers(self) -> list[str]:
        """The controllers and the database hosts."""
        return list(dict.fromkeys([*self.controllers, *self.databases]))

    @cached_property
    def nodes(self) -> list[str]:
        return self.members("slurm_compute")

    def members(self, *groups: str) -> list[str]:
        names = dict.fromkeys(str(name) for group in groups for name in self._groups.get(group, ()))
        return [name for name in names if name not in self.retired]

    def check_retired(self) -> None:
        """Raise if the cluster would be left without its primary controller or its database."""
        if self.retired.intersection(self._groups.get("slurm_controller", ())[:1]):
            raise RefusedError(
                f"Nothing was changed. {self.primary} is in {RETIRED}, and is the primary controller. Put another "
                "controller first in slurm_controller and run site.yml; retire this one after that."
            )
        if (databases := self._groups.get("slurm_database")) and self.retired.issuperset(databases):
            raise RefusedError(
                f"Nothing was changed. {fold(databases)} is in {RETIRED}, and slurm_database has no other host. "
                "Move the accounting database to another host first."
            )

    def check_cluster_names(self, hostvars: Mapping[str, Mapping[str, Any]]) -> None:
        """Raise if the inventory gives the controllers different cluster names."""
        if len(self.controllers) > 1:
            names = {host: str(hostvars[host].get("slurm_cluster_name") or "") for host in self.controllers}
            refuse_other_clusters(names, "slurm_cluster_name is")


def other_cluster_refusals(cluster_names: Mapping[str, str], source: str) -> list[str]:
    """`cluster_names` has the name that each controller gives its cluster, or an empty one. The primary comes first."""
    named = [(host, name.lower()) for host, name in cluster_names.items() if name]
    return [
        f"The group slurm_controller has the controllers of several clusters: {source} {named[0][1]} on {named[0][0]}, "
        f"and {name} on {host}. This playbook changes one cluster, and would treat {host} as a backup controller. "
        "Give each cluster an inventory of its own."
        for host, name in named[1:]
        if name != named[0][1]
    ]


def refuse_other_clusters(cluster_names: Mapping[str, str], source: str) -> None:
    if refusals := other_cluster_refusals(cluster_names, source):
        raise RefusedError(f"Nothing was changed. {refusals[0]}")
