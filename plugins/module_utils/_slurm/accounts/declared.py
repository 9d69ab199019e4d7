"""Validate the declared accounts and QOS without contacting Slurm."""

import difflib
import functools
from typing import Dict, Iterable, Mapping, Optional, Sequence, Set, Tuple

from ansible.module_utils.parsing.convert_bool import boolean

from ..._errors import InputError
from ..._rates import check_no_split_number
from . import fields
from .database import ROOT, Key
from .fields import Values

_TABLES = {"account": fields.ASSOCIATION, "user": fields.ASSOCIATION, "QOS": fields.QOS}
_OWN_KEYS = {
    "account": (
        "name",
        "state",
        "parent",
        "description",
        "organization",
        "users",
        "coordinators",
        "budget",
        "cost_centre",
    ),
    "user": ("name", "state", "partition", "default", "admin_level"),
    "QOS": ("name", "state", "description"),
}
_ADMIN_LEVELS = {"none": "none", "operator": "operator", "admin": "administrator", "administrator": "administrator"}


class Declared:
    """The parsed declarations. Values also hold `parent`, `description` and `organization`, if these are given."""

    def __init__(
        self, accounts: Optional[Sequence[object]], qos: Optional[Sequence[object]], purge: bool = False
    ) -> None:
        # A list that is not given is not managed at all.
        self.has_accounts, self.has_qos = accounts is not None, qos is not None
        self.purge_accounts = purge and self.has_accounts
        self.purge_qos = purge and self.has_qos
        self.associations: Dict[Key, Values] = {}
        self.absent: Set[Key] = set()
        self.coordinators: Dict[str, Set[str]] = {}
        self.default_accounts: Dict[str, str] = {}
        self.admin_levels: Dict[str, str] = {}
        self.spellings: Dict[str, str] = {}
        self.qos: Dict[str, Values] = {}
        self.absent_qos: Set[str] = set()
        self.has_budgets = False
        for entry in qos or ():
            self._add_qos(entry)
        for entry in accounts or ():
            self._add_account(entry)

    @property
    def removes(self) -> bool:
        return bool(self.purge_accounts or self.purge_qos or self.absent or self.absent_qos)

    def _add_qos(self, entry: object) -> None:
        name, own, values = _entry(entry, "QOS")
        where = f'QOS "{name}"'
        if name in self.qos or name in self.absent_qos:
            raise InputError(f"The {where} is declared twice. Merge the two entries.")
        if name.isdigit():
            raise InputError(f"Slurm would read the name of {where} as an id. Add a letter to the name.")
        if _is_absent(own, where, name == "normal"):
            self.absent_qos.add(name)
        else:
            self.qos[name] = {**values, **_texts(own, where)}

    def _add_account(self, entry: object) -> None:
        name, own, values = _entry(entry, "account")
        key = Key(name)
        self.has_budgets |= "budget" in own
        if "parent" in own:
            if name == ROOT:
                raise InputError("The account root is the top of the tree. Remove its parent key.")
            values["parent"] = fields.parse_value(fields.name, own["parent"], f"{key}: parent")
        if not self._add(key, own, {**values, **_texts(own, str(key))}):
            return
        for user in fields.listed(own.get("users", [])):
            self._add_user(name, user)
        names = fields.listed(own.get("coordinators", []))
        self.coordinators[name] = {fields.parse_value(fields.name, user, f"{key}: a coordinator") for user in names}

    def _add_user(self, account: str, entry: object) -> None:
        name, own, values = _entry(entry, "user", f' of account "{account}"')
        where = str(Key(account, name))
        # A directory service can have names with a space, but a list with missing commas is more likely.
        if " " in name and not isinstance(entry, Mapping):
            raise InputError(f"The {where} has a space. Put a comma between two names, or write {{name: {name}}}.")
        partition = (
            fields.parse_value(fields.name, own["partition"], f"{where}: partition") if "partition" in own else ""
        )
        if not self._add(Key(account, name, partition), own, values):
            return
        self.spellings.setdefault(name, str(own["name"]).strip())
        if fields.parse_value(_flag, own.get("default", False), f"{where}: default"):
            _set_once(self.default_accounts, name, account, "default accounts")
        if "admin_level" in own:
            level = fields.parse_value(_admin_level, own["admin_level"], f"{where}: admin_level")
            if name == ROOT and level != "administrator":
                raise InputError("The user root is always an administrator. Remove its admin_level key.")
            _set_once(self.admin_levels, name, level, "admin levels")

    def _add(self, key: Key, own: Mapping[str, object], values: Values) -> bool:
        absent = _is_absent(own, str(key), key in (Key(ROOT), Key(ROOT, ROOT)))
        # Two lists that were concatenated may contain the same user with the same settings.
        if key.user and not absent and self.associations.get(key) == values:
            return True
        if key in self.associations or key in self.absent:
            raise InputError(f"The {key} is declared twice. Merge the two entries.")
        if absent:
            self.absent.add(key)
        else:
            self.associations[key] = values
        return not absent


def suggestion(word: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(word, list(known), 1))


def _entry(entry: object, kind: str, within: str = "") -> Tuple[str, Dict[str, object], Values]:
    """Return an entry's name, the keys that this collection defines, and the Slurm settings. Nulls are ignored."""
    items = entry.items() if isinstance(entry, Mapping) else [("name", entry)]
    given = [(key, value) for key, value in items if value is not None]
    names = [value for key, value in given if fields.normalized_key(key) == "name"]
    if not names:
        raise InputError(f"The {kind} {entry!r}{within} has no name. Give it one, as in `- name: physics`.")
    name = fields.parse_value(fields.name, names[0], f"The name of one {kind}{within}")
    where = f'{kind} "{name}"{within}'
    check_no_split_number(entry, f"The {where}")
    table, spellings = _TABLES[kind], _spellings(kind)
    found: Dict[str, object] = {}
    for written, value in given:
        key = spellings.get(fields.normalized_key(written))
        if key is None:
            known = [*_OWN_KEYS[kind], *table]
            hint = suggestion(str(written).lower(), known)
            raise InputError(f"The {where} has the unknown key {written}.{hint} Its keys are {', '.join(known)}.")
        if key in found:
            raise InputError(f"The {where} has {key} twice, in two spellings. Keep one.")
        found[key] = value
    values: Values = {}
    for key in found.keys() & table.keys():
        values.update(fields.parse_setting(key, table[key], found.pop(key), where))
    return name, found, values


@functools.lru_cache(maxsize=None)
def _spellings(kind: str) -> Dict[str, str]:
    others = {fields.normalized_key(field.also): key for key, field in _TABLES[kind].items() if field.also}
    return {**others, **{fields.normalized_key(key): key for key in (*_OWN_KEYS[kind], *_TABLES[kind])}}


def _texts(own: Mapping[str, object], where: str) -> Values:
    return {key: fields.parse_value(fields.text, own[key], f"{where}: {key}") for key in own.keys() & fields.TEXTS}


def _is_absent(own: Mapping[str, object], where: str, essential: bool) -> bool:
    state = own.get("state", "present")
    if state not in ("present", "absent"):
        raise InputError(f"{where}: state is {state!r}. Give present or absent.")
    if state == "absent" and essential:
        raise InputError(f"Slurm needs the {where}, so it cannot be absent.")
    return state == "absent"


def _flag(value: object) -> str:
    try:
        return "yes" if boolean(value) else ""
    except TypeError as error:
        raise ValueError("true or false") from error


def _admin_level(value: object) -> str:
    if str(value).lower() not in _ADMIN_LEVELS:
        raise ValueError("none, operator or administrator")
    return _ADMIN_LEVELS[str(value).lower()]


def _set_once(by_user: Dict[str, str], user: str, value: str, what: str) -> None:
    if by_user.setdefault(user, value) != value:
        raise InputError(f'The user "{user}" has two {what}, {by_user[user]} and {value}. Keep one.')
