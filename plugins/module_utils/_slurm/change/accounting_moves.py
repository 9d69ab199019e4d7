"""Refuses a change that separates the cluster from its accounts and their history."""

from typing import List, Set

from .difference import Change
from .primary import Primary


def accounting_refusals(primary: Primary, change: Change) -> List[str]:
    """If the controller's slurm.conf is missing or broken, the identity on the hosts says where the accounts are."""
    old, after = change.olds[0], change.new.conf.slurmdbd_hosts
    before = old.conf.slurmdbd_hosts if old else change.plan.slurmdbd_hosts
    if not before or (after and after[0] in before):
        return []
    if not after:
        return [
            f"The cluster keeps its accounts and their history with slurmdbd on {before[0]}, and the inventory has no "
            "accounting. Put that host in slurm_database, unless you mean to turn accounting off."
        ]
    if any(_addresses(primary, after[0]) & _addresses(primary, name) for name in before):
        return []
    return [
        f"slurmdbd would move from {before[0]} to {after[0]}, which leaves the accounts and their history behind. "
        'Correct slurm_database. Or first copy the database, as in the section "Moving the database" of '
        "docs/installing.md."
    ]


def _addresses(primary: Primary, name: str) -> Set[str]:
    """A loopback address and the controller's own name stand for the same host."""
    found = primary.network.addresses(name)
    is_local = name == "localhost" or any(address == "::1" or address.startswith("127.") for address in found)
    return found | primary.network.addresses(primary.options.name) if is_local else found
