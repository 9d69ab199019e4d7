"""What the inventory declares, from the options of the role accounting's tasks."""

from typing import Any, Dict, List, Mapping, NamedTuple, Sequence

from .._budget import PriceOptions
from .._slurm.accounts.declared import Declared
from .._slurm.budget.request import Request, parse_requests


class Budgets(NamedTuple):
    """Those with the same prices."""

    requests: List[Request]
    prices: PriceOptions


class Wanted(NamedTuple):
    declared: Declared
    early: Declared  # the part that is created before slurm.conf is live
    budgets: List[Budgets]
    allow: Sequence[str]
    price_lists: Sequence[object]  # those that weights may follow, as they were written

    @property
    def requests(self) -> Dict[str, Request]:
        return {request.account: request for group in self.budgets for request in group.requests}

    @property
    def is_empty(self) -> bool:
        return not (self.declared.has_accounts or self.declared.has_qos or self.budgets)


def read_wanted(tasks: Mapping[str, Any], timeout: int) -> Wanted:
    budgets = []
    for task in tasks["budget_tasks"]:
        options = task["options"]
        prices = PriceOptions._make({**options, "timeout": timeout}.get(name) for name in PriceOptions._fields)
        budgets.append(Budgets(parse_requests(options, task["budgets"]), prices))
    return Wanted(
        Declared(tasks["accounts"], tasks["qos"], tasks["purge"]),
        Declared(tasks["early_accounts"], tasks["early_qos"]),
        budgets,
        tasks["allow"],
        [rates for rates in (tasks["rates"], *(group.prices.rates for group in budgets)) if rates],
    )
