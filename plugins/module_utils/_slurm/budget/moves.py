"""Which accounts have come under a budget, or left it, since its note was written.

Slurm adds up an account's counter from those that are under it now, so a move takes what was spent along.
"""

from typing import Dict, Iterable, List, Mapping, NamedTuple, Set

from ..accounts.budget_note import BudgetNote
from ..accounts.transactions import Creation
from .cluster import Cluster


class Branch(NamedTuple):
    accounts: Set[str]  # whose jobs are the budget's: its own, those in its note, and those added under either
    # The top of each part that has moved: 1 if its counter is missing from the budget's, and -1 if it is too much.
    moved: Dict[str, int]


def branch_of(cluster: Cluster, account: str, note: BudgetNote, created: Mapping[str, Creation]) -> Branch:
    present = {account, *cluster.below(account)}
    if note.under is None:
        return Branch(present, {})
    # One that was removed and added again is the budget's only if it was added under it.
    own = {account, *(name for name in note.under if name not in created or created[name].time <= note.since)}
    added = {name: creation.parent for name, creation in created.items() if creation.time >= note.since}
    while any(parent in own and name not in own for name, parent in added.items()):
        own.update([name for name, parent in added.items() if parent in own])
    if own == present:
        return Branch(own, {})

    def difference(name: str) -> int:
        return (name in own) - (name in present)

    signs = {name: difference(name) - difference(parent) for name, parent in cluster.database.parents.items()}
    return Branch(own, {name: sign for name, sign in sorted(signs.items()) if sign})


def owners_of(branches: Mapping[str, Iterable[str]]) -> Dict[str, List[str]]:
    """For each account, the budgets that its jobs count for."""
    owners: Dict[str, List[str]] = {}
    for budget, accounts in branches.items():
        for name in accounts:
            owners.setdefault(name, []).append(budget)
    return owners
