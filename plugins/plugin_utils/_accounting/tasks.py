"""From the inventory's variables to the options of the role accounting's tasks."""

import base64
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._aws import fleet
from ...module_utils._errors import InputError
from ...module_utils._rates import parse_rates
from ...module_utils._slurm.accounts.fields import words
from ...module_utils._slurm.budget.request import PARALLELCLUSTER_ACCOUNT, parse_requests
from .entries import is_absent
from .spec import read_accounting

# Budgets that agree in these are set by one task.
_PRICE_OPTIONS = ("rates", "fleet_config", "prices", "region", "endpoint_url", "unit")
_BUDGET_OPTIONS = ("account", "amount", "padding", "state", "allow")


def accounting_plan(
    variables: Mapping[str, Any], check_mode: bool = False, only: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """`only` is one budget to set, in place of all that the variables declare."""
    variables = {name: value for name, value in variables.items() if value not in (None, "")}
    spec = read_accounting(variables)
    accounts = [_without(entry, "budget") for entry in spec.accounts]
    qos, budgets = list(spec.qos), list(spec.budgets)
    overridden = False
    if only is not None:
        given = {key: value for key, value in only.items() if value not in (None, "", [])}
        declared = next((budget for budget in budgets if _account(budget) == _account(given)), {})
        # An amount that was left out by mistake must not pass for the inventory's.
        budgets, overridden = [{**_without(declared, "amount", "state"), **given}], bool(declared)
    # Only site.yml writes slurm.conf, and it does not on a ParallelCluster.
    pending = (
        check_mode
        and only is None
        and "slurm_cluster_name" in variables
        and "slurm_budget_fleet_config" not in variables
    )
    return {
        # To purge by an empty list is more often an accident than a wish.
        "accounts": accounts or None,
        "qos": qos or None,
        "early_accounts": [
            {**entry, "users": _present(words(entry.get("users") or []))} for entry in _present(accounts)
        ],
        "early_qos": _present(qos),
        "budget_tasks": _budget_tasks(variables, budgets, _mended_by_site(variables) if pending else []),
        "declared": bool(accounts or qos or budgets),
        "pending": pending,
        "overridden": overridden,
    }


def fleet_lookup(
    task: Mapping[str, Any], fleet_file: Mapping[str, Any], region_file: Mapping[str, Any]
) -> dict[str, Any]:
    """What to ask ec2_price_info, from the results of slurp."""
    path = task["fleet_config"]
    if "content" not in fleet_file:
        raise InputError(f"Cannot read {path}: {fleet_file.get('msg')}. Check slurm_budget_fleet_config.")
    types = fleet.unpriced_types(
        fleet.parse_fleet(base64.b64decode(fleet_file["content"]), path), task.get("prices", {})
    )
    region = task.get("region")
    if types and not region:
        region_path = os.path.join(os.path.dirname(path), fleet.REGION_FILE)
        region = fleet.parse_region(base64.b64decode(region_file.get("content", "")), region_path)
    return {"instance_types": types, "region": region}


def _budget_tasks(
    variables: Mapping[str, Any], budgets: Sequence[Mapping[str, Any]], pending: list[str]
) -> list[dict[str, Any]]:
    usual = {option: variables.get(f"slurm_budget_{option}") for option in _PRICE_OPTIONS}
    # On a ParallelCluster, slurm_rates may be there for the report.
    usual["rates"] = None if usual["fleet_config"] else variables.get("slurm_rates")
    common = {
        "padding": variables.get("slurm_budget_padding", 0.9),
        "allow": [*words(variables.get("slurm_budget_allow", [])), *pending],
    }
    tasks: list[dict[str, Any]] = []
    for budget in budgets:
        for key in budget.keys() - {*_PRICE_OPTIONS, *_BUDGET_OPTIONS}:
            known = ", ".join((*_BUDGET_OPTIONS, *_PRICE_OPTIONS))
            raise InputError(
                f'The budget of account "{_account(budget)}" has the unknown key {key}. Its keys are {known}.'
            )
        source = _without(usual, "rates", "fleet_config") if budget.keys() & {"rates", "fleet_config"} else usual
        prices = {option: budget.get(option, source.get(option)) for option in _PRICE_OPTIONS}
        options = {**common, **{option: value for option, value in prices.items() if value not in (None, {})}}
        task = next((task for task in tasks if _without(task, "budgets") == options), None)
        if task is None:
            tasks.append(task := {**options, "budgets": []})
        own = {option: budget[option] for option in _BUDGET_OPTIONS if budget.get(option) is not None}
        task["budgets"].append({**own, "allow": words(own.get("allow", []))})
    # Found here, a slip stops the run before any account is changed.
    for task in tasks:
        parse_rates(task.get("rates"))
        parse_requests({"account": None, "amount": None, "state": "present", "fleet_config": None, **task})
    accounts = [_account(budget) for budget in budgets]
    if len(set(accounts)) < len(accounts):
        raise InputError(f'The account "{max(accounts, key=accounts.count)}" is given two budgets. Keep one.')
    return tasks


def _mended_by_site(variables: Mapping[str, Any]) -> list[str]:
    """The refusals that would be gone once slurm.conf is as the inventory says, which check mode cannot bring about."""
    config = {str(key).lower(): str(value).lower() for key, value in variables.get("slurm_config", {}).items()}
    usual = "safe" if boolean(variables.get("slurm_enforce_limits", False), strict=False) else ""
    enforce = config.get("accountingstorageenforce", usual)
    mended = {
        "enforcement": re.search("limits|safe|all", enforce),
        "overspent": re.search("safe|all", enforce),
        "priority": config.get("prioritytype", "priority/multifactor") == "priority/multifactor",
        "decay": re.fullmatch("[0:-]+", config.get("prioritydecayhalflife", ""))
        and config.get("priorityusageresetperiod") != "now",
        "weights": boolean(variables.get("slurm_budget_weights", True), strict=False),
    }
    return [guard for guard, gone in mended.items() if gone]


def _account(budget: Mapping[str, Any]) -> str:
    return str(budget.get("account") or PARALLELCLUSTER_ACCOUNT).strip().lower()


def _present(items: Sequence[Any]) -> list[Any]:
    return [item for item in items if not is_absent(item)]


def _without(mapping: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}
