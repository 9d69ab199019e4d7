"""Slurm's tree of accounts."""

from typing import AbstractSet, Dict, FrozenSet, Iterable, Iterator, List, Mapping, Optional, Sequence, Set

from ..._errors import InputError
from ..._wording import did_you_mean
from ..client import SlurmClient

ROOT = "root"


def read_parents(slurm: SlurmClient, cluster: str, deleted: bool = False) -> Dict[str, str]:
    """Return each account's parent. The parent of root is an empty string."""
    # "user=" leaves out the user associations, which would take most of the query's time.
    what = ["association", f"cluster={cluster}", "user=", "woplimits"]
    if deleted:
        what.append("withdeleted")
    return {row[0]: row[1] for row in slurm.show(what, ["Account", "ParentName"])}


class Tree:
    """An account that is not in the tree is treated as a direct child of root."""

    def __init__(self, parents: Mapping[str, str]) -> None:
        self.parents = parents

    def ancestry(self, account: str) -> List[str]:
        """Return the account and its ancestors, up to root."""
        ancestry = [account]
        while ancestry[-1] != ROOT:
            parent = self.parents.get(ancestry[-1])
            ancestry.append(parent if parent and parent not in ancestry else ROOT)
        return ancestry

    def branches(self, names: Sequence[str]) -> Optional[FrozenSet[str]]:
        """Return these accounts and all their sub-accounts. None means every account."""
        by_lower_case = {account.lower(): account for account in self.parents}
        tops = set()
        for name in names:
            if name.lower() not in by_lower_case:
                near = did_you_mean(name, self.parents)
                raise InputError(f'There is no account "{name[:80]}" in this cluster\'s tree.{near}')
            tops.add(by_lower_case[name.lower()])
        if not tops or ROOT in tops:
            return None
        return frozenset(account for account in self.parents if tops.intersection(self.ancestry(account)))

    def parent_within(self, account: str, branch: Optional[AbstractSet[str]]) -> Optional[str]:
        return next((parent for parent in self.ancestry(account)[1:2] if branch is None or parent in branch), None)

    def in_order(self, accounts: AbstractSet[str]) -> Iterator[str]:
        """Sort the accounts depth-first, and siblings by name."""
        return iter(sorted(accounts, key=lambda account: self.ancestry(account)[::-1]))

    def departments(self) -> Set[str]:
        return set(self.parents.values()) - {"", ROOT}

    def including(self, accounts: Iterable[str], other: "Tree") -> "Tree":
        """Add those accounts that this tree lacks, each under the parent that it has in `other`."""
        lines = {name for account in accounts for name in other.ancestry(account)}
        return Tree({**{name: parent for name, parent in other.parents.items() if name in lines}, **self.parents})
