"""The budgets that an inventory declares, beside its accounts or in a list of their own."""

from collections.abc import Mapping
from typing import Any

from ..module_utils._errors import InputError


def entries(variables: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    """A variable that is a list of mappings. A plain name stands for a mapping with only that."""
    value = variables.get(name) or []
    if not isinstance(value, (list, tuple)):
        raise InputError(f"{name} is not a list. Write each entry as `- name: ...` or `- account: ...`.")
    for entry in value:
        if not isinstance(entry, Mapping if name == "slurm_budgets" else (Mapping, str)):
            raise InputError(f"{name} has the entry {entry!r}. Give a mapping of options.")
    return [{"name": entry} if isinstance(entry, str) else own_keys_lowered(entry) for entry in value]


def own_keys_lowered(entry: Mapping[Any, Any]) -> dict[str, Any]:
    """slurm_accounts takes a key in any letter case. One that is there twice stays so, and is refused later."""
    lowered = {key: str(key).lower() for key in entry if str(key).lower() in ("name", "state", "users", "budget")}
    if len(set(lowered.values())) < len(lowered):
        return dict(entry)
    return {lowered.get(key, key): value for key, value in entry.items()}


def declared_budgets(variables: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each budget as options of the slurm_budget module."""
    budgets = []
    for account in entries(variables, "slurm_accounts"):
        budget = account.get("budget")
        if isinstance(budget, Mapping):
            budgets.append({**budget, "account": account.get("name")})
        elif budget == "absent":
            budgets.append({"account": account.get("name"), "state": "absent"})
        elif budget is not None:
            budgets.append({"account": account.get("name"), "amount": budget})
    return budgets + entries(variables, "slurm_budgets")
