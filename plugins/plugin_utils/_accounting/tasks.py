"""Convert the declared accounts, QOS and budgets to the task options of the accounting role."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._errors import InputError
from ...module_utils._rates import check_no_split_number, parse_rates
from ...module_utils._slurm.accounts.declared import suggestion
from ...module_utils._slurm.accounts.fields import listed
from ...module_utils._slurm.budget.guards import GUARDS
from ...module_utils._slurm.budget.request import (
    DEFAULT_PADDING,
    PARALLELCLUSTER_ACCOUNT,
    check_currency,
    check_has_prices,
    parse_requests,
)
from ...module_utils._slurm.budget.weights import parse_unit
from .entries import Entry, is_absent, without
from .spec import AccountingSpec

# Budgets with the same values for these options are set by one task.
_PRICE_OPTIONS = ("rates", "fleet_config", "prices", "region", "endpoint_url", "unit")
_BUDGET_OPTIONS = ("account", "amount", "padding", "state", "allow", "from", "until")


class BudgetTask(TypedDict):
    """One call of the module slurm_budget."""

    budgets: list[Entry]
    options: dict[str, object]  # the module's other options, if they are set
    needs_fleet_prices: bool
    price_host: object


class AccountingTasks(TypedDict):
    # None if the list is empty, because a purge against an empty list is usually an accident.
    accounts: list[Entry] | None
    qos: list[Entry] | None
    purge: bool
    # The entries that can be created before the new slurm.conf is live.
    early_accounts: list[Entry]
    early_qos: list[Entry]
    budget_tasks: list[BudgetTask]
    # `allow` and `rates` apply to budgets that are in the database but not in the inventory.
    allow: list[str]
    rates: object
    database_may_be_missing: bool
    overrides_inventory: bool


def plan_tasks(spec: AccountingSpec, previews_site: bool = False, only: Entry | None = None) -> AccountingTasks:
    """`previews_site` is true in check mode on a cluster that site.yml sets up.

    `only` is a single budget to set instead of the declared budgets.
    """
    accounts = [without(entry, "budget") for entry in spec.accounts]
    budgets, overridden = spec.budgets, False
    for budget in (budget for budget in budgets if str(budget.get("amount")).strip().startswith("+")):
        raise InputError(
            f'The budget of account "{_account(budget)}" is {budget["amount"]}, which every run would add again. '
            "Give the whole amount. To top up a budget once, use hpcops.cluster.budget."
        )
    if only is not None:
        given = {key: value for key, value in only.items() if value not in (None, "", [])}
        declared = next((budget for budget in budgets if _account(budget) == _account(given)), {})
        # If the amount was omitted by mistake, it must not default to the inventory's amount.
        budgets, overridden = ({**without(declared, "amount", "state"), **given},), bool(declared)
    return {
        "accounts": list(accounts) or None,
        "qos": list(spec.qos) or None,
        "purge": _purge(spec.purge),
        "early_accounts": [_without_absent_users(entry) for entry in accounts if not is_absent(entry)],
        "early_qos": [entry for entry in spec.qos if not is_absent(entry)],
        "budget_tasks": _budget_tasks(spec, budgets),
        "allow": _allowed(spec.allow, "slurm_budget_allow"),
        "rates": spec.rates,
        # site.yml does not set up a ParallelCluster.
        "database_may_be_missing": previews_site and not spec.fleet_config and bool(accounts or spec.qos or budgets),
        "overrides_inventory": overridden,
    }


def _budget_tasks(spec: AccountingSpec, budgets: Sequence[Entry]) -> list[BudgetTask]:
    tasks: list[BudgetTask] = []
    price_host = spec.price_host or "localhost"
    for budget in budgets:
        check_no_split_number(budget, f'The budget of account "{_account(budget)}"')
        for key in budget.keys() - {*_PRICE_OPTIONS, *_BUDGET_OPTIONS}:
            known = ", ".join((*_BUDGET_OPTIONS, *_PRICE_OPTIONS))
            raise InputError(
                f'The budget of account "{_account(budget)}" has the unknown key {key}. Its keys are {known}.'
            )
        options = _shared_options(spec, budget)
        task = next((task for task in tasks if task["options"] == options), None)
        if task is None:
            task = {"budgets": [], "options": options, "needs_fleet_prices": False, "price_host": price_host}
            tasks.append(task)
        own = {option: budget[option] for option in _BUDGET_OPTIONS if budget.get(option) is not None}
        allow = _allowed(own.get("allow"), f'The allow list of the budget of account "{_account(budget)}"')
        dates: dict[str, object] = {key: str(own[key]) for key in ("from", "until") if key in own}
        task["budgets"].append({**own, **dates, "allow": allow})
        task["needs_fleet_prices"] |= "fleet_config" in options and "amount" in own
    # Validate now, so that a mistake stops the run before any account is changed.
    for task in tasks:
        _check(task)
    accounts = [_account(budget) for budget in budgets]
    if len(set(accounts)) < len(accounts):
        raise InputError(f'The account "{max(accounts, key=accounts.count)}" is given two budgets. Keep one.')
    return tasks


def _check(task: BudgetTask) -> None:
    options = task["options"]
    requests = parse_requests(options, task["budgets"])
    where = f'The budget of account "{requests[0].account}"'
    if "rates" in options and "fleet_config" in options:
        raise InputError(f"{where} has both rates and fleet_config. Keep one.")
    if not isinstance(options.get("prices", {}), Mapping):
        raise InputError(f"{where} has the prices {options['prices']!r}. Give a mapping, as in {{c5.xlarge: 0.17}}.")
    check_has_prices(requests, options.get("rates") or options.get("fleet_config"))
    rates = parse_rates(options.get("rates"))
    for request in (request for request in requests if request.amount is not None):
        parse_unit(options.get("unit"), "slurm_budget_unit")
        if "rates" in options:
            check_currency(request, rates.currency)


def _allowed(value: object, where: str) -> list[str]:
    words = [] if value is None else [str(word) for word in listed(value)]
    for word in (word for word in words if word not in GUARDS):
        raise InputError(f'{where} has "{word}".{suggestion(word, GUARDS)} Valid values are {", ".join(GUARDS)}.')
    return words


def _purge(value: object) -> bool:
    try:
        return value is not None and bool(boolean(value))
    except TypeError as error:
        raise InputError(f"slurm_accounts_purge is {value!r}. Give true or false.") from error


def _shared_options(spec: AccountingSpec, budget: Entry) -> dict[str, object]:
    options = {"prices": spec.prices, "region": spec.region, "endpoint_url": spec.endpoint_url, "unit": spec.unit}
    if not budget.keys() & {"rates", "fleet_config"}:
        # On a ParallelCluster, slurm_rates may be set only for the report, so fleet_config takes precedence.
        options.update({"fleet_config": spec.fleet_config} if spec.fleet_config else {"rates": spec.rates})
    options.update((option, budget[option]) for option in _PRICE_OPTIONS if option in budget)
    return {
        "padding": DEFAULT_PADDING if spec.padding is None else spec.padding,
        "allow": _allowed(spec.allow, "slurm_budget_allow"),
        **{option: value for option, value in options.items() if value not in (None, {})},
    }


def _account(budget: Entry) -> str:
    return str(budget.get("account") or PARALLELCLUSTER_ACCOUNT).strip().lower()


def _without_absent_users(account: Entry) -> Entry:
    return {**account, "users": [user for user in listed(account.get("users") or []) if not is_absent(user)]}
