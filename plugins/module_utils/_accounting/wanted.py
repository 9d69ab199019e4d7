"""Parse what the inventory declares from the task options of the accounting role."""

from typing import Any, Dict, List, Mapping, NamedTuple, Sequence

from .._budget import PriceOptions
from .._slurm.accounts.declared import Declared
from .._slurm.budget.request import BudgetRequest, parse_requests


class BudgetGroup(NamedTuple):
    """A group of budgets that share the same prices."""

    requests: List[BudgetRequest]
    prices: PriceOptions


class WantedState(NamedTuple):
    declared: Declared
    early: Declared  # the part that is created before slurm.conf is live
    budgets: List[BudgetGroup]
    allow: Sequence[str]
    price_lists: Sequence[object]  # the unparsed price lists that billing weights may be based on

    @property
    def requests(self) -> Dict[str, BudgetRequest]:
        return {request.account: request for group in self.budgets for request in group.requests}

    @property
    def is_empty(self) -> bool:
        return not (self.declared.has_accounts or self.declared.has_qos or self.budgets)


def read_wanted(tasks: Mapping[str, Any], timeout: int) -> WantedState:
    budgets = []
    for task in tasks["budget_tasks"]:
        options = task["options"]
        prices = PriceOptions._make({**options, "timeout": timeout}.get(name) for name in PriceOptions._fields)
        budgets.append(BudgetGroup(parse_requests(options, task["budgets"]), prices))
    return WantedState(
        Declared(tasks["accounts"], tasks["qos"], tasks["purge"]),
        Declared(tasks["early_accounts"], tasks["early_qos"]),
        budgets,
        tasks["allow"],
        [rates for rates in (tasks["rates"], *(group.prices.rates for group in budgets)) if rates],
    )
