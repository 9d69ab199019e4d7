"""Slurm's tree of accounts."""

import difflib
from typing import AbstractSet, Dict, FrozenSet, Iterator, List, Mapping, Optional, Sequence

from ..._errors import InputError
from ..client import SlurmClient

ROOT = "root"


def read_parents(slurm: SlurmClient, cluster: str, deleted: bool = False) -> Dict[str, str]:
    """Each account's parent. That of root is empty."""
    # The empty user leaves out the users' associations, which are most of the time that this takes.
    what = ["association", f"cluster={cluster}", "user=", "woplimits", *["withdeleted"] * deleted]
    return {row[0]: row[1] for row in slurm.show(what, ["Account", "ParentName"])}


class Tree:
    """An account that it does not have stands right under root."""

    def __init__(self, parents: Mapping[str, str]) -> None:
        self.parents = parents

    def line(self, account: str) -> List[str]:
        """The account and those above it, up to root."""
        line = [account]
        while line[-1] != ROOT:
            parent = self.parents.get(line[-1])
            line.append(parent if parent and parent not in line else ROOT)
        return line

    def branches(self, names: Sequence[str]) -> Optional[FrozenSet[str]]:
        """These accounts and all under them. None is every account."""
        by_lower_case = {account.lower(): account for account in self.parents}
        tops = set()
        for name in names:
            if name.lower() not in by_lower_case:
                near = "".join(f" Did you mean {one}?" for one in difflib.get_close_matches(name, self.parents, 1))
                raise InputError(f'There is no account "{name[:80]}" in this cluster\'s tree.{near}')
            tops.add(by_lower_case[name.lower()])
        if not tops or ROOT in tops:
            return None
        return frozenset(account for account in self.parents if tops.intersection(self.line(account)))

    def parent_within(self, account: str, branch: Optional[AbstractSet[str]]) -> Optional[str]:
        return next((parent for parent in self.line(account)[1:2] if branch is None or parent in branch), None)

    def in_order(self, accounts: AbstractSet[str]) -> Iterator[str]:
        """Each before those under it, and else by name."""
        return iter(sorted(accounts, key=lambda account: self.line(account)[::-1]))
