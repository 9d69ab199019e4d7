"""A plan as sacctmgr's commands and load file.

One command costs Slurm 22.05 over half a second, so new accounts and users go in one load, and like changes share a
command. Nothing is modified or removed by a load, which is no transaction and skips what it cannot do.
"""

import re
from typing import Dict, Iterator, List, Mapping, Sequence, Tuple

from ..client import DatabaseCommand
from . import fields
from .changes import Change
from .database import Database
from .fields import Values

_NAMES = "name="
_NAMES_A_COMMAND = 200
_UNLOADABLE = re.compile(r"[:#\\\n\t]")


def load_file(changes: Sequence[Change], database: Database, spellings: Mapping[str, str]) -> str:
    """The accounts and associations to add. What the format cannot hold is left for the next plan."""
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


def is_loaded(change: Change) -> bool:
    return change.action == "add" and change.kind in ("account", "association")


def commands(changes: Sequence[Change], database: Database, spellings: Mapping[str, str]) -> Iterator[DatabaseCommand]:
    here = f"cluster={database.cluster}"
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
            own = _other(change, here)
        for stage, command in own:
            # Accounts that are added, moved, removed or given other QOS depend on one another.
            ordered = change.kind == "account" and (
                change.action != "modify" or change.after.keys() & {"parent", "qos", "default_qos"}
            )
            steps.setdefault(((stage, position if ordered else len(changes)), command), []).append(name)
    for (_, command), repeated in sorted(steps.items(), key=lambda step: step[0][0]):
        names = list(dict.fromkeys(repeated))
        for start in range(0, len(names), _NAMES_A_COMMAND):
            some = ",".join(names[start : start + _NAMES_A_COMMAND])
            yield command._replace(where=_naming(command.where, some), values=_naming(command.values, some))


def _naming(words: Sequence[str], names: str) -> Tuple[str, ...]:
    return tuple(word + names if word == _NAMES else word for word in words)


_CLUSTER, _NEW_QOS, _QOS, _PREEMPT, _NO_DEFAULT, _ACCOUNTS, _MEMBERS, _USERS, _COORDINATORS = range(9)
_REMOVE_MEMBERS, _REMOVE_DEFAULTS, _REMOVE_ACCOUNTS, _REMOVE_QOS = range(9, 13)


def _qos(change: Change) -> Iterator[Tuple[int, DatabaseCommand]]:
    if change.action == "remove":
        yield _REMOVE_QOS, DatabaseCommand("delete", "qos", (_NAMES,))
        return
    values = dict(change.after)
    preempt = values.pop("preempt", None)
    settings = [f"Description={values.pop('description')}"] if "description" in values else []
    # The old list goes first and the new one last: it may name a new QOS, or turn a pair around.
    if change.before.get("preempt"):
        values["preempt"] = ""
    settings += fields.arguments(fields.QOS, values)
    if change.action == "add":
        yield _NEW_QOS, DatabaseCommand("add", "qos", values=(_NAMES, *settings))
    elif settings:
        yield _QOS, DatabaseCommand("modify", "qos", (_NAMES,), tuple(settings))
    if preempt:
        yield _PREEMPT, DatabaseCommand("modify", "qos", (f"name={change.name}",), (f"Preempt={preempt}",))


def _association(change: Change, database: Database, lists_change: bool) -> Iterator[Tuple[int, DatabaseCommand]]:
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
        # Slurm lets a default association go only as the user's last, in all partitions at once.
        stage = _REMOVE_DEFAULTS if "default" in change.before else _REMOVE_MEMBERS if is_user else _REMOVE_ACCOUNTS
        yield stage, DatabaseCommand("delete", entity, tuple(which))
        return
    modify = DatabaseCommand("modify", entity, tuple(which))
    if lists_change and change.before.get("default_qos") and "qos" not in change.after:
        yield _NO_DEFAULT, modify._replace(values=("DefaultQOS=-1",))
    # Slurm adds a list of changes to the one that is there.
    if change.before.get("qos") and change.after["qos"][:1] in ("+", "-"):
        yield stage, modify._replace(values=("QOS=",))
    yield stage, modify._replace(values=tuple(settings))


def _other(change: Change, here: str) -> Iterator[Tuple[int, DatabaseCommand]]:
    if change.kind == "cluster":
        yield _CLUSTER, DatabaseCommand("add", "cluster", values=(_NAMES,))
    elif change.kind == "coordinator":
        verb = "add" if change.action == "add" else "delete"
        yield _COORDINATORS, DatabaseCommand(verb, "coordinator", values=(f"account={change.account}", _NAMES))
    else:
        if "default_account" in change.after:
            default = f"DefaultAccount={change.after['default_account']}"
            yield _USERS, DatabaseCommand("modify", "user", (_NAMES, here), (default,))
        if "admin_level" in change.after:
            yield _USERS, DatabaseCommand("modify", "user", (_NAMES,), (f"AdminLevel={change.after['admin_level']}",))


def _settings(values: Values) -> List[str]:
    own = {key: value for key, value in values.items() if key.partition(".")[0] in fields.ASSOCIATION}
    return fields.arguments(fields.ASSOCIATION, own)


def _account_settings(change: Change, database: Database) -> List[str]:
    values = {key: change.after[key] for key in ("parent", *sorted(fields.TEXTS)) if key in change.after}
    if "description" in values and change.name in database.accounts:
        values["description"] += database.accounts[change.name].budget_notes
    return [f"{key}={value}" for key, value in values.items()]
