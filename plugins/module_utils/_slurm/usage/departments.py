"""Places each account of a bill in its department and cost centre, and sums the departments."""

from decimal import Decimal
from typing import AbstractSet, Any, Dict, List, Mapping, Optional

from ..._errors import InputError
from ..._rates import Rates
from .amounts import Amount
from .ledger import Ledger
from .tree import Tree

Row = Dict[str, Any]


def parse_cost_centres(given: Optional[Mapping[object, object]]) -> Dict[str, str]:
    for account, value in (given or {}).items():
        if isinstance(value, bool) or not isinstance(value, (str, int)):
            raise InputError(f'The cost_centre of account "{account}" is {value!r}. Give it as text, in quotes.')
    return {str(account).strip().lower(): str(value).strip() for account, value in (given or {}).items()}


def cost_centre(account: str, tree: Tree, cost_centres: Mapping[str, str]) -> Optional[str]:
    """An account without a cost centre has that of the nearest account above it."""
    return next(filter(None, (cost_centres.get(name.lower()) for name in tree.ancestry(account))), None)


def add_departments(
    figures: Row,
    ledger: Ledger,
    rates: Optional[Rates],
    tree: Tree,
    branch: Optional[AbstractSet[str]],
    cost_centres: Mapping[str, str],
) -> None:
    """A department is an account that has sub-accounts. Its row sums the account and all its sub-accounts."""
    names = {name for name in tree.departments() if branch is None or name in branch}
    own = ledger.amounts(["account"], rates) if names else {}
    amounts = {name: Amount(rates) for name in names}
    money = {key: dict.fromkeys(names, Decimal("0.00")) for key in ("charge", "adjustment", "own_charge")}

    def path(account: str) -> List[str]:
        return [name for name in reversed(tree.ancestry(account)) if name in names]

    for row in figures["accounts"]:
        above = path(row["account"] or "")
        row["department"], row["departments"] = above[-1] if above else None, above
        row["cost_centre"] = cost_centre(row["account"] or "", tree, cost_centres)
        for name in above:
            amounts[name].include(own.get((row["account"],), Amount(rates)))
            for key in ("charge", "adjustment"):
                money[key][name] += Decimal(row[key] or 0)
        if above:
            money["own_charge"][above[-1]] += Decimal(row["charge"] or 0)
    figures["departments"] = [
        {
            "account": name,
            "parent": tree.parent_within(name, branch),
            "level": len(path(name)),
            **amounts[name].as_dict(),
            **{key: rates and f"{sums[name]:f}" for key, sums in money.items()},
        }
        for name in tree.in_order(names)
    ]
