"""Find the accounts that were moved into or out of a budget since its note was written.

Slurm computes an account's counter from its current sub-accounts, so a moved account takes its usage along.
"""

from typing import Dict, Iterable, List, Mapping, NamedTuple, Set

from ..accounts.budget_note import BudgetNote
from ..accounts.transactions import Creation
from .cluster import BudgetCluster


class Subtree(NamedTuple):
    accounts: Set[str]  # the budget's account, the accounts in its note, and accounts created under any of these
    # The root of each moved subtree: 1 to add its counter to the budget's counter, -1 to subtract it.
    moved: Dict[str, int]


def subtree_of(cluster: BudgetCluster, account: str, note: BudgetNote, created: Mapping[str, Creation]) -> Subtree:
    present = {account, *cluster.sub_accounts(account)}
    if note.under is None:
        return Subtree(present, {})
    # An account that was removed and created again belongs to the budget only if it was created under the budget.
    own = {account, *(name for name in note.under if name not in created or created[name].time <= note.since)}
    added = {name: creation.parent for name, creation in created.items() if creation.time >= note.since}
    while any(parent in own and name not in own for name, parent in added.items()):
        own.update([name for name, parent in added.items() if parent in own])
    if own == present:
        return Subtree(own, {})

    def difference(name: str) -> int:
        return (name in own) - (name in present)

    signs = {name: difference(name) - difference(parent) for name, parent in cluster.database.parents.items()}
    return Subtree(own, {name: sign for name, sign in sorted(signs.items()) if sign})


def budgets_by_account(subtrees: Mapping[str, Iterable[str]]) -> Dict[str, List[str]]:
    """Map each account to the budgets that its jobs are charged to."""
    owners: Dict[str, List[str]] = {}
    for budget, accounts in subtrees.items():
        for name in accounts:
            owners.setdefault(name, []).append(budget)
    return owners
