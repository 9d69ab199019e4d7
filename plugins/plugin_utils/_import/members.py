"""Describes a set of Slurm hosts by inventory groups where possible, and by host names otherwise."""

from collections.abc import Collection, Mapping, Sequence

from ...module_utils._hostlist import natural_key
from .._planning.hosts import GROUPS


class Members:
    def __init__(self, groups: Mapping[str, Sequence[str]]) -> None:
        self.all = {host for group in GROUPS for host in groups.get(group, ())}
        others = sorted(groups.keys() - {*GROUPS, "all", "ungrouped"}, key=lambda name: (-len(groups[name]), name))
        self.groups = {name: self.all.intersection(groups.get(name, ())) for name in (*GROUPS, *others)}

    def targets_for(self, hosts: Collection[str], excluded: Collection[str]) -> list[str]:
        """Return group and host names that cover `hosts` and none of `excluded`. Other hosts may be covered too."""
        targets, remaining, excluded = [], set(hosts), set(excluded)
        for name, members in self.groups.items():
            # A site-defined group that matches only one host is probably a coincidence.
            min_hosts = 1 if name in GROUPS else 2
            if len(members & remaining) >= min_hosts and members.isdisjoint(excluded):
                targets.append(name)
                remaining -= members
        return targets + sorted(remaining, key=natural_key)

    def covers_all(self, targets: Sequence[str]) -> bool:
        return self.all <= {host for target in targets for host in self.groups.get(target, [target])}
