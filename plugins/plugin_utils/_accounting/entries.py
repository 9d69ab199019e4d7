"""Normalise the forms in which an inventory can write slurm_accounts, slurm_qos and slurm_budgets."""

from collections.abc import Iterator, Mapping, Sequence

from ...module_utils._errors import InputError
from ...module_utils._slurm.accounts.fields import normalized_key

Entry = Mapping[str, object]

_OWN_KEYS = ("name", "state", "users", "budget")


def named_entries(value: object, variable: str) -> tuple[Entry, ...]:
    """Return the entries as mappings. A plain string is short for a mapping with only `name`."""
    items = _items(value, variable)
    return tuple({"name": item} if isinstance(item, str) else _entry(item, variable) for item in items)


def budget_entries(accounts: Sequence[Entry], listed: object) -> tuple[Entry, ...]:
    return (*_account_budgets(accounts), *(_entry(item, "slurm_budgets") for item in _items(listed, "slurm_budgets")))


def cost_centres(accounts: object) -> dict[str, object]:
    """Return the cost centre of each entry of slurm_accounts that has one, in any spelling that site.yml accepts."""
    entries = named_entries(accounts, "slurm_accounts")
    found = ((entry, value) for entry in entries for key, value in entry.items() if normalized_key(key) == "costcentre")
    return {str(entry.get("name")): value for entry, value in found if value is not None}


def is_absent(item: object) -> bool:
    return isinstance(item, Mapping) and _own_keys_lowered(item).get("state") == "absent"


def without(entry: Entry, *keys: str) -> dict[str, object]:
    return {key: value for key, value in entry.items() if key not in keys}


def _account_budgets(accounts: Sequence[Entry]) -> Iterator[Entry]:
    for account in accounts:
        budget = account.get("budget")
        if isinstance(budget, Mapping):
            yield {**budget, "account": account.get("name")}
        elif budget == "absent":
            yield {"account": account.get("name"), "state": "absent"}
        elif budget is not None:
            yield {"account": account.get("name"), "amount": budget}


def _items(value: object, variable: str) -> Sequence[object]:
    if not value:
        return ()
    if not isinstance(value, (list, tuple)):
        raise InputError(f"{variable} is not a list. Write each entry as `- name: ...` or `- account: ...`.")
    return value


def _entry(item: object, variable: str) -> Entry:
    if not isinstance(item, Mapping):
        raise InputError(f"{variable} has the entry {item!r}. Give a mapping of options.")
    return _own_keys_lowered(item)


def _own_keys_lowered(entry: Entry) -> Entry:
    """Convert our own keys to lower case. A key given in two spellings is left unchanged, and is rejected later."""
    lowered = {key: str(key).lower() for key in entry if str(key).lower() in _OWN_KEYS}
    if len(set(lowered.values())) < len(lowered):
        return dict(entry)
    return {lowered.get(key, key): value for key, value in entry.items()}
