"""Convert a plan to sacctmgr commands and a load file.

On Slurm 22.05 each command takes over half a second. So new accounts and users are added in one load, and identical
changes share a command. A load never modifies or removes anything: it is not a transaction, and it skips failures.
"""

import re
from typing import Dict, Iterator, List, Mapping, Sequence, Tuple

from ..._runner import in_batches
from ..client import DatabaseCommand, DatabaseUpdate
from . import fields
from .changes import AccountChange
from .database import Database
from .fields import Values

_NAMES = "name="
_NAMES_PER_COMMAND = 200
_UNLOADABLE = re.compile(r"[:#\\\n\t]")


def load_file(changes: Sequence[AccountChange], database: Database, spellings: Mapping[str, str]) -> str:
    """Return a load file with the new accounts and associations. Values that it cannot hold wait for the next pass."""
    new_users = {change.name: change.after for change in changes if (change.action, change.kind) == ("add", "user")}
    lines = [f"Cluster - '{database.cluster}'"]
    parent = None
    for change in filter(is_loaded, changes):
        settings = _settings(change.after)
        if change.kind == "account" and change.name not in database.accounts:
            texts = sorted(change.after.keys() & fields.TEXTS)
            settings += [f"{key}={change.after[key]}" for key in texts if not _UNLOADABLE.search(change.after[key])]
        if change.partition:
            settings.append(f"Partition={change.partition}")
        if change.kind == "association" and change.name in new_users:
            settings.append(f"DefaultAccount={new_users[change.name]['default_account']}")
        if parent != (change.account or change.after["parent"]):
            parent = change.account or change.after["parent"]
            lines.append(f"Parent - '{parent}'")
        first = f"User - '{spellings[change.name]}'" if change.account else f"Account - '{change.name}'"
        lines.append(":".join([first, *(setting.replace("=", "='", 1) + "'" for setting in settings)]))
    return "".join(f"{line}\n" for line in lines)


def as_one_update(changes: Sequence[AccountChange], database: Database, spellings: Mapping[str, str]) -> DatabaseUpdate:
    """Return the changes that matter to jobs, without reading the database in between as `converge` does."""
    first = [change for change in changes if change.kind == "qos" and change.action != "remove"]
    rest = [
        change
        for change in changes
        if change.kind in ("account", "association")
        or (change.kind, change.action) == ("qos", "remove")
        or (change.kind, change.action) == ("user", "modify")
    ]
    load = [load_file(changes, database, spellings)] if any(map(is_loaded, changes)) else []
    return [
        *commands(first, database, spellings),
        *load,
        *commands([change for change in rest if not is_loaded(change)], database, spellings),
    ]


def is_loaded(change: AccountChange) -> bool:
    return change.action == "add" and change.kind in ("account", "association")


def commands(
    changes: Sequence[AccountChange], database: Database, spellings: Mapping[str, str]
) -> Iterator[DatabaseCommand]:
    cluster_filter = f"cluster={database.cluster}"
    # Slurm rejects a command that leaves any association with a default QOS outside its list, even for a moment.
    lists_change = any(change.action == "modify" and change.after.keys() & {"qos", "parent"} for change in changes)
    steps: Dict[Tuple[Tuple[int, ...], DatabaseCommand], List[str]] = {}
    for position, change in enumerate(changes):
        name = change.name if change.kind in ("cluster", "qos", "account") else spellings[change.name]
        if change.kind == "qos":
            own = _qos(change)
        elif change.kind in ("account", "association"):
            own = _association(change, database, lists_change)
        else:
            own = _other_commands(change, cluster_filter)
        for stage, command in own:
            # Accounts that are added, moved, removed or given other QOS depend on one another.
            ordered = change.kind == "account" and (
                change.action != "modify" or change.after.keys() & {"parent", "qos", "default_qos"}
            )
            steps.setdefault(((stage, position if ordered else len(changes)), command), []).append(name)
    for (_, command), repeated in sorted(steps.items(), key=lambda step: step[0][0]):
        for some in map(",".join, in_batches(list(dict.fromkeys(repeated)), _NAMES_PER_COMMAND)):
            yield command._replace(where=_with_names(command.where, some), values=_with_names(command.values, some))


def _with_names(words: Sequence[str], names: str) -> Tuple[str, ...]:
    return tuple(word + names if word == _NAMES else word for word in words)


_CLUSTER, _NEW_QOS, _QOS, _PREEMPT, _NO_DEFAULT, _ACCOUNTS, _MEMBERS, _USERS, _COORDINATORS = range(9)
_REMOVE_MEMBERS, _REMOVE_DEFAULTS, _REMOVE_ACCOUNTS, _REMOVE_QOS = range(9, 13)


def _qos(change: AccountChange) -> Iterator[Tuple[int, DatabaseCommand]]:
    if change.action == "remove":
        yield _REMOVE_QOS, DatabaseCommand("delete", "qos", (_NAMES,))
        return
    values = dict(change.after)
    preempt = values.pop("preempt", None)
    settings = [f"Description={values.pop('description')}"] if "description" in values else []
    # Clear the old preempt list first and set the new list last, because it may name a new QOS or reverse a pair.
    if change.before.get("preempt"):
        values["preempt"] = ""
    settings += fields.arguments(fields.QOS, values)
    if change.action == "add":
        yield _NEW_QOS, DatabaseCommand("add", "qos", values=(_NAMES, *settings))
    elif settings:
        yield _QOS, DatabaseCommand("modify", "qos", (_NAMES,), tuple(settings))
    if preempt:
        yield _PREEMPT, DatabaseCommand("modify", "qos", (f"name={change.name}",), (f"Preempt={preempt}",))


def _association(
    change: AccountChange, database: Database, lists_change: bool
) -> Iterator[Tuple[int, DatabaseCommand]]:
    is_user = change.kind == "association"
    entity, stage = ("user", _MEMBERS) if is_user else ("account", _ACCOUNTS)
    which = [_NAMES, f"cluster={database.cluster}", *([f"account={change.account}"] if is_user else [])]
    settings = _settings(change.after) + _account_settings(change, database)
    if change.action == "add":
        partition = [f"partition={change.partition}"] if change.partition else []
        yield stage, DatabaseCommand("add", entity, values=(*which, *partition, *settings))
        return
    if is_user and "default" not in change.before:
        # Without the quotes, an empty partition matches every partition.
        which.append(f'partition="{change.partition}"')
    if change.action == "remove":
        # Slurm deletes a default association only if it is the user's last, and only in all partitions at once.
        stage = _REMOVE_DEFAULTS if "default" in change.before else _REMOVE_MEMBERS if is_user else _REMOVE_ACCOUNTS
        yield stage, DatabaseCommand("delete", entity, tuple(which))
        return
    modify = DatabaseCommand("modify", entity, tuple(which))
    if lists_change and change.before.get("default_qos") and "qos" not in change.after:
        yield _NO_DEFAULT, modify._replace(values=("DefaultQOS=-1",))
    # Slurm merges a relative list (+name, -name) into the existing list, so clear the existing list first.
    if change.before.get("qos") and change.after["qos"][:1] in ("+", "-"):
        yield stage, modify._replace(values=("QOS=",))
    yield stage, modify._replace(values=tuple(settings))


def _other_commands(change: AccountChange, cluster_filter: str) -> Iterator[Tuple[int, DatabaseCommand]]:
    if change.kind == "cluster":
        yield _CLUSTER, DatabaseCommand("add", "cluster", values=(_NAMES,))
    elif change.kind == "coordinator":
        verb = "add" if change.action == "add" else "delete"
        yield _COORDINATORS, DatabaseCommand(verb, "coordinator", values=(f"account={change.account}", _NAMES))
    else:
        if "default_account" in change.after:
            default = f"DefaultAccount={change.after['default_account']}"
            yield _USERS, DatabaseCommand("modify", "user", (_NAMES, cluster_filter), (default,))
        if "admin_level" in change.after:
            yield _USERS, DatabaseCommand("modify", "user", (_NAMES,), (f"AdminLevel={change.after['admin_level']}",))


def _settings(values: Values) -> List[str]:
    own = {key: value for key, value in values.items() if key.partition(".")[0] in fields.ASSOCIATION}
    return fields.arguments(fields.ASSOCIATION, own)


def _account_settings(change: AccountChange, database: Database) -> List[str]:
    values = {key: change.after[key] for key in ("parent", *sorted(fields.TEXTS)) if key in change.after}
    if "description" in values and change.name in database.accounts:
        values["description"] += database.accounts[change.name].budget_notes
    return [f"{key}={value}" for key, value in values.items()]
