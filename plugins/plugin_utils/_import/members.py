"""Naming some of the Slurm hosts as an inventory would: by groups where they fit, and else one by one."""

from collections.abc import Collection, Mapping, Sequence

from ...module_utils._hostlist import natural_key
from .._planning.hosts import GROUPS


class Members:
    def __init__(self, groups: Mapping[str, Sequence[str]]) -> None:
        self.all = {host for group in GROUPS for host in groups.get(group, ())}
        others = sorted(groups.keys() - {*GROUPS, "all", "ungrouped"}, key=lambda name: (-len(groups[name]), name))
        self.groups = {name: self.all.intersection(groups.get(name, ())) for name in (*GROUPS, *others)}

    def naming(self, hosts: Collection[str], others: Collection[str]) -> list[str]:
        """Words for all of `hosts` and none of `others`. A host that is in neither goes with its group."""
        words, left, others = [], set(hosts), set(others)
        for name, members in self.groups.items():
            # That a group of the site's fits one host is chance.
            if len(members & left) > (name not in GROUPS) and members.isdisjoint(others):
                words.append(name)
                left -= members
        return words + sorted(left, key=natural_key)

    def are_all(self, words: Sequence[str]) -> bool:
        return self.all <= {host for word in words for host in self.groups.get(word, [word])}
