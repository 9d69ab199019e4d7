"""Grants: budgets with dates, which work on a cluster whose usage decays.

The limit is on a QOS of the account's own, whose flag NoDecay exempts its usage from decay. That QOS is the only one,
and the default, of the account and everything under it, so no job can avoid the limit.
"""

from typing import Iterable, Iterator, List, Optional, Set

from ..._wording import short_list
from ..accounts.budget_note import OVER, WAITING, BudgetNote
from ..accounts.changes import AccountChange
from ..accounts.database import QOS_KEYS, Database, Key, path_to_root, usable_qos
from ..accounts.fields import Values, with_flag, words
from . import minutes
from .cluster import BudgetCluster
from .guards import Problem
from .request import BudgetRequest

PERIOD = "grant"
_INHERITED = dict.fromkeys(QOS_KEYS, "")
_NOT_COPIED = ("description", "grp_tres_mins", "usage_factor")


def state_at(now: int, start: int, end: int) -> str:
    return WAITING if now < start else OVER if 0 < end <= now else ""


def as_grant(
    cluster: BudgetCluster, request: BudgetRequest, note: BudgetNote, before: Optional[BudgetNote]
) -> BudgetNote:
    own = cluster.database.associations.get(Key(request.account), {})
    qos, former = cluster.database.grant_qos(request.account), (own.get("default_qos", ""), *words(own.get("qos", "")))
    if before and before.qos:
        former = before.former
    elif qos in former or not any(former):
        former = ()
    state = state_at(cluster.now, request.start, request.end)
    return note._replace(period=PERIOD, qos=qos, start=request.start, end=request.end, state=state, former=former)


def qos_changes(
    cluster: BudgetCluster, account: str, before: Optional[BudgetNote], after: Optional[BudgetNote]
) -> List[AccountChange]:
    """Return the changes that confine the account to its grant's QOS, or that release it. The limit is not included."""
    database = cluster.database
    if after and after.qos:
        wanted = dict.fromkeys(QOS_KEYS, after.qos)
        confined = _associations(cluster, account, wanted, wanted, is_new=not (before and before.qos))
        return [*_qos_itself(database, account, after.qos), *confined]
    if before and before.qos:
        default, *names = before.former or ("",)
        kept = ",".join(name for name in names if name.lstrip("+-") in database.qos)
        former = {"qos": kept, "default_qos": default if default in database.qos else ""}
        return list(_associations(cluster, account, former, _INHERITED, is_new=False))
    return []


def replaced_qos(database: Database, account: str) -> str:
    """Return the QOS that the account's jobs get by default, apart from a grant."""
    names, default = usable_qos(database.without_grants().associations, database.parents).get(
        Key(account), (set(), None)
    )
    return default or (next(iter(names)) if len(names) == 1 else "normal")


def grant_problems(cluster: BudgetCluster, account: str, budgeted: Set[str]) -> Iterator[Problem]:
    """`budgeted` has every account that has a budget, or is to get one."""
    database, start = cluster.database, f'The grant of account "{account}"'
    related = {*path_to_root(database.parents, account), *cluster.sub_accounts(account)} - {account}
    for name in sorted(related & budgeted):
        yield Problem(
            "qos",
            f'{start} cannot be combined with the budget of account "{name}", because Slurm would apply only one of '
            "the two limits. Remove one.",
        )
    qos, replaced = database.grant_qos(account), replaced_qos(database, account)
    for partition in cluster.config.partitions:
        if replaced in partition.allowed_qos and qos not in partition.allowed_qos:
            yield Problem(
                "qos",
                f'{start} runs its jobs in the QOS "{qos}". Add that to AllowQos of partition "{partition.name}".',
            )


def live_problems(cluster: BudgetCluster, account: str, note: BudgetNote) -> Iterator[str]:
    changes = qos_changes(cluster, account, note, note)
    if any(change.kind == "qos" for change in changes):
        yield f'The QOS "{note.qos}" is missing or lacks the flag NoDecay. Set the budget again.'
    if any(change.kind != "qos" for change in changes):
        yield f'Some jobs may use another QOS than "{note.qos}", and so avoid the grant. Set the budget again.'
    if state_at(cluster.now, note.start, note.end) == note.state:
        return
    if 0 < note.end <= cluster.now:
        yield f"The grant ended on {minutes.day(note.end - 1)}, but Slurm still starts its jobs. Set the budget again."
    else:
        yield f"The grant began on {minutes.day(note.start)}, but Slurm still holds its jobs. Set the budget again."


def warnings(cluster: BudgetCluster, account: str, note: BudgetNote, changes: Iterable[AccountChange]) -> Iterator[str]:
    start = f'The grant of account "{account}"'
    if note.state == WAITING:
        yield f"{start} begins on {minutes.day(note.start)}. Its jobs wait until the budget is set again from then on."
    if note.state == OVER:
        yield f"{start} ended on {minutes.day(note.end - 1)}, so Slurm starts no more of its jobs."
    lost = {
        name.lstrip("+-") for change in changes if change.kind != "qos" for name in words(change.before.get("qos", ""))
    }
    if lost - {note.qos}:
        names = short_list(sorted(lost - {note.qos}), 10)
        yield f'{start} runs all jobs in the QOS "{note.qos}", so they can no longer use {names}.'
    replaced = replaced_qos(cluster.database, account)
    for name, values in sorted(cluster.database.qos.items()):
        victims = words(values.get("preempt", ""))
        if replaced in victims and note.qos not in victims:
            yield f'{start} runs its jobs in the QOS "{note.qos}". Add that to the preempt list of the QOS "{name}".'


def _qos_itself(database: Database, account: str, name: str) -> Iterator[AccountChange]:
    """A new QOS is a copy of the account's default QOS, so that the jobs keep their priority and limits."""
    if name in database.qos:
        flags = database.qos[name].get("flags", "")
        if "NoDecay" not in words(flags):
            yield AccountChange(
                "modify", "qos", name, before={"flags": flags}, after={"flags": with_flag(flags, "NoDecay")}
            )
        return
    model = database.qos.get(replaced_qos(database, account), {})
    values = {key: value for key, value in model.items() if not key.startswith(_NOT_COPIED)}
    yield AccountChange("add", "qos", name, after={**values, "flags": with_flag(values.get("flags", ""), "NoDecay")})


def _associations(
    cluster: BudgetCluster, account: str, wanted: Values, below: Values, is_new: bool
) -> Iterator[AccountChange]:
    """The account gets `wanted`. Its sub-accounts, and the users with QOS of their own, get `below`.

    They cannot just inherit, because slurmctld may not learn of a change above a sub-account, or of a cleared list.
    Slurm 22.05 may store no value for such a sub-account, so one without values is set only if the grant `is_new` or
    an account above it changes.
    """
    branch, qos = {account, *cluster.sub_accounts(account)}, cluster.database.grant_qos(account)
    # An account that has moved away still has the grant's QOS.
    keys = (key for key, own in cluster.database.associations.items() if key.account in branch or own.get("qos") == qos)
    changed = {account} if is_new else set()
    for key in sorted(
        keys, key=lambda key: (bool(key.user), len(path_to_root(cluster.database.parents, key.account)), key)
    ):
        own = {name: cluster.database.associations[key].get(name, "") for name in QOS_KEYS}
        inherits = key.user or changed.isdisjoint(path_to_root(cluster.database.parents, key.account))
        is_left = key.account not in branch or (inherits and not any(own.values()))
        target = wanted if key == Key(account) else _INHERITED if is_left else below
        after = {name: value for name, value in target.items() if own[name] != value}
        if after:
            changed.add(key.account)
            before = {name: own[name] for name in after}
            kind = "association" if key.user else "account"
            yield AccountChange(
                "modify", kind, key.user or key.account, key.user and key.account, key.partition, before, after
            )
