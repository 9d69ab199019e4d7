"""Export the database as the inventory variables that would declare it."""

from typing import Dict, List

from . import fields
from .database import ROOT, Database, Key, path_to_root


def export_accounts(database: Database) -> List[Dict[str, object]]:
    """Return the accounts, parents first. A limit that a budget sets is omitted."""
    database = database.without_grants()
    members: Dict[str, List[Key]] = {}
    accounts_of: Dict[str, List[str]] = {}
    for key in sorted(database.associations):
        if key.user:
            members.setdefault(key.account, []).append(key)
            accounts_of.setdefault(key.user, []).append(key.account)
    names = [key.account for key in database.associations if not key.user]
    entries = []
    for name in sorted(names, key=lambda name: path_to_root(database.parents, name)[::-1]):
        users = [_user(database, key, len(set(accounts_of[key.user])) > 1) for key in members.get(name, ())]
        entry = _account(database, name)
        # Omit the root account if it is still as Slurm created it.
        if name != ROOT or users != [ROOT] or entry != {"name": ROOT, "qos": ["normal"]}:
            entries.append({**entry, "users": users} if users else entry)
    return entries


def export_qos(database: Database) -> List[Dict[str, object]]:
    entries = []
    for name, values in sorted(database.without_grants().qos.items()):
        settings = {key: value for key, value in values.items() if key != "description"}
        described = _text("description", values["description"], name, "Normal QOS default")
        if name != "normal" or settings or described:
            entries.append({"name": name, **described, **fields.nested(settings)})
    return entries


def _account(database: Database, name: str) -> Dict[str, object]:
    values = dict(database.associations[Key(name)])
    entry: Dict[str, object] = {"name": name}
    parent = database.parents.get(name, "")
    if parent not in ("", ROOT):
        entry["parent"] = parent
    account = database.accounts.get(name)
    if account:
        entry.update(_text("description", account.description, name, "default root account"))
        entry.update(_text("organization", account.organization, name if parent in ("", ROOT) else parent))
        above = database.accounts.get(parent)
        coordinators = sorted(account.coordinators - (above.coordinators if above else set()))
        entry.update({"coordinators": coordinators} if coordinators else {})
        note = database.budget_note(name)
        if note:
            values.pop(f"grp_tres_mins.{note.tres}", None)
    return {**entry, **fields.nested(values)}


def _user(database: Database, key: Key, has_several_accounts: bool) -> object:
    entry: Dict[str, object] = {"partition": key.partition} if key.partition else {}
    if database.default_accounts.get(key.user, key.account) == key.account:
        if has_several_accounts and key.user in database.default_accounts:
            entry["default"] = True
        if database.admin_levels.get(key.user) in ("operator", "administrator") and key.user != ROOT:
            entry["admin_level"] = database.admin_levels[key.user]
    entry.update(fields.nested(database.associations[key]))
    name = database.spellings.get(key.user, key.user)
    return {"name": name, **entry} if entry or " " in name else name


def _text(key: str, value: str, *defaults: str) -> Dict[str, str]:
    """Omit a text that is Slurm's default, or that would be stored differently if it were applied again."""
    try:
        return {key: value} if value not in defaults and fields.text(value) == value else {}
    except ValueError:
        return {}
