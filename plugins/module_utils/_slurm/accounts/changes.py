"""Plan the changes that make the database match the declared accounts and QOS."""

from typing import Dict, Iterator, List, Mapping, NamedTuple, Set

from ..._errors import InputError
from . import checks
from .database import DEFAULT_ASSOCIATIONS, QOS_KEYS, ROOT, Database, Key, path_to_root
from .declared import Declared
from .fields import TEXTS, Values, with_flag
from .removal import InUse, unwanted_associations, unwanted_qos

_NEVER_CLEARED = (*TEXTS, "parent", "grp_tres_mins.")  # grp_tres_mins counts as a budget, whoever set it


class AccountChange(NamedTuple):
    action: str  # add, modify or remove
    kind: str  # cluster, qos, account, association, user or coordinator
    name: str
    account: str = ""  # set only for an association or a coordinator
    partition: str = ""
    before: Values = {}  # noqa: RUF012
    after: Values = {}  # noqa: RUF012

    def as_dict(self) -> Dict[str, object]:
        return {key: value for key, value in self._asdict().items() if value}

    def line(self, values: Values) -> str:
        where = [f"{key}={value}" for key, value in (("account", self.account), ("partition", self.partition)) if value]
        settings = " ".join(f"{key}={value}" for key, value in sorted(values.items()) if value)
        return " ".join([self.kind, self.name, *where]) + (settings and f": {settings}") + "\n"


class AccountsPlan(NamedTuple):
    changes: List[AccountChange]  # in an order in which they can be applied
    kept: List[str]  # a message for each item that cannot be removed, with the reason
    notes: List[str]
    after: Database  # the database with the planned associations, parents and QOS

    def warnings(self) -> List[str]:
        more = (
            [f"{len(self.kept) - 10} more were not removed. See `kept` in the result."] if len(self.kept) > 10 else []
        )
        return [*self.notes, *self.kept[:10], *more]

    def diff(self) -> Dict[str, str]:
        return {
            "before": "".join(change.line(change.before) for change in self.changes if change.action != "add"),
            "after": "".join(change.line(change.after) for change in self.changes if change.action != "remove"),
        }


def make_plan(database: Database, declared: Declared, in_use: InUse, prepare: bool = False) -> AccountsPlan:
    changes = []
    if database.cluster not in database.clusters:
        if not prepare:
            raise InputError(
                f'The cluster "{database.cluster}" is not in Slurm\'s database, which has '
                f"{', '.join(database.clusters) or 'none'}. Correct the name, start its controller, or set prepare."
            )
        changes.append(AccountChange("add", "cluster", database.cluster))
        database = database._replace(associations=dict(DEFAULT_ASSOCIATIONS), default_accounts={ROOT: ROOT})
    if not prepare:
        checks.check_tres(database, declared)
    unknown = checks.unknown_tres(database, declared)
    planner = _Planner(database, declared, in_use)
    changes += [*planner.qos(), *planner.associations(), *planner.users(), *planner.coordinators(), *planner.removals()]
    notes = [f"Limits on {tres} are left out until Slurm tracks it." for tres in sorted(dict(unknown))]
    return AccountsPlan(changes, planner.kept(), notes, planner.after())


class _Planner:
    def __init__(self, database: Database, declared: Declared, in_use: InUse) -> None:
        self._database = database
        self._declared = declared
        self._parents = dict(database.parents)
        for key, values in declared.associations.items():
            if not key.user and key.account != ROOT:
                self._parents[key.account] = values.get("parent", database.parents.get(key.account, ROOT))
        checks.check_tree(declared, self._parents)
        self._unwanted = unwanted_associations(database, declared, in_use, self._parents)
        self._differences = {
            key: self._difference(self._current(key), values, declared.purge_accounts and key.account != ROOT)
            for key, values in declared.associations.items()
        }
        self._grants = database.grants()
        for key, difference in self._differences.items() if self._grants else ():
            # A grant decides the QOS of its account and of everything under it.
            if not self._grants.keys().isdisjoint(path_to_root(self._parents, key.account)):
                self._differences[key] = {name: value for name, value in difference.items() if name not in QOS_KEYS}
        self._final = {
            key: {**database.associations.get(key, {}), **self._differences.get(key, {})}
            for key in (*declared.associations, *database.associations)
            if self._unwanted.get(key, "stays")
        }
        checks.check_references(database, declared, self._final)
        checks.check_default_qos(database, self._final, self._parents)
        self._unwanted_qos = unwanted_qos(database, declared, in_use, self._final)

    def qos(self) -> Iterator[AccountChange]:
        for name, values in sorted(self._declared.qos.items()):
            current = self._database.qos.get(name)
            wanted = values
            if name in self._grants.values():
                wanted = {
                    **values,
                    "flags": with_flag(values.get("flags", (current or {}).get("flags", "")), "NoDecay"),
                }
            after = self._difference(current or {}, wanted, self._declared.purge_qos)
            if current is None:
                yield AccountChange("add", "qos", name, after=after)
            elif after:
                yield AccountChange("modify", "qos", name, before=_old_values(current, after), after=after)

    def associations(self) -> Iterator[AccountChange]:
        """Yield changes from the top of the tree down, so that a parent is in place before its children."""
        for key in sorted(self._differences, key=lambda key: (bool(key.user), self._depth(key.account), key)):
            after = self._differences[key]
            if key not in self._database.associations:
                parent = {} if key.user else {"parent": self._parents[key.account]}
                yield _change("add", key, {}, {**parent, **after})
            elif after:
                yield _change("modify", key, _old_values(self._current(key), after), after)

    def users(self) -> Iterator[AccountChange]:
        accounts: Dict[str, List[str]] = {}
        for key in self._final:
            if key.user:
                accounts.setdefault(key.user, []).append(key.account)
        for user, own in sorted(accounts.items()):
            current = {
                "default_account": self._database.default_accounts.get(user, ""),
                "admin_level": self._database.admin_levels.get(user, "none"),
            }
            default = current["default_account"] if current["default_account"] in own else own[0]
            wanted = {
                "default_account": self._declared.default_accounts.get(user, default),
                "admin_level": self._declared.admin_levels.get(user, current["admin_level"]),
            }
            after = self._difference(current, wanted, purge=False)
            if not after or not (user in self._declared.spellings or current["default_account"]):
                continue
            if user in self._database.admin_levels:
                yield AccountChange("modify", "user", user, before=_old_values(current, after), after=after)
            else:
                yield AccountChange("add", "user", user, after=after)

    def coordinators(self) -> Iterator[AccountChange]:
        """Slurm does not distinguish an account's own coordinators from inherited coordinators."""
        final: Dict[str, Set[str]] = {}
        for account in sorted((key.account for key in self._final if not key.user), key=self._depth):
            own = self._coordinators(account) - self._coordinators(self._database.parents.get(account, ""))
            inherited = final.get(self._parents.get(account, ""), set())
            wanted = self._declared.coordinators.get(account, set())
            yield from (AccountChange("add", "coordinator", user, account) for user in sorted(wanted - own - inherited))
            # Coordinators belong to the account on every cluster.
            if self._declared.purge_accounts and account in self._declared.coordinators and self._is_only_cluster():
                yield from (AccountChange("remove", "coordinator", user, account) for user in sorted(own - wanted))
                own = set()
            final[account] = own | wanted | inherited

    def removals(self) -> Iterator[AccountChange]:
        removable = [key for key, reason in self._unwanted.items() if not reason]
        staying = {key.user for key in self._final}
        for key in sorted(removable, key=lambda key: (not key.user, -self._depth(key.account), key)):
            default = key.user not in staying and self._database.default_accounts.get(key.user) == key.account
            yield _change(
                "remove", key, {**self._database.associations[key], **({"default": "true"} if default else {})}, {}
            )
        for name, reason in sorted(self._unwanted_qos.items()):
            if not reason:
                yield AccountChange("remove", "qos", name, before=self._database.qos[name])

    def kept(self) -> List[str]:
        reasons = [(str(key), reason) for key, reason in sorted(self._unwanted.items())]
        reasons += [(f'QOS "{name}"', reason) for name, reason in sorted(self._unwanted_qos.items())]
        return [f"The {what} stays: {reason}." for what, reason in reasons if reason]

    def after(self) -> Database:
        qos = {name: own for name, own in self._database.qos.items() if self._unwanted_qos.get(name, "stays")}
        for change in self.qos():
            qos[change.name] = _stored({**qos.get(change.name, {}), **change.after})
        return self._database._replace(
            associations={key: _stored(values, *TEXTS, "parent") for key, values in self._final.items()},
            parents={name: parent for name, parent in self._parents.items() if Key(name) in self._final},
            qos=qos,
        )

    def _current(self, key: Key) -> Values:
        values = self._database.associations.get(key, {})
        account = self._database.accounts.get(key.account)
        if key.user or account is None:
            return values
        parent = self._database.parents.get(key.account, "")
        return {**values, "parent": parent, "description": account.description, "organization": account.organization}

    def _difference(self, current: Values, wanted: Values, purge: bool) -> Values:
        cleared = {key: "" for key in current if purge and not key.startswith(_NEVER_CLEARED)}
        return {
            key: value
            for key, value in {**cleared, **wanted}.items()
            if value != current.get(key, "") and ("." not in key or key.partition(".")[2] in self._database.tres)
        }

    def _coordinators(self, name: str) -> Set[str]:
        account = self._database.accounts.get(name)
        return account.coordinators if account else set()

    def _depth(self, account: str) -> int:
        return len(path_to_root(self._parents, account))

    def _is_only_cluster(self) -> bool:
        return set(self._database.clusters) <= {self._database.cluster}


def _change(action: str, key: Key, before: Values, after: Values) -> AccountChange:
    if key.user:
        return AccountChange(action, "association", key.user, key.account, key.partition, before, after)
    return AccountChange(action, "account", key.account, before=before, after=after)


def _stored(values: Values, *others: str) -> Values:
    return {key: value for key, value in values.items() if value and key not in others}


def _old_values(current: Values, changed: Mapping[str, str]) -> Values:
    return {key: current.get(key, "") for key in changed}
