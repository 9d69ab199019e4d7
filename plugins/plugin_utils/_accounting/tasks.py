"""From the declared accounts, QOS and budgets to the options of the role accounting's tasks."""

from collections.abc import Sequence
from typing import TypedDict

from ...module_utils._errors import InputError
from ...module_utils._rates import parse_rates
from ...module_utils._slurm.accounts.fields import check_no_number_is_cut, listed
from ...module_utils._slurm.budget.request import DEFAULT_PADDING, PARALLELCLUSTER_ACCOUNT, parse_requests
from .entries import Entry, is_absent, without
from .spec import AccountingSpec

# Budgets that agree in these are set by one task.
_PRICE_OPTIONS = ("rates", "fleet_config", "prices", "region", "endpoint_url", "unit")
_BUDGET_OPTIONS = ("account", "amount", "padding", "state", "allow")


class BudgetTask(TypedDict):
    """One call of the module slurm_budget."""

    budgets: list[Entry]
    options: dict[str, object]  # the others that are set
    needs_fleet_prices: bool


class AccountingTasks(TypedDict):
    # None where the list is empty: to purge by that is more often an accident than a wish.
    accounts: list[Entry] | None
    qos: list[Entry] | None
    purge: object
    # What may be created before slurm.conf is live.
    early_accounts: list[Entry]
    early_qos: list[Entry]
    budget_tasks: list[BudgetTask]
    price_host: object
    database_may_be_missing: bool
    overrides_inventory: bool


def plan_tasks(spec: AccountingSpec, previews_site: bool = False, only: Entry | None = None) -> AccountingTasks:
    """`previews_site` is true in check mode on a cluster that site.yml sets up.

    `only` is one budget to set, in place of all that are declared.
    """
    accounts = [without(entry, "budget") for entry in spec.accounts]
    budgets, overridden = spec.budgets, False
    if only is not None:
        given = {key: value for key, value in only.items() if value not in (None, "", [])}
        declared = next((budget for budget in budgets if _account(budget) == _account(given)), {})
        # An amount that was left out by mistake must not pass for the inventory's.
        budgets, overridden = ({**without(declared, "amount", "state"), **given},), bool(declared)
    return {
        "accounts": list(accounts) or None,
        "qos": list(spec.qos) or None,
        "purge": False if spec.purge is None else spec.purge,
        "early_accounts": [_without_absent_users(entry) for entry in accounts if not is_absent(entry)],
        "early_qos": [entry for entry in spec.qos if not is_absent(entry)],
        "budget_tasks": _budget_tasks(spec, budgets),
        "price_host": spec.price_host or "localhost",
        # site.yml does not set up a ParallelCluster.
        "database_may_be_missing": previews_site and not spec.fleet_config and bool(accounts or spec.qos or budgets),
        "overrides_inventory": overridden,
    }


def _budget_tasks(spec: AccountingSpec, budgets: Sequence[Entry]) -> list[BudgetTask]:
    tasks: list[BudgetTask] = []
    for budget in budgets:
        check_no_number_is_cut(budget, f'The budget of account "{_account(budget)}"')
        for key in budget.keys() - {*_PRICE_OPTIONS, *_BUDGET_OPTIONS}:
            known = ", ".join((*_BUDGET_OPTIONS, *_PRICE_OPTIONS))
            raise InputError(
                f'The budget of account "{_account(budget)}" has the unknown key {key}. Its keys are {known}.'
            )
        options = _shared_options(spec, budget)
        task = next((task for task in tasks if task["options"] == options), None)
        if task is None:
            task = {"budgets": [], "options": options, "needs_fleet_prices": False}
            tasks.append(task)
        own = {option: budget[option] for option in _BUDGET_OPTIONS if budget.get(option) is not None}
        task["budgets"].append({**own, "allow": listed(own.get("allow", []))})
        task["needs_fleet_prices"] |= "fleet_config" in options and "amount" in own
    # Found here, a mistake stops the run before any account is changed.
    for task in tasks:
        parse_rates(task["options"].get("rates"))
        parse_requests(task["options"], task["budgets"])
    accounts = [_account(budget) for budget in budgets]
    if len(set(accounts)) < len(accounts):
        raise InputError(f'The account "{max(accounts, key=accounts.count)}" is given two budgets. Keep one.')
    return tasks


def _shared_options(spec: AccountingSpec, budget: Entry) -> dict[str, object]:
    options = {"prices": spec.prices, "region": spec.region, "endpoint_url": spec.endpoint_url, "unit": spec.unit}
    if not budget.keys() & {"rates", "fleet_config"}:
        # On a ParallelCluster, slurm_rates may be there for the report.
        options.update({"fleet_config": spec.fleet_config} if spec.fleet_config else {"rates": spec.rates})
    options.update((option, budget[option]) for option in _PRICE_OPTIONS if option in budget)
    return {
        "padding": DEFAULT_PADDING if spec.padding is None else spec.padding,
        "allow": [] if spec.allow is None else listed(spec.allow),
        **{option: value for option, value in options.items() if value not in (None, {})},
    }


def _account(budget: Entry) -> str:
    return str(budget.get("account") or PARALLELCLUSTER_ACCOUNT).strip().lower()


def _without_absent_users(account: Entry) -> Entry:
    return {**account, "users": [user for user in listed(account.get("users") or []) if not is_absent(user)]}
